#include "host/perfdata/reader.h"

#include <inttypes.h>
#include <stdarg.h>
#include <sys/param.h>

#include "host/base/memory.h"
#include "host/perfdata/header.h"
#include "host/perfdata/inflater.h"
#include "host/perfdata/lean_codec.h"
#include "host/perfdata/order.h"
#include "host/perfdata/read_ahead.h"
#include "host/perfdata/sections.h"

enum {
    /* A round is ended after this many bytes. The first limit is for files without FINISHED_ROUND
       records; the second is only a safeguard. */
    UNMARKED_ROUND_SIZE = 16 << 20,
    MARKED_ROUND_SIZE = 256 << 20,
    RELEASE_INTERVAL = 1 << 20,
    PREAMBLE_SIZE_MAX = 64 << 20,
};

enum read_step { STEP_MORE, STEP_END, STEP_FAILED };

enum { DECODED_AT_ONCE = 32, CACHE_LINE_SIZE = 64, SCANNED_AHEAD = 1024 };

/* simpleperf cuts a record of over 64 KiB, header and all, into SPLIT records. */
enum { SIMPLEPERF_SPLIT = 32772, SIMPLEPERF_SPLIT_END, SIMPLEPERF_TRACING_DATA = 32777 };

struct perfdata_reader {
    struct byte_source *source;
    struct recording *recording;
    struct file_layout layout;
    const struct record_sink *sink; /* NULL while the preamble is read. */
    bool by_time, ended;
    size_t time_offset, events_seen; /* See common_time_offset(). */
    struct ordered_records order;
    struct read_ahead *ahead; /* NULL if records are delivered on this thread. */
    uint64_t round_size, round_size_max;
    uint64_t earlier_rounds_size, record_count;
    uint64_t last_round_offset, round_offset; /* Where the rounds that are held begin. */
    uint64_t released, lean_released, next_release;
    record_list preamble; /* Pipe mode's first records, which were read to learn the events. */
    struct arena preamble_arena;
    struct inflater inflater;
    struct lean_decoder *lean_decoder;
    struct buffer split_record;
    struct error warning;
};

/* The first fault is the cause of any that follow. */
PRINTF_LIKE(2, 3)
static enum read_step warn(struct perfdata_reader *reader, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    if (!*reader->warning.text)
        vsnprintf(reader->warning.text, sizeof reader->warning.text, format, arguments);
    va_end(arguments);
    return STEP_END;
}

static enum read_step warn_cut(struct perfdata_reader *reader)
{
    return warn(reader, "cut short at byte %" PRIu64 "; the whole records before that are used",
                reader->source->offset);
}

static enum read_step warn_damaged(struct perfdata_reader *reader, const char *what)
{
    return warn(reader, "%s at byte %" PRIu64 "; the whole records before that are used", what,
                reader->source->offset);
}

static inline size_t record_size(const struct recording *recording, const uint8_t *bytes)
{
    return bytes_u16(bytes + 6, recording->big_endian);
}

static void deliver(void *context, const struct queued_record *queued, size_t count)
{
    const struct perfdata_reader *reader = context;
    /* The other thread keeps changing their neighbours in the reader. */
    const struct record_sink *sink = reader->sink;
    const struct recording *recording = reader->recording;
    struct record records[DECODED_AT_ONCE];

    while (count) {
        size_t wanted = MIN(count, DECODED_AT_ONCE);
        size_t whole = record_decode_queued(recording, queued, wanted, records);
        size_t decoded = MIN(whole + 1, wanted);

        queued += decoded;
        count -= decoded;
        /* A round is larger than the CPU's cache, so these bytes are no longer in it. */
        for (size_t i = 0; i < MIN(count, DECODED_AT_ONCE); i++) {
            __builtin_prefetch(queued[i].bytes);
            __builtin_prefetch(queued[i].bytes + CACHE_LINE_SIZE);
        }
        if (sink->records)
            sink->records(sink->context, records, whole);
        for (size_t i = sink->records ? whole : 0; i < decoded; i++)
            sink->record(sink->context, &records[i], i < whole);
    }
}

