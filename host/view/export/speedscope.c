/* speedscope's own format: a sampled profile for each thread and event, in order of time. */
#include <inttypes.h>

#include "host/base/memory.h"
#include "host/profile/source_line.h"
#include "host/view/common/amounts.h"
#include "host/view/common/json.h"
#include "host/view/export/export.h"
#include "host/view/export/timeline.h"

static void print_number(struct buffer *out, const struct path_function *function)
{
    buffer_printf(out, "%u", function->id);
}

/* speedscope takes frames of one name and file for the same, so the file is never left out. */
static void add_frames(struct export_job *job, const struct path_table *table)
{
    json_open(&job->out, "frames", '[');
    vec_each(each, &table->functions) {
        const struct path_function *function = *each;

        json_open(&job->out, NULL, '{');
        json_text(&job->out, "name", function->name);
        if (function->frame) {
            const char *source = frame_source_line(function->frame, false).path;

            json_text(&job->out, "file", source ? source : function_object_name(function));
        }
        json_close(&job->out, '}');
        export_drain(job);
    }
    json_close(&job->out, ']');
}

static void add_track(struct export_job *job, const struct track *track,
                      struct path_node *const *paths)
{
    struct buffer *out = &job->out;
    bool by_period = export_weighs(job, track->event) || track->event->traits.measured;
    bool has_unit = by_period && track->event->traits.unit != UNIT_COUNT;
    char *name =
        memory_printf("%s %d, %s", track->task->comm, track->task->tid, track->event->name);
    char *title = export_title(job, name);

    json_open(out, NULL, '{');
    json_text(out, "type", "sampled");
    json_text(out, "name", title);
    json_text(out, "unit", has_unit ? amount_unit_name(track->event) : "none");
    json_value(out, "startValue", "0");
    json_value(out, "endValue", "%" PRIu64,
               by_period ? track->weight.period : track->weight.samples);
    json_open(out, "samples", '[');
    vec_each(timed, &track->timed_samples) {
        json_open(out, NULL, '[');
        path_print(out, paths[(*timed)->row], ',', print_number);
        json_close(out, ']');
        export_drain(job);
    }
    json_close(out, ']');
    json_open(out, "weights", '[');
    vec_each(timed, &track->timed_samples) {
        json_value(out, NULL, "%" PRIu64, by_period ? (*timed)->period : 1);
        export_drain(job);
    }
    json_close(out, ']');
    json_close(out, '}');
    free(title);
    free(name);
}

/* The format has no field for notes, so they go into the name, which speedscope shows as the
 * window's title. */
static void add_name(struct export_job *job)
{
    struct buffer name = {0};

    buffer_add_text(&name, job->input->name);
    notes_each(line, export_notes(job))
        buffer_printf(&name, " | %s", line);
    json_text(&job->out, "name", buffer_text(&name));
    vec_deinit(&name);
}

bool export_speedscope(struct export_job *job, struct error *error)
{
    struct export_timeline timeline;

    (void)error;
    export_timeline_init(&timeline, job->profile);
    json_open(&job->out, NULL, '{');
    json_text(&job->out, "$schema", "https://www.speedscope.app/file-format-schema.json");
    json_text(&job->out, "exporter", "phost@" VERSION);
    json_open(&job->out, "shared", '{');
    add_frames(job, &timeline.table);
    json_close(&job->out, '}');
    json_open(&job->out, "profiles", '[');
    vec_each(track, &timeline.tracks)
        add_track(job, *track, timeline.paths);
    json_close(&job->out, ']');
    add_name(job);
    buffer_add_text(&job->out, "}\n");
    export_timeline_deinit(&timeline);
    return true;
}
