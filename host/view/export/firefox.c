/* The Firefox Profiler's processed format, in a version that it upgrades when it loads the file.
 *
 * Its tables are stored by column. Here each function is also one frame, and each object is a
 * resource. The strings are the functions' names and then the objects'. */
#include <inttypes.h>

#include "host/base/memory.h"
#include "host/view/common/amounts.h"
#include "host/view/common/json.h"
#include "host/view/export/export.h"
#include "host/view/export/timeline.h"

enum { PROCESSED_VERSION = 60, GECKO_VERSION = 32 };
enum { CATEGORY_OTHER, CATEGORY_USER, CATEGORY_KERNEL };

static double milliseconds(uint64_t nanoseconds)
{
    return (double)nanoseconds / 1e6;
}

/* The usual time between two samples of a thread, which sets how wide the timeline draws one. */
static double interval_of(const struct tracks *tracks)
{
    if (!tracks->count)
        return 1;

    const struct track *track = tracks->items[0];
    const struct perf_event_attr *attr = &track->event->attr;

    if (event_is_sampled_time(track->event) && track->weight.period)
        return milliseconds(track->weight.period) / (double)track->weight.samples;
    return attr->freq && attr->sample_freq ? 1000 / (double)attr->sample_freq : 1;
}

/* The profile's info panel shows these. */
static void add_notes(struct export_job *job)
{
    struct buffer *out = &job->out;

    json_open(out, "extra", '[');
    if (*export_notes(job)) {
        json_open(out, NULL, '{');
        json_text(out, "label", "What limits this profile");
        json_open(out, "entries", '[');
        notes_each(line, buffer_text(&job->notes)) {
            json_open(out, NULL, '{');
            json_text(out, "label", *line == ' ' ? "Of that" : "Note");
            json_text(out, "format", "string");
            json_text(out, "value", line);
            json_close(out, '}');
        }
        buffer_add_text(out, "]}");
    }
    json_close(out, ']');
}

static void add_meta(struct export_job *job, const struct tracks *tracks)
{
    static const char *const categories[][2] = {[CATEGORY_OTHER] = {"Other", "grey"},
                                                [CATEGORY_USER] = {"User", "yellow"},
                                                [CATEGORY_KERNEL] = {"Kernel", "blue"}};
    const struct recording *recording = job->profile->recording;
    struct buffer *out = &job->out;
    double duration = milliseconds(tracks->last_time - tracks->first_time);
    double written = (double)recording->storage.modified * 1000;
    char *product =
        export_title(job, *recording->hostname ? recording->hostname : job->input->name);

    json_open(out, "meta", '{');
    json_value(out, "version", "%d", GECKO_VERSION);
    json_value(out, "preprocessedProfileVersion", "%d", PROCESSED_VERSION);
    json_value(out, "interval", "%.6f", interval_of(tracks));
    json_value(out, "startTime", "%.0f", written > 0 ? written - duration : 0);
    json_text(out, "product", product);
    json_text(out, "importedFrom", "phost " VERSION);
    json_text(out, "abi", recording->arch);
    json_text(out, "CPUName", recording->cpu_description);
    json_value(out, "logicalCPUs", "%u", recording->cpus_online);
    buffer_add_text(out, ",\"processType\":0,\"stackwalk\":1,\"markerSchema\":[],"
                         "\"symbolicated\":true,\"symbolicationNotSupported\":true,"
                         "\"usesOnlyOneStackType\":true,\"sourceCodeIsNotOnSearchfox\":true,"
                         "\"keepProfileThreadOrder\":true");
    add_notes(job);
    json_open(out, "categories", '[');
    for (size_t i = 0; i < COUNT_OF(categories); i++)
        json_value(out, NULL, "{\"name\":\"%s\",\"color\":\"%s\",\"subcategories\":[\"Other\"]}",
                   categories[i][0], categories[i][1]);
    buffer_add_text(out, "]}");
    free(product);
}