static size_t mean_record_size(const struct perfdata_reader *reader)
{
    return (size_t)((reader->earlier_rounds_size + reader->round_size) /
                    (reader->record_count + 1)) +
           1;
}

static void pass_on(void *context, const struct queued_record *queued, size_t count)
{
    struct perfdata_reader *reader = context;

    if (reader->ahead)
        read_ahead_add(reader->ahead, queued, count, mean_record_size(reader));
    else
        deliver(reader, queued, count);
}

/* For a record whose bytes are valid only now. */
static void pass_on_copy(struct perfdata_reader *reader, struct queued_record queued, size_t size)
{
    if (reader->ahead)
        read_ahead_add_copy(reader->ahead, queued, size, mean_record_size(reader));
    else
        deliver(reader, &queued, 1);
}

/* The sink reads the recording, and must see each change at its place among the records. */
static struct recording *recording_to_change(struct perfdata_reader *reader)
{
    if (reader->ahead)
        read_ahead_wait(reader->ahead);
    return reader->recording;
}

static void end_round(struct perfdata_reader *reader)
{
    struct arena spent = order_end_round(&reader->order, pass_on, reader);

    if (reader->ahead)
        read_ahead_free(reader->ahead, spent);
    else
        arena_deinit(&spent);
    reader->earlier_rounds_size += reader->round_size;
    reader->round_size = 0;
    reader->last_round_offset = reader->round_offset;
    reader->round_offset = reader->source->offset;
}

static const struct lean_stack *take_lean_stack(struct perfdata_reader *reader)
{
    const struct lean_stack *lean = lean_decode(reader->lean_decoder, order_arena(&reader->order));

    if (lean)
        reader->round_size += sizeof *lean + lean->word_count * sizeof *lean->words;
    else
        warn(reader,
             "its stacks are cut or damaged from byte %" PRIu64 " on; later samples have none",
             reader->source->offset);
    return lean;
}

/* A record without a time describes what was there before the recording began. */
static inline bool is_ordered_time(uint64_t time)
{
    return time && time != UINT64_MAX;
}

/* Unless `bytes_stay` valid until their round is released, they are copied. */
static inline void take_kernel_record(struct perfdata_reader *reader, const uint8_t *bytes,
                                      size_t size, bool bytes_stay)
{
    const struct recording *recording = reader->recording;
    const struct event *event;
    struct queued_record queued = {record_peek_time(recording, bytes, size, &event), bytes,
                                   reader->source->offset, NULL};

    if (event && event->lean && reader->lean_decoder &&
        bytes_u32(bytes, recording->big_endian) == PERF_RECORD_SAMPLE)
        queued.lean = take_lean_stack(reader);
    if (!reader->by_time || !is_ordered_time(queued.time)) {
        if (bytes_stay)
            pass_on(reader, &queued, 1);
        else
            pass_on_copy(reader, queued, size);
    } else {
        if (!bytes_stay)
            queued.bytes = arena_copy(order_arena(&reader->order), bytes, size);
        order_add(&reader->order, queued);
    }
    reader->record_count++;
    reader->round_size += size + sizeof queued;
    if (reader->round_size > reader->round_size_max)
        end_round(reader);
}

static bool is_only_framing(uint32_t type)
{
    return type == RECORD_FINISHED_ROUND || type == RECORD_COMPRESSED || type == RECORD_COMPRESSED2;
}

static bool take_recorder_record(struct perfdata_reader *reader, const uint8_t *bytes, size_t size,
                                 struct error *error)
{
    const struct recording *recording = reader->recording;
    struct queued_record queued = {.bytes = bytes, .file_offset = reader->source->offset};

