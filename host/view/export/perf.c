/* A perf.data whose stack copies have become call chains, and whose derived events have samples of
 * their own, so that stock perf shows our stacks and our times. */
#include <unistd.h>

#include "host/base/file.h"
#include "host/perfdata/chain_rewrite.h"
#include "host/perfdata/derived.h"
#include "host/perfdata/kmem_records.h"
#include "host/perfdata/writer.h"
#include "host/profile/filter.h"
#include "host/profile/trust.h"
#include "host/view/export/export.h"
#include "host/view/export/perf_derived.h"

static const char temporary_name[] = "a temporary file in TMPDIR";

/* Stands before each record in the spool. */
struct spooled {
    uint64_t time, size;
};

struct perf_export {
    struct profile *profile;
    struct recording recording; /* The input's, but for its events and its command line. */
    struct arena arena;
    FILE *spool; /* The records that are kept, until the derived samples are all known. */
    struct derived_samples derived;
    bool stores_derived;
    bool sample_written; /* Of the current record, which may give one for each of a group. */
    chain_list user;
    struct buffer record;
};

static void store_derived_event(struct perf_export *conversion, const struct recording *source,
                                struct event *event)
{
    const struct filter *filter = conversion->profile->provenance->filter;
    uint64_t id = 1;

    /* A part that --event leaves out must not stand beside its whole as a column of zeros. */
    if (filter && !filter_shows_event(filter, event))
        event->leader = event->index;
    derived_event_store(event);
    conversion->stores_derived = true;
    if (event->ids.count)
        return;
    while (table_get(&source->events_by_id, id) ||
           table_get(&conversion->recording.events_by_id, id))
        id++;
    event->ids.items = arena_copy(&conversion->arena, &id, sizeof id);
    event->ids.count = 1;
}

static void copy_events(struct perf_export *conversion, const struct recording *source)
{
    struct recording *recording = &conversion->recording;

    vec_each(each, &source->events) {
        struct event *event = arena_copy(&conversion->arena, *each, sizeof **each);

        if (event->derived && derived_event_can_be_stored(event))
            store_derived_event(conversion, source, event);
        else if (event->derived)
            event->leader = event->index;
        else if (chain_rewrite_applies(event))
            chain_rewrite_event(event);
        vec_push(&recording->events, event);
        vec_each(id, &event->ids)
            table_put(&recording->events_by_id, *id, event);
    }
}

/* In pipe mode, event names and header features arrive among the records, so this is done again at
 * the end. */
static void copy_header(struct recording *recording, const struct recording *source)
{
    struct recording own = *recording;

    *recording = *source;
    recording->events = own.events;
    recording->events_by_id = own.events_by_id;
    recording->command_line = own.command_line;
    vec_each(each, &recording->events) {
        const struct event *original = source->events.items[(*each)->index];

        (*each)->name = original->name;
        (*each)->group_name = original->group_name;
        if (!original->derived)
            (*each)->leader = original->leader;
    }
}

static void copy_command_line(struct perf_export *conversion, struct export_job *job)
{
    struct recording *recording = &conversion->recording;

    vec_each(word, &job->input->recording->command_line)
        if (!notes_in_word(*word))
            vec_push(&recording->command_line, *word);
    notes_each(line, export_notes(job))
        vec_push(&recording->command_line, notes_make_word(&conversion->arena, line));
}

/* A failed write is noticed when the spool is read back. */
static void spool_record(struct perf_export *conversion, uint64_t time, const void *bytes,
                         size_t size)
{
    fwrite(&(struct spooled){time, size}, sizeof(struct spooled), 1, conversion->spool);
    fwrite(bytes, 1, size, conversion->spool);
}

static void take_record(void *context, const struct record *record)
{
    struct perf_export *conversion = context;

    conversion->sample_written = false;
    if (record->type != PERF_RECORD_SAMPLE && record->type < RECORD_FIRST_OF_RECORDER)
        spool_record(conversion, record->time, record->bytes, record->size);
}

/* Puts the sample's record, as the export has it, into `conversion->record`. */
static void convert_sample(struct perf_export *conversion, const struct resolved_sample *sample)
{
    const struct record *record = sample->record;

    conversion->record.count = 0;
    if (!chain_rewrite_applies(record->event)) {
        buffer_add(&conversion->record, record->bytes, record->size);
        return;
    }
    sample_user_chain(sample, &conversion->user);
    chain_rewrite_sample(&conversion->record, &conversion->recording, record,
                         conversion->user.items, conversion->user.count);
}