static void add_constants(struct buffer *out, const char *key, const char *value, size_t count)
{
    json_open(out, key, '[');
    while (count--)
        json_value(out, NULL, "%s", value);
    json_close(out, ']');
}

static void add_sequence(struct buffer *out, const char *key, size_t first, size_t count)
{
    json_open(out, key, '[');
    for (size_t i = 0; i < count; i++)
        json_value(out, NULL, "%zu", first + i);
    json_close(out, ']');
}

static void open_table(struct buffer *out, const char *key, size_t length)
{
    json_open(out, key, '{');
    json_value(out, "length", "%zu", length);
}

/* The root has no entry, so a path's index is one less than its id. */
static void add_stacks(struct export_job *job, const struct path_table *table)
{
    struct buffer *out = &job->out;

    open_table(out, "stackTable", table->paths.count - 1);
    json_open(out, "frame", '[');
    for (size_t i = 1; i < table->paths.count; i++)
        json_value(out, NULL, "%u", table->paths.items[i]->function->id);
    json_close(out, ']');
    json_open(out, "prefix", '[');
    for (size_t i = 1; i < table->paths.count; i++) {
        unsigned caller = table->paths.items[i]->caller->id;

        json_value(out, NULL, caller ? "%u" : "null", caller - 1);
        export_drain(job);
    }
    buffer_add_text(out, "]}");
}

static void add_frames(struct buffer *out, const struct path_table *table)
{
    size_t count = table->functions.count;

    open_table(out, "frameTable", count);
    add_sequence(out, "func", 0, count);
    json_open(out, "category", '[');
    vec_each(function, &table->functions) {
        const struct frame *frame = (*function)->frame;

        json_value(out, NULL, "%d",
                   !frame          ? CATEGORY_OTHER
                   : frame->kernel ? CATEGORY_KERNEL
                                   : CATEGORY_USER);
    }
    json_close(out, ']');
    add_constants(out, "subcategory", "0", count);
    add_constants(out, "address", "-1", count);
    add_constants(out, "inlineDepth", "0", count);
    add_constants(out, "nativeSymbol", "null", count);
    add_constants(out, "innerWindowID", "null", count);
    add_constants(out, "line", "null", count);
    add_constants(out, "column", "null", count);
    json_close(out, '}');
}

struct object_names {
    const char **items;
    size_t count, capacity;
};

static void add_functions(struct buffer *out, const struct path_table *table,
                          struct object_names *objects)
{
    size_t count = table->functions.count;

    open_table(out, "funcTable", count);
    add_sequence(out, "name", 0, count);
    json_open(out, "resource", '[');
    vec_each(function, &table->functions) {
        const struct object *object = (*function)->frame ? (*function)->frame->object : NULL;
        size_t number = 0;

        while (object && number < objects->count && objects->items[number] != object->name)
            number++;
        if (object && number == objects->count)
            vec_push(objects, object->name);
        json_value(out, NULL, object ? "%zu" : "-1", number);
    }
    json_close(out, ']');
    add_constants(out, "isJS", "false", count);
    add_constants(out, "relevantForJS", "false", count);
    add_constants(out, "source", "null", count);
    add_constants(out, "lineNumber", "null", count);
    add_constants(out, "columnNumber", "null", count);
    json_close(out, '}');
}

static void add_shared(struct export_job *job, const struct path_table *table)
{
    static const char library_type[] = "1";
    struct buffer *out = &job->out;
    struct object_names objects = {0};

    json_open(out, "shared", '{');
    add_stacks(job, table);
    add_frames(out, table);
    add_functions(out, table, &objects);
    open_table(out, "resourceTable", objects.count);
    add_sequence(out, "name", table->functions.count, objects.count);
    add_constants(out, "type", library_type, objects.count);
    add_constants(out, "lib", "null", objects.count);
    add_constants(out, "host", "null", objects.count);
    json_close(out, '}');
    json_value(out, "nativeSymbols",
               "{\"length\":0,\"libIndex\":[],\"address\":[],\"name\":[],\"functionSize\":[]}");
    json_value(out, "sources", "{\"length\":0,\"uuid\":[],\"filename\":[]}");
    json_open(out, "stringArray", '[');
    vec_each(function, &table->functions)
        json_text(out, NULL, (*function)->name);
    vec_each(name, &objects)
        json_text(out, NULL, *name);
    buffer_add_text(out, "]}");
    vec_deinit(&objects);
}