    if (!is_only_framing(bytes_u32(bytes, recording->big_endian)) &&
        !header_read_record(recording_to_change(reader),
                            cursor_over(bytes, size, recording->big_endian), error))
        return false;
    if (!reader->sink) {
        queued.bytes = arena_copy(&reader->preamble_arena, bytes, size);
        vec_push(&reader->preamble, queued);
        return true;
    }
    pass_on_copy(reader, queued, size);
    if (bytes_u32(bytes, recording->big_endian) == RECORD_FINISHED_ROUND) {
        reader->round_size_max = MARKED_ROUND_SIZE;
        end_round(reader);
    }
    return true;
}

/* All compressed records make one stream, and the records in it may straddle them. */
static enum read_step take_compressed(struct perfdata_reader *reader, const uint8_t *bytes,
                                      size_t size, struct error *error)
{
    struct inflater *inflater = &reader->inflater;

    if (!reader->recording->storage.compressed)
        recording_to_change(reader)->storage.compressed = true;
    inflater_feed(inflater, bytes, size);
    for (size_t wanted = RECORD_HEADER_SIZE;;) {
        if (inflater_size(inflater) < wanted && !inflater_fill(inflater, wanted, error))
            return inflater->too_much ? STEP_FAILED : warn_damaged(reader, error->text);
        if (inflater_size(inflater) < wanted)
            return STEP_MORE;
        bytes = inflater_bytes(inflater);
        wanted = record_size(reader->recording, bytes);
        if (wanted < RECORD_HEADER_SIZE)
            return warn_damaged(reader, "a compressed record has an impossible size");
        if (inflater_size(inflater) < wanted)
            continue;
        if (bytes_u32(bytes, reader->recording->big_endian) < RECORD_FIRST_OF_RECORDER)
            take_kernel_record(reader, bytes, wanted, false);
        else if (!take_recorder_record(reader, bytes, wanted, error))
            return STEP_FAILED;
        inflater->taken += wanted;
        wanted = RECORD_HEADER_SIZE;
    }
}

static enum read_step take_tracing_data(struct perfdata_reader *reader, uint32_t size,
                                        struct error *error)
{
    struct byte_source *source = reader->source;

    if (size > SECTION_SIZE_MAX) {
        error_set(error, "its tracing data has %" PRIu32 " bytes, and the limit is %d MiB", size,
                  SECTION_SIZE_MAX >> 20);
        return STEP_FAILED;
    }
    if (byte_source_fill(source, size) < size)
        return warn_cut(reader);

    struct cursor in = cursor_over(source->at, size, reader->recording->big_endian);

    tracing_data_read(recording_to_change(reader), &in);
    byte_source_advance(source, size);
    return STEP_MORE;
}

/* simpleperf's tracing data lies inside its record, where perf's follows it. False if none does. */
static bool take_inner_tracing_data(struct perfdata_reader *reader, struct cursor record)
{
    uint32_t type = cursor_u32(&record);

    cursor_u32(&record);

    struct cursor data = cursor_slice(&record, cursor_u32(&record));

    if ((type != RECORD_TRACING_DATA && type != SIMPLEPERF_TRACING_DATA) || record.failed)
        return false;
    tracing_data_read(recording_to_change(reader), &data);
    recording_name_tracepoints(reader->recording);
    return true;
}

static void take_split(struct perfdata_reader *reader, struct cursor piece, bool is_end)
{
    struct buffer *whole = &reader->split_record;

    if (is_end) {
        take_inner_tracing_data(reader, cursor_over(whole->items, whole->count, piece.big_endian));
        vec_deinit(whole);
    } else if (whole->count < SECTION_SIZE_MAX) {
        buffer_add(whole, piece.at, cursor_left(&piece));
    }
}