/* The filters may drop a recorded sample and keep a derived one that has its stack. */
static void note_chain(void *context, const struct resolved_sample *sample)
{
    struct perf_export *conversion = context;
    struct record converted;

    /* The kernel's allocations have chains of their own, which begin at the call site. */
    if (conversion->stores_derived && !sample->record->bytes && kmem_kind_of(sample->record->event))
        derived_samples_note_chain(&conversion->derived, &conversion->recording, sample,
                                   sample->record);
    if (!conversion->stores_derived || sample->event != sample->record->event ||
        !sample->record->bytes)
        return;
    convert_sample(conversion, sample);
    if (record_decode(&conversion->recording, conversion->record.items, conversion->record.count,
                      &converted))
        derived_samples_note_chain(&conversion->derived, &conversion->recording, sample,
                                   &converted);
}

static void take_sample(void *context, const struct resolved_sample *sample)
{
    struct perf_export *conversion = context;

    profile_add(conversion->profile, sample);
    if (sample->event->derived) {
        if (derived_event_can_be_stored(sample->event))
            derived_samples_add(&conversion->derived, sample);
    } else if (!conversion->sample_written) {
        conversion->sample_written = true;
        convert_sample(conversion, sample);
        spool_record(conversion, sample->time, conversion->record.items, conversion->record.count);
    }
}

/* Writes the derived samples from `*next` on, up to `time`. */
static bool write_derived(struct perf_export *conversion, struct perfdata_writer *writer,
                          size_t *next, uint64_t time, struct error *error)
{
    const struct derived_samples *derived = &conversion->derived;
    struct buffer *record = &conversion->record;

    for (; *next < derived->list.count && derived->list.items[*next].time < time; ++*next) {
        record->count = 0;
        derived_samples_encode(record, &conversion->recording, &derived->list.items[*next]);
        if (!perfdata_write(writer, record->items, record->count, NULL, error))
            return false;
    }
    return true;
}

static bool write_merged(struct perf_export *conversion, int fd, struct error *error)
{
    struct mapped_file spool;

    if (fflush(conversion->spool) != 0 || ferror(conversion->spool))
        return error_set(error, "%s: a write failed; set TMPDIR to a folder with room",
                         temporary_name);
    if (!file_map_fd(&spool, fileno(conversion->spool), temporary_name, error))
        return false;

    struct perfdata_writer *writer =
        perfdata_writer_create(fd, temporary_name, &conversion->recording);
    struct spooled entry;
    size_t next = 0;
    bool ok = true;

    derived_samples_sort(&conversion->derived);
    for (size_t at = 0; ok && at < spool.size; at += sizeof entry + entry.size) {
        memcpy(&entry, spool.bytes + at, sizeof entry);
        ok = write_derived(conversion, writer, &next, entry.time, error) &&
             perfdata_write(writer, spool.bytes + at + sizeof entry, entry.size, NULL, error);
    }
    ok = ok && write_derived(conversion, writer, &next, UINT64_MAX, error) &&
         perfdata_writer_finish(writer, error);
    perfdata_writer_destroy(writer);
    file_unmap(&spool);
    return ok;
}

static FILE *open_spool(struct error *error)
{
    int fd = file_temporary(error);
    FILE *spool = fd < 0 ? NULL : fdopen(fd, "w");

    if (fd >= 0 && !spool) {
        error_set(error, "%s: %m", temporary_name);
        close(fd);
    }
    return spool;
}

static bool convert(struct export_job *job, int fd, struct error *error)
{
    const struct recording *source = job->input->recording;
    struct perf_export conversion = {.profile = job->profile, .spool = open_spool(error)};
    const struct pipeline_sink sink = {take_record, take_sample, &conversion, note_chain};

    if (!conversion.spool)
        return false;
    copy_events(&conversion, source);
    copy_header(&conversion.recording, source);

    bool ok = input_run(job->input, &sink, error);

    copy_header(&conversion.recording, source);
    copy_command_line(&conversion, job);
    /* The export of a truncated file is well-formed, so its loss counts must say that the end is
     * missing. */
    if (source->storage.incomplete) {
        struct losses *losses = &conversion.recording.losses;

        *losses = trust_losses(job->profile);
        losses->known = losses->at_least = losses->cut = true;
    }
    ok = ok && write_merged(&conversion, fd, error);
    fclose(conversion.spool);
    derived_samples_deinit(&conversion.derived);
    vec_deinit(&conversion.record);
    vec_deinit(&conversion.user);
    vec_deinit(&conversion.recording.command_line);
    vec_deinit(&conversion.recording.events);
    table_deinit(&conversion.recording.events_by_id);
    arena_deinit(&conversion.arena);
    return ok;
}

/* The header is written last, so the output, which may be a pipe, gets a finished copy. */
bool export_perf(struct export_job *job, struct error *error)
{
    struct mapped_file finished;
    int fd = file_temporary(error);

    if (fd < 0)
        return false;

    bool ok = convert(job, fd, error) && file_map_fd(&finished, fd, temporary_name, error);

    if (ok) {
        fwrite(finished.bytes, 1, finished.size, job->file);
        file_unmap(&finished);
    }
    close(fd);
    return ok;
}
