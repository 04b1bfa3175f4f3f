/* Perfetto's trace format: the samples of one event with their stacks, and the schedule if there is
 * one. Times are the recording's own. */
#include "host/view/export/perfetto.h"

#include "host/view/common/amounts.h"
#include "host/view/common/paths.h"

/* The field numbers of each message. */
enum { TRACE_PACKET = 1 };
enum { TREE_PROCESSES = 1, TREE_THREADS };
enum { PROCESS_PID = 1, PROCESS_COMMAND_LINE = 3 };
enum { THREAD_TID = 1, THREAD_NAME, THREAD_PID };
enum { TRACK_UUID = 1, TRACK_NAME, TRACK_THREAD = 4, TRACK_PARENT };
enum { TRACK_THREAD_PID = 1, TRACK_THREAD_TID };
enum { EVENT_ANNOTATIONS = 4, EVENT_TYPE = 9, EVENT_TRACK = 11, EVENT_NAME = 23 };
enum { ANNOTATION_TEXT = 6, ANNOTATION_NAME = 10 };
enum {
    INTERNED_FUNCTION_NAMES = 5,
    INTERNED_FRAMES,
    INTERNED_CALLSTACKS,
    INTERNED_MAPPING_PATHS = 17,
    INTERNED_MAPPINGS = 19,
};
enum { INTERNED_ID = 1, STRING_TEXT = 2, CALLSTACK_FRAMES = 2, MAPPING_PATH = 7 };
enum { FRAME_FUNCTION = 2, FRAME_MAPPING };
enum { SAMPLE_CPU = 1, SAMPLE_PID, SAMPLE_TID, SAMPLE_CALLSTACK, SAMPLE_MODE };

enum { SLICE_BEGIN = 1, SLICE_END };
enum { MODE_KERNEL = 1, MODE_USER };
enum { SEQUENCE_STARTS = 1, SEQUENCE_NEEDS_STATE };

void perfetto_put_packet(struct perfetto *trace, unsigned field)
{
    put_number(&trace->packet, PACKET_SEQUENCE, 1);
    put_message(&trace->packet, field, &trace->message);
    put_message(&trace->job->out, TRACE_PACKET, &trace->packet);
    export_drain(trace->job);
}

uint64_t perfetto_add_track(struct perfetto *trace, const char *name,
                            const struct sched_thread *thread)
{
    if (thread) {
        put_number(&trace->message, TRACK_UUID, ++trace->track_count);
        put_number(&trace->part, TRACK_THREAD_PID, (uint64_t)thread->pid);
        put_number(&trace->part, TRACK_THREAD_TID, (uint64_t)thread->tid);
        put_message(&trace->message, TRACK_THREAD, &trace->part);
        perfetto_put_packet(trace, PACKET_TRACK_DESCRIPTOR);
        put_number(&trace->message, TRACK_PARENT, trace->track_count);
    }
    put_number(&trace->message, TRACK_UUID, ++trace->track_count);
    put_text(&trace->message, TRACK_NAME, name);
    perfetto_put_packet(trace, PACKET_TRACK_DESCRIPTOR);
    return trace->track_count;
}

static void put_track_event(struct perfetto *trace, uint64_t track, uint64_t time, unsigned type)
{
    put_number(&trace->packet, PACKET_TIMESTAMP, time);
    put_number(&trace->message, EVENT_TYPE, type);
    put_number(&trace->message, EVENT_TRACK, track);
    perfetto_put_packet(trace, PACKET_TRACK_EVENT);
}

void perfetto_put_slice(struct perfetto *trace, uint64_t track, uint64_t start, uint64_t end,
                        const char *name, const char *details)
{
    put_text(&trace->message, EVENT_NAME, name);
    if (details) {
        put_text(&trace->part, ANNOTATION_NAME, "details");
        put_text(&trace->part, ANNOTATION_TEXT, details);
        put_message(&trace->message, EVENT_ANNOTATIONS, &trace->part);
    }
    put_track_event(trace, track, start, SLICE_BEGIN);
    put_track_event(trace, track, end, SLICE_END);
}

void perfetto_put_thread(struct perfetto *trace, int32_t pid, int32_t tid, const char *comm)
{
    if (pid <= 0 || tid <= 0)
        return;
    if (pid == tid) {
        put_number(&trace->part, PROCESS_PID, (uint64_t)pid);
        put_text(&trace->part, PROCESS_COMMAND_LINE, comm);
        put_message(&trace->message, TREE_PROCESSES, &trace->part);
    }
    put_number(&trace->part, THREAD_TID, (uint64_t)tid);
    put_text(&trace->part, THREAD_NAME, comm);
    put_number(&trace->part, THREAD_PID, (uint64_t)pid);
    put_message(&trace->message, TREE_THREADS, &trace->part);
    perfetto_put_packet(trace, PACKET_PROCESS_TREE);
}

static void put_interned_text(struct perfetto *trace, unsigned field, uint64_t id, const char *text)
{
    put_number(&trace->part, INTERNED_ID, id);
    put_text(&trace->part, STRING_TEXT, text);
    put_message(&trace->message, field, &trace->part);
}