/* Some of the recorder's records hold others, and some are followed by bytes beyond their size. */
static enum read_step step_over_recorder_record(struct perfdata_reader *reader, size_t size,
                                                struct error *error)
{
    struct byte_source *source = reader->source;
    struct cursor in = cursor_over(source->at, size, reader->recording->big_endian);
    bool had_tracing_data = take_inner_tracing_data(reader, in);
    uint32_t type = cursor_u32(&in);
    enum read_step step = STEP_MORE;

    cursor_u32(&in);
    if (!take_recorder_record(reader, source->at, size, error))
        return STEP_FAILED;
    if (type == RECORD_COMPRESSED2)
        in = cursor_slice(&in, cursor_u64(&in));
    if (type == RECORD_COMPRESSED || type == RECORD_COMPRESSED2)
        step = in.failed ? warn_damaged(reader, "a compressed record has an impossible size")
                         : take_compressed(reader, in.at, cursor_left(&in), error);
    if (type == SIMPLEPERF_SPLIT || type == SIMPLEPERF_SPLIT_END)
        take_split(reader, in, type == SIMPLEPERF_SPLIT_END);
    byte_source_advance(source, size);
    if (type == RECORD_TRACING_DATA && !had_tracing_data)
        return take_tracing_data(reader, cursor_u32(&in), error);
    if (type == RECORD_AUXTRACE && !byte_source_skip(source, cursor_u64(&in)))
        return warn_cut(reader);
    return step;
}

/* What `perf record -o - >FILE 2>&1` leaves after the last record. */
static bool at_closing_message(const struct byte_source *source)
{
    static const char message[] = "[ perf record: ";

    return (size_t)(source->end - source->at) >= strlen(message) &&
           memcmp(source->at, message, strlen(message)) == 0;
}

static enum read_step end_of_input(struct perfdata_reader *reader, struct error *error)
{
    struct byte_source *source = reader->source;
    const struct file_layout *layout = &reader->layout;

    if (source->failure) {
        error_set(error, "%s", strerror(source->failure));
        return STEP_FAILED;
    }
    if ((source->at != source->end && !at_closing_message(source)) ||
        inflater_size(&reader->inflater) ||
        (layout->data_size && source->offset - layout->data_offset < layout->data_size))
        return warn_cut(reader);
    return STEP_END;
}

static inline enum read_step step(struct perfdata_reader *reader, struct error *error)
{
    struct byte_source *source = reader->source;

    if (byte_source_fill(source, RECORD_HEADER_SIZE) < RECORD_HEADER_SIZE)
        return end_of_input(reader, error);

    size_t size = record_size(reader->recording, source->at);

    if (size < RECORD_HEADER_SIZE)
        return warn_damaged(reader, "a record has an impossible size");
    if (byte_source_fill(source, size) < size)
        return end_of_input(reader, error);
    if (bytes_u32(source->at, reader->recording->big_endian) >= RECORD_FIRST_OF_RECORDER)
        return step_over_recorder_record(reader, size, error);
    take_kernel_record(reader, source->at, size, source->mapped);
    byte_source_advance(source, size);
    return STEP_MORE;
}

/* Where each sample has its time, if that is all that must be known to queue it; else 0. */
static size_t common_time_offset(struct perfdata_reader *reader)
{
    if (!reader->by_time || !reader->source->mapped || reader->lean_decoder)
        return 0;
    if (reader->events_seen != reader->recording->events.count) {
        reader->events_seen = reader->recording->events.count;
        reader->time_offset = record_common_time_offset(reader->recording);
    }
    return reader->time_offset;
}

/* Does what step() would, for as long as the records are ordinary samples, as nearly all are. It
 * leaves the one that ends a round. */