static const char *const weight_types[EVENT_UNITS] = {
    [UNIT_COUNT] = "samples", [UNIT_NANOSECONDS] = "tracing-ms", [UNIT_BYTES] = "bytes"};

static void add_samples(struct export_job *job, const struct track *track,
                        struct path_node *const *paths, uint64_t first_time)
{
    struct buffer *out = &job->out;
    bool by_period = export_weighs(job, track->event) || track->event->traits.measured;
    enum event_unit unit = by_period ? track->event->traits.unit : UNIT_COUNT;

    open_table(out, "samples", track->timed_samples.count);
    json_open(out, "stack", '[');
    vec_each(timed, &track->timed_samples)
        json_value(out, NULL, "%u", paths[(*timed)->row]->id - 1);
    json_close(out, ']');
    json_open(out, "time", '[');
    vec_each(timed, &track->timed_samples) {
        json_value(out, NULL, "%.3f", milliseconds((*timed)->time - first_time));
        export_drain(job);
    }
    json_close(out, ']');
    json_text(out, "weightType", weight_types[unit]);
    if (by_period) {
        json_open(out, "weight", '[');
        vec_each(timed, &track->timed_samples)
            json_value(out, NULL, "%.15g",
                       unit == UNIT_NANOSECONDS ? milliseconds((*timed)->period)
                                                : (double)(*timed)->period);
        json_close(out, ']');
    } else {
        json_value(out, "weight", "null");
    }
    json_close(out, '}');
}

/* The name of the process's main thread, if that has samples. */
static const char *process_name(const struct tracks *tracks, const struct task *task)
{
    if (task->pid != task->tid)
        vec_each(track, tracks)
            if ((*track)->task->tid == task->pid)
                return (*track)->task->comm;
    return task->comm;
}

/* A thread has a track for each event. Those of the later events need ids of their own. */
static void add_thread(struct export_job *job, const struct tracks *tracks,
                       const struct track *track, struct path_node *const *paths)
{
    struct buffer *out = &job->out;
    const struct task *task = track->task;
    bool first_event = track->event == tracks->items[0]->event;
    char *name = first_event ? memory_strdup(task->comm)
                             : memory_printf("%s (%s)", task->comm, track->event->name);

    json_open(out, NULL, '{');
    json_text(out, "name", name);
    json_bool(out, "isMainThread", first_event && task->pid == task->tid);
    json_text(out, "processName", process_name(tracks, task));
    json_value(out, "pid", "\"%d\"", task->pid);
    json_value(out, "tid", first_event ? "%d" : "\"%d.%u\"", task->tid, track->event->index);
    buffer_add_text(out, ",\"processType\":\"default\",\"processStartupTime\":0,"
                         "\"processShutdownTime\":null,\"registerTime\":0,\"unregisterTime\":null,"
                         "\"pausedRanges\":[],\"markers\":{\"length\":0,\"data\":[],\"name\":[],"
                         "\"startTime\":[],\"endTime\":[],\"phase\":[],\"category\":[]}");
    add_samples(job, track, paths, tracks->first_time);
    json_close(out, '}');
    free(name);
}

bool export_firefox(struct export_job *job, struct error *error)
{
    struct export_timeline timeline;

    (void)error;
    export_timeline_init(&timeline, job->profile);
    json_open(&job->out, NULL, '{');
    add_meta(job, &timeline.tracks);
    json_value(&job->out, "libs", "[]");
    add_shared(job, &timeline.table);
    json_open(&job->out, "threads", '[');
    vec_each(track, &timeline.tracks)
        add_thread(job, &timeline.tracks, *track, timeline.paths);
    buffer_add_text(&job->out, "]}\n");
    export_timeline_deinit(&timeline);
    return true;
}
