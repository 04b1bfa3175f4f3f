/* A perf.data whose stack copies have become call chains, so that stock perf shows our stacks. */
#include <unistd.h>

#include "host/base/file.h"
#include "host/perfdata/rechain.h"
#include "host/perfdata/writer.h"
#include "host/view/export/export.h"

struct conversion {
    struct profile *profile;
    struct recording recording; /* The input's, but for its events. It owns only those. */
    struct arena events;
    struct perfdata_writer *writer;
    bool sample_written; /* Of the current record, which may give one for each of a group. */
    VEC(uint64_t) user;
    struct buffer record;
    struct error *error;
    bool failed;
};

static void copy_events(struct conversion *conversion, const struct recording *source)
{
    struct recording *recording = &conversion->recording;

    vec_each(each, &source->events) {
        struct event *event = arena_copy(&conversion->events, *each, sizeof **each);

        if (rechain_applies(event))
            rechain_event(event);
        vec_push(&recording->events, event);
        vec_each(id, &event->ids)
            table_put(&recording->events_by_id, *id, event);
    }
}

/* A pipe tells its names and facts among its records, so this is done again at the end. */
static void copy_facts(struct recording *recording, const struct recording *source)
{
    struct recording own = *recording;

    *recording = *source;
    recording->events = own.events;
    recording->events_by_id = own.events_by_id;
    vec_each(each, &recording->events) {
        const struct event *original = source->events.items[(*each)->index];

        (*each)->name = original->name;
        (*each)->leader = original->leader;
        (*each)->group_name = original->group_name;
    }
}

static void write_record(struct conversion *conversion, const void *bytes, size_t size)
{
    if (!conversion->failed)
        conversion->failed =
            !perfdata_write(conversion->writer, bytes, size, NULL, conversion->error);
}

static void take_record(void *context, const struct record *record)
{
    struct conversion *conversion = context;

    conversion->sample_written = false;
    if (record->type != PERF_RECORD_SAMPLE && record->type < RECORD_FIRST_OF_RECORDER)
        write_record(conversion, record->bytes, record->size);
}

/* perf names a caller by its address as it stands, so that must lie within the call: after one
 * that never returns, the next function may begin. */
static void list_addresses(struct conversion *conversion, const struct unwound_stack *user)
{
    conversion->user.count = 0;
    for (size_t i = 0; user && i < user->count; i++)
        vec_push(&conversion->user, user->frames[i].ip - user->frames[i].is_return);
}

static void take_sample(void *context, const struct resolved_sample *sample)
{
    struct conversion *conversion = context;
    const struct record *record = sample->record;

    if (sample->event->derived)
        return;
    profile_add(conversion->profile, sample);
    if (conversion->sample_written)
        return;
    conversion->sample_written = true;
    if (!rechain_applies(record->event)) {
        write_record(conversion, record->bytes, record->size);
        return;
    }
    list_addresses(conversion, sample->user);
    conversion->record.count = 0;
    rechain_sample(&conversion->record, &conversion->recording, record, conversion->user.items,
                   conversion->user.count);
    write_record(conversion, conversion->record.items, conversion->record.count);
}

static bool convert(struct export_job *job, int fd, struct error *error)
{
    const struct recording *source = job->input->recording;
    struct conversion conversion = {.profile = job->profile, .error = error};
    const struct pipeline_sink sink = {take_record, take_sample, &conversion};

    copy_events(&conversion, source);
    copy_facts(&conversion.recording, source);
    conversion.writer =
        perfdata_writer_create(fd, "a temporary file in TMPDIR", &conversion.recording);

    bool ok = input_run(job->input, &sink, error) && !conversion.failed;

    copy_facts(&conversion.recording, source);
    ok = ok && perfdata_writer_finish(conversion.writer, error);
    perfdata_writer_destroy(conversion.writer);
    vec_deinit(&conversion.record);
    vec_deinit(&conversion.user);
    vec_deinit(&conversion.recording.events);
    table_deinit(&conversion.recording.events_by_id);
    arena_deinit(&conversion.events);
    return ok;
}

/* The header is written last, so the output, which may be a pipe, gets a finished copy. */
bool export_perf(struct export_job *job, struct error *error)
{
    struct mapped_file finished;
    int fd = file_temporary(error);

    if (fd < 0)
        return false;

    bool ok = convert(job, fd, error) && file_map_fd(&finished, fd, "a temporary file", error);

    if (ok) {
        fwrite(finished.bytes, 1, finished.size, job->file);
        file_unmap(&finished);
    }
    close(fd);
    return ok;
}