static void queue_samples(struct perfdata_reader *reader, size_t time_offset)
{
    struct byte_source *source = reader->source;
    const uint8_t *at = source->at;
    bool big_endian = reader->recording->big_endian;
    size_t left = MIN((size_t)(source->end - at), RELEASE_INTERVAL);
    uint64_t offset = source->offset, round_size = reader->round_size;
    size_t count_before = reader->order.queue.count;

    while (left >= RECORD_HEADER_SIZE && bytes_u32(at, big_endian) == PERF_RECORD_SAMPLE) {
        size_t size = bytes_u16(at + 6, big_endian), held = size + sizeof(struct queued_record);

        if (size < time_offset + sizeof(uint64_t) || size > left ||
            round_size + held > reader->round_size_max)
            break;

        uint64_t time = bytes_u64(at + time_offset, big_endian);

        if (!is_ordered_time(time))
            break;
        /* Each record's place depends on the size of the one before, so a miss would stall all. */
        __builtin_prefetch(at + MAX(SCANNED_AHEAD, 4 * size));
        order_add(&reader->order, (struct queued_record){time, at, offset, NULL});
        round_size += held;
        offset += size;
        at += size;
        left -= size;
    }
    reader->record_count += reader->order.queue.count - count_before;
    reader->round_size = round_size;
    byte_source_advance(source, (size_t)(at - source->at));
}

static void release_and_show_progress(struct perfdata_reader *reader)
{
    struct byte_source *source = reader->source;
    const struct record_sink *sink = reader->sink;
    uint64_t needed_from = reader->by_time ? reader->last_round_offset : source->offset;

    if (reader->ahead)
        read_ahead_release_source(reader->ahead, reader->released, needed_from);
    else
        byte_source_release(source, reader->released, needed_from);
    reader->released = needed_from;
    if (reader->lean_decoder) {
        uint64_t lean_at = (uint64_t)(reader->layout.lean_stacks.start - source->file.bytes) +
                           lean_decoder_position(reader->lean_decoder);

        byte_source_release(source, reader->lean_released, lean_at);
        reader->lean_released = lean_at;
    }
    if (sink->progress)
        sink->progress(sink->context, source->offset, source->file.size);
    reader->next_release = source->offset + RELEASE_INTERVAL;
}

bool perfdata_read(struct perfdata_reader *reader, const struct record_sink *sink,
                   struct error *error)
{
    const struct recording *recording = reader->recording;
    enum read_step last = STEP_MORE;

    reader->sink = sink;
    /* Mapping records that have no time can be placed among the samples only by the file's order.
     */
    reader->by_time = !sink->file_order && recording->events.items[0]->attr.sample_id_all;
    deliver(reader, reader->preamble.items, reader->preamble.count);
    /* What comes from a pipe must not wait for a batch to fill. */
    if (sink->may_use_thread && reader->source->mapped)
        reader->ahead = read_ahead_create(reader->source, deliver, reader, sink->is_quick);
    while (last == STEP_MORE && !reader->ended) {
        if (reader->source->offset >= reader->next_release)
            release_and_show_progress(reader);
        if (common_time_offset(reader))
            queue_samples(reader, reader->time_offset);
        last = step(reader, error);
    }
    if (last != STEP_FAILED) {
        end_round(reader);
        end_round(reader);
    }
    read_ahead_destroy(reader->ahead);
    reader->ahead = NULL;
    order_deinit(&reader->order); /* Its memory can serve what is made of the records. */
    return last != STEP_FAILED || error_prefix(error, "%s", reader->source->name);
}

static bool at_preamble(struct perfdata_reader *reader)
{
    struct byte_source *source = reader->source;

    if (byte_source_fill(source, RECORD_HEADER_SIZE) < RECORD_HEADER_SIZE ||
        source->offset > PREAMBLE_SIZE_MAX)
        return false;

    uint32_t type = bytes_u32(source->at, reader->recording->big_endian);

    return type >= RECORD_FIRST_OF_RECORDER && type != RECORD_COMPRESSED &&
           type != RECORD_COMPRESSED2;
}

