#include "host/view/export/export.h"

#include <sys/stat.h>
#include <unistd.h>

#include "host/base/file.h"
#include "host/base/memory.h"
#include "host/view/common/amounts.h"

enum { DRAIN_SIZE = 1 << 16 };

bool export_spares_input(const char *path, const char *input_path, struct error *error)
{
    struct stat output, input;

    if (stat(path, &output) < 0 || stat(input_path, &input) < 0 || !S_ISREG(input.st_mode) ||
        output.st_dev != input.st_dev || output.st_ino != input.st_ino)
        return true;
    return error_set(error, "%s is the recording itself; write to another file", path);
}

/* The last byte stays, since the JSON writer looks back at it. */
void export_drain(struct export_job *job)
{
    if (job->out.count < DRAIN_SIZE)
        return;
    fwrite(job->out.items, 1, job->out.count - 1, job->file);
    job->out.items[0] = *vec_last(&job->out);
    job->out.count = 1;
}

char *export_notes(struct export_job *job)
{
    notes_gather(job->profile, &job->notes);
    return buffer_text(&job->notes);
}

char *export_title(const struct export_job *job, const char *name)
{
    bool is_part =
        job->profile->provenance->filter || notes_tell_of_filters(job->profile->recording);

    return memory_printf("%s%s", name, is_part ? " (filtered)" : "");
}

bool export_weighs(const struct export_job *job, const struct event *event)
{
    return !job->options->counts_samples && event_total(job->profile, event).period;
}

static bool write_file(const struct export_format *format, struct export_job *job, const char *path,
                       struct error *error)
{
    struct error later;
    bool is_private = (format->traits & EXPORT_IS_PRIVATE) && strcmp(path, "-") != 0;

    job->file = is_private ? output_open_private(path, error) : output_open(path, error);
    if (!job->file)
        return false;

    bool ok = format->write(job, error);

    fwrite(buffer_text(&job->out), 1, job->out.count, job->file);
    vec_deinit(&job->out);
    vec_deinit(&job->notes);
    return output_close(job->file, path, ok ? error : &later) && ok;
}

bool export_run(const struct export_format *format, struct input *input,
                const struct export_options *options, const char *path, struct error *error)
{
    struct sched_contents contents = sched_contents_of(input->recording);
    bool has_schedule = format->traits & EXPORT_SHOWS_SCHEDULE &&
                        (contents.waits || (contents.has_priorities && contents.has_wakeups));

    if (options->deadline && !has_schedule)
        return error_set(error, "--deadline is for html or perfetto, of a recording with --sched");

    struct schedule *schedule = has_schedule ? schedule_create(input->recording) : NULL;
    struct profile *profile =
        profile_create(input->recording, pipeline_provenance(input->pipeline));
    struct export_job job = {.input = input, .profile = profile, .options = options};

    profile->keep_timed_samples = format->source == EXPORT_FROM_TIMED_SAMPLES;

    bool ok =
        schedule ? input_load_schedule(input, profile, schedule, error)
                 : format->source == EXPORT_FROM_INPUT || input_load_profile(input, profile, error);
    struct delays *delays =
        ok && schedule ? delays_create(schedule, options->deadline, profile->provenance->filter)
                       : NULL;

    job.delays = delays;
    ok = ok && write_file(format, &job, path, error);
    if (ok)
        notes_print(profile, "");
    delays_destroy(delays);
    schedule_destroy(schedule);
    profile_destroy(profile);
    return ok;
}
