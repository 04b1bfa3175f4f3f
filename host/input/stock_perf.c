#include "host/input/stock_perf.h"

#include <fcntl.h>
#include <unistd.h>

#include "host/input/data_mappings.h"
#include "host/link/store.h"
#include "host/perfdata/chain_rewrite.h"
#include "host/perfdata/reader.h"
#include "host/perfdata/record_edit.h"
#include "host/perfdata/writer.h"
#include "host/pipeline/pipeline.h"
#include "shared/thread_time.h"

struct preparation {
    struct recording recording;
    struct pipeline *pipeline;
    struct machine *machine; /* Only where there are full stack copies. */
    struct perfdata_writer *writer;
    chain_list user; /* Of the current record. */
    struct buffer record;
    struct error *error;
    bool ok;
};

/* A wrong file would put invented callers into the recording, where no reader could tell. */
static const char *refuse_unidentified(void *context, const char *recorded_path,
                                       const struct placement *first, const struct image *image,
                                       struct arena *arena)
{
    (void)context, (void)recorded_path, (void)first, (void)image, (void)arena;
    return "the recording doesn't identify it";
}

static bool has_room_for_chains(const struct event *event)
{
    return event->lean && event->attr.sample_type & PERF_SAMPLE_CALLCHAIN;
}

static bool has_full_copies(const struct event *event)
{
    return !event->lean && event->attr.sample_type & PERF_SAMPLE_STACK_USER;
}

static bool any_event(const struct recording *recording, bool (*test)(const struct event *))
{
    vec_each(event, &recording->events)
        if (test(*event))
            return true;
    return false;
}

/* A chain from the kernel gives way only if phost has no use for it. In code without frame pointers
 * it is junk. */
static void take_sample(void *context, const struct resolved_sample *sample)
{
    if (!(sample->record->misc & MISC_FRAME_CHAIN) ||
        (sample->user && sample->user->end == STACK_WHOLE && !sample->user->used_chain))
        sample_user_chain(sample, &((struct preparation *)context)->user);
}

static void take_record(void *context, const struct record *record, bool whole)
{
    struct preparation *pass = context;
    bool is_sample = record->type == PERF_RECORD_SAMPLE;
    const void *bytes = record->bytes;
    size_t size = record->size;

    if (!pass->ok || record->type >= RECORD_FIRST_OF_RECORDER)
        return;
    pass->user.count = pass->record.count = 0;
    if (whole && (!is_sample || (record->event && has_room_for_chains(record->event))))
        pipeline_feed(pass->pipeline, record,
                      &(struct pipeline_sink){.sample = take_sample, .context = pass});
    if (pass->user.count) {
        chain_rewrite_sample(&pass->record, &pass->recording, record, pass->user.items,
                             pass->user.count);
        record_edit_misc(&pass->recording, (uint8_t *)pass->record.items,
                         (record->misc & ~MISC_FRAME_CHAIN) | MISC_STORED_CHAIN);
        bytes = pass->record.items;
        size = pass->record.count;
    }
    pass->ok = perfdata_write(pass->writer, bytes, size, is_sample ? record->sample.lean : NULL,
                              pass->error);
    if (!pass->ok || !pass->machine || !whole || is_sample)
        return;
    machine_apply(pass->machine, record);
    if (record->type == PERF_RECORD_MMAP2)
        pass->ok =
            data_mappings_write(pass->machine, &pass->recording, record, pass->writer, pass->error);
}

static bool rewrite(struct preparation *pass, struct perfdata_reader *reader, struct store *store,
                    const struct resolver_options *symbols, struct error *error)
{
    struct pipeline_options options = {
        .symbols = *symbols, .transient = true, .skips_analyses = true};

    options.symbols.quiet = options.symbols.offline = true;
    options.symbols.check_file = refuse_unidentified;
    pass->pipeline = pipeline_create(&pass->recording, &options, error);
    if (!pass->pipeline)
        return false;
    if (any_event(&pass->recording, has_full_copies))
        pass->machine =
            machine_create(&pass->recording, pipeline_provenance(pass->pipeline)->resolver);
    pass->writer = perfdata_writer_create(store->temporary_fd, store->temporary, &pass->recording);
    return perfdata_read(reader, &(struct record_sink){.record = take_record, .context = pass},
                         error) &&
           pass->ok && perfdata_writer_finish(pass->writer, error) && store_replace(store, error);
}

static bool add_to_source(struct byte_source *source, const struct resolver_options *symbols,
                          struct error *error)
{
    struct preparation pass = {.error = error, .ok = true};
    struct store store;

    recording_init(&pass.recording);

    struct perfdata_reader *reader = perfdata_reader_create(source, &pass.recording, error);
    bool ok = reader;

    if (ok && (any_event(&pass.recording, has_room_for_chains) ||
               any_event(&pass.recording, has_full_copies))) {
        ok = store_init(&store, source->name, error) &&
             rewrite(&pass, reader, &store, symbols, error);
        store_deinit(&store);
    }
    perfdata_writer_destroy(pass.writer);
    machine_destroy(pass.machine);
    pipeline_destroy(pass.pipeline);
    perfdata_reader_destroy(reader);
    recording_deinit(&pass.recording);
    vec_deinit(&pass.user);
    vec_deinit(&pass.record);
    return ok;
}

void stock_perf_prepare(const char *path, const struct resolver_options *symbols)
{
    struct byte_source source = {0};
    struct error error;
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    bool ok = (fd >= 0 || error_set(&error, "%m")) && byte_source_init(&source, fd, path, &error) &&
              add_to_source(&source, symbols, &error);

    if (!ok)
        notice("the recording is whole, but stock perf won't see its callers: %s", error.text);
    byte_source_deinit(&source);
    if (fd >= 0)
        close(fd);
}