static bool open_pipe_mode(struct perfdata_reader *reader, struct error *error)
{
    enum read_step last = STEP_MORE;

    reader->recording->storage.pipe_mode = true;
    byte_source_advance(reader->source, PIPE_HEADER_SIZE);
    while (last == STEP_MORE && at_preamble(reader))
        last = step(reader, error);
    reader->ended = last != STEP_MORE;
    if (last != STEP_FAILED && !reader->recording->events.count)
        return error_set(error,
                         "it describes no event; the recorder failed, or the start is damaged");
    return last != STEP_FAILED;
}

static bool open_file_mode(struct perfdata_reader *reader, struct error *error)
{
    struct byte_source *source = reader->source;
    struct file_layout *layout = &reader->layout;

    if (!header_read(reader->recording, &source->file, layout, error))
        return false;
    byte_source_confine(source, layout->data_offset, layout->data_size);
    if (layout->unfinished)
        warn(reader, "the recorder didn't finish it, so it has no build-ids or other facts; all "
                     "its whole records are used");
    else if ((uint64_t)(source->end - source->at) < layout->data_size)
        warn(reader,
             "cut short at byte %zu, so it has no build-ids or other facts; all its whole "
             "records are used",
             source->file.size);
    else if (layout->sections_cut || layout->sections_damaged)
        warn(reader, "%s after its records, so some build-ids or other facts are missing",
             layout->sections_cut ? "cut short" : "damaged");
    if (cursor_left(&layout->lean_stacks)) {
        reader->lean_decoder =
            lean_decoder_create(layout->lean_stacks.at, cursor_left(&layout->lean_stacks));
        reader->lean_released = (uint64_t)(layout->lean_stacks.start - source->file.bytes);
    }
    return true;
}

bool perfdata_recognize(struct byte_source *source)
{
    return byte_source_fill(source, 8) >= 8 && (bytes_u64(source->at, false) == PERFDATA_MAGIC ||
                                                bytes_u64(source->at, true) == PERFDATA_MAGIC ||
                                                memcmp(source->at, PERFDATA_OLD_MAGIC, 8) == 0);
}

struct perfdata_reader *perfdata_reader_create(struct byte_source *source,
                                               struct recording *recording, struct error *error)
{
    if (!perfdata_recognize(source) ||
        byte_source_fill(source, PIPE_HEADER_SIZE) < PIPE_HEADER_SIZE) {
        error_set(error, "%s: it has no whole perf.data header; copy or record it again",
                  source->name);
        return NULL;
    }
    /* The right byte order is the one in which the header's size is the smaller number. */
    recording->big_endian = bytes_u64(source->at + 8, true) < bytes_u64(source->at + 8, false);

    bool pipe_mode = bytes_u64(source->at + 8, recording->big_endian) == PIPE_HEADER_SIZE;

    /* In file mode, the sections that describe the records follow them, so it must seek. */
    if (!pipe_mode && !byte_source_spool(source, error))
        return NULL;

    struct perfdata_reader *reader = memory_alloc(1, sizeof *reader);

    reader->source = source;
    reader->recording = recording;
    reader->round_size_max = UNMARKED_ROUND_SIZE;
    if (!(pipe_mode ? open_pipe_mode(reader, error) : open_file_mode(reader, error))) {
        error_prefix(error, "%s", source->name);
        perfdata_reader_destroy(reader);
        return NULL;
    }
    recording_name_tracepoints(recording);
    return reader;
}

void perfdata_reader_stop(struct perfdata_reader *reader)
{
    reader->ended = true;
}

const char *perfdata_reader_warning(const struct perfdata_reader *reader)
{
    return *reader->warning.text ? reader->warning.text : NULL;
}

void perfdata_reader_destroy(struct perfdata_reader *reader)
{
    if (!reader)
        return;
    order_deinit(&reader->order);
    vec_deinit(&reader->preamble);
    arena_deinit(&reader->preamble_arena);
    vec_deinit(&reader->split_record);
    inflater_deinit(&reader->inflater);
    lean_decoder_destroy(reader->lean_decoder);
    free(reader);
}