/* Ids count from 1. Perfetto merges the mappings that have one path. */
static void put_function(struct perfetto *trace, const struct path_function *function)
{
    uint64_t id = function->id + 1;

    put_interned_text(trace, INTERNED_FUNCTION_NAMES, id, function->name);
    put_interned_text(trace, INTERNED_MAPPING_PATHS, id, function_object_name(function));
    put_number(&trace->part, INTERNED_ID, id);
    put_number(&trace->part, MAPPING_PATH, id);
    put_message(&trace->message, INTERNED_MAPPINGS, &trace->part);
    put_number(&trace->part, INTERNED_ID, id);
    put_number(&trace->part, FRAME_FUNCTION, id);
    put_number(&trace->part, FRAME_MAPPING, id);
    put_message(&trace->message, INTERNED_FRAMES, &trace->part);
    perfetto_put_packet(trace, PACKET_INTERNED_DATA);
}

/* From the outermost in. */
static void put_frames(struct buffer *out, const struct path_node *path)
{
    if (!path->function)
        return;
    put_frames(out, path->caller);
    put_number(out, CALLSTACK_FRAMES, path->function->id + 1);
}

static void put_callstack(struct perfetto *trace, const struct path_node *path)
{
    put_number(&trace->part, INTERNED_ID, path->id + 1);
    put_frames(&trace->part, path);
    put_message(&trace->message, INTERNED_CALLSTACKS, &trace->part);
    perfetto_put_packet(trace, PACKET_INTERNED_DATA);
}

static void put_sample(struct perfetto *trace, uint64_t time, const struct profile_row *row,
                       const struct path_node *path)
{
    put_number(&trace->packet, PACKET_TIMESTAMP, time);
    put_number(&trace->packet, PACKET_SEQUENCE_FLAGS, SEQUENCE_NEEDS_STATE);
    put_number(&trace->message, SAMPLE_CPU, row->cpu < 0 ? 0 : (uint64_t)row->cpu);
    put_number(&trace->message, SAMPLE_PID, row->task->pid < 0 ? 0 : (uint64_t)row->task->pid);
    put_number(&trace->message, SAMPLE_TID, row->task->tid < 0 ? 0 : (uint64_t)row->task->tid);
    put_number(&trace->message, SAMPLE_CALLSTACK, path->id + 1);
    put_number(&trace->message, SAMPLE_MODE, row->stack->leaf->kernel ? MODE_KERNEL : MODE_USER);
    perfetto_put_packet(trace, PACKET_PERF_SAMPLE);
}

/* The timer, or the first recorded event with samples. Perfetto would add up those of several. */
static const struct event *choose_event(const struct export_job *job)
{
    const struct profile *profile = job->profile;
    const struct event *timer = job->delays ? job->delays->schedule->timer : NULL;

    if (timer && event_total(profile, timer).samples)
        return timer;
    vec_each(event, &profile->recording->events)
        if (!(*event)->derived && event_total(profile, *event).samples)
            return *event;
    return NULL;
}

static void put_stacks_and_threads(struct perfetto *trace, const struct event *event,
                                   const struct path_table *table, struct path_node **paths)
{
    const struct profile *profile = trace->job->profile;
    struct table known_paths = {0}, known_tasks = {0};

    vec_each(function, &table->functions)
        put_function(trace, *function);
    vec_each(row, &profile->rows) {
        struct path_node *path = paths[row - profile->rows.items];

        if (row->event == event && !table_put(&known_paths, path->id, path))
            put_callstack(trace, path);
        if (!trace->job->delays && !table_put(&known_tasks, row->task->id, path))
            perfetto_put_thread(trace, row->task->pid, row->task->tid, row->task->comm);
    }
    table_deinit(&known_paths);
    table_deinit(&known_tasks);
}

/* Not by the profile's total, which a damaged file's periods could overflow. */
static double mean_period(const struct profile *profile, const struct event *event)
{
    double sum = 0;

    vec_each(timed, &profile->timed_samples)
        if (profile->rows.items[timed->row].event == event)
            sum += (double)timed->period;
    return sum / (double)event_total(profile, event).samples;
}

/* Perfetto counts samples and knows no weights. So one stands for each mean period of weight, which
 * repeats the heavy ones and passes over some light ones. */
static void put_samples(struct perfetto *trace)
{
    const struct profile *profile = trace->job->profile;
    const struct event *event = choose_event(trace->job);
    struct path_table table;

    if (!event)
        return;

    double unit = mean_period(profile, event), owed = unit / 2;

    path_table_init(&table, FUNCTIONS_BY_SYMBOL);

    struct path_node **paths = paths_of_profile(&table, profile, false);

    put_stacks_and_threads(trace, event, &table, paths);
    vec_each(timed, &profile->timed_samples) {
        const struct profile_row *row = &profile->rows.items[timed->row];

        if (row->event != event)
            continue;
        owed += (double)timed->period;

        uint64_t copies = unit > 0 ? (uint64_t)(owed / unit) : 1;

        owed -= (double)copies * unit;
        while (copies--)
            put_sample(trace, timed->time, row, paths[timed->row]);
    }
    free(paths);
    path_table_deinit(&table);
}

bool export_perfetto(struct export_job *job, struct error *error)
{
    const struct profile *profile = job->profile;
    struct perfetto trace = {.job = job};

    (void)error;
    put_number(&trace.packet, PACKET_SEQUENCE_FLAGS, SEQUENCE_STARTS);
    perfetto_put_packet(&trace, PACKET_INTERNED_DATA);
    if (job->delays)
        perfetto_put_schedule(&trace, job->delays);
    put_samples(&trace);

    char *notes = export_notes(job);
    uint64_t track = *notes ? perfetto_add_track(&trace, "Notes from phost", NULL) : 0;

    notes_each(line, notes)
        perfetto_put_slice(&trace, track, profile->first_time, profile->last_time, line, NULL);
    vec_deinit(&trace.packet);
    vec_deinit(&trace.message);
    vec_deinit(&trace.part);
    return true;
}
