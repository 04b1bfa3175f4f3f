#include "host/link/decoder.h"

#include "host/base/memory.h"
#include "host/perfdata/record_edit.h"
#include "shared/stream/control.h"
#include "shared/stream/messages.h"

enum {
    FIRST_VERSION_WITH_STAMPS = 2,
    BATCH_MAX = 16 << 20,
    INFLATE_STEP = 1 << 16,
    /* A stream may decode to this many bytes for each of its own, where a record counts for more
     * than its size. The most that an agent makes is a 64 KiB stack copy from two bytes. */
    EXPANSION_MAX = 50000,
    EXPANSION_GRACE = 256 << 20,
    RECORD_COST = 4096,
    /* Bounds on what perf.data takes. */
    OUTPUT_FIXED = 16 << 10,
    OUTPUT_PER_MESSAGE = 128,
    OUTPUT_PER_LEAN_STACK = 200,
};

static bool take_synthesized(void *context, const uint8_t *bytes, size_t size, struct error *error)
{
    struct decoder *decoder = context;
    struct codec_item *item = &decoder->synthesized;

    item->bytes = bytes;
    item->size = size;
    decoder->output_size += size + 1;
    return !decoder->sink.record || decoder->sink.record(decoder->sink.context, item, error);
}

struct decoder *decoder_create(const char *name, const struct decoder_sink *sink)
{
    struct decoder *decoder = memory_alloc(1, sizeof *decoder);

    recording_init(&decoder->recording);
    decoder->recording.losses = (struct losses){.known = true, .at_least = true, .cut = true};
    decoder->metadata.recording = &decoder->recording;
    gaps_init(&decoder->gaps, &decoder->recording, take_synthesized, decoder);
    decoder->exit_status = -1;
    decoder->output_size = OUTPUT_FIXED;
    decoder->name = name;
    decoder->sink = *sink;
    memory_require(inflateInit2(&decoder->inflater, -MAX_WBITS) == Z_OK ? decoder : NULL);
    return decoder;
}

void decoder_destroy(struct decoder *decoder)
{
    if (!decoder)
        return;
    inflateEnd(&decoder->inflater);
    vec_deinit(&decoder->inflated);
    for (unsigned i = 0; i < COLUMNS; i++)
        vec_deinit(&decoder->columns[i]);
    gaps_deinit(&decoder->gaps);
    metadata_reader_deinit(&decoder->metadata);
    recording_deinit(&decoder->recording);
    free(decoder);
}

uint64_t decoder_lost(const struct decoder *decoder)
{
    const struct losses *losses = &decoder->recording.losses;

    return losses->kernel + losses->thinned + losses->agent + losses->link;
}

/* The counts are of all that the agent put into the stream before them. */
static void take_counts(struct decoder *decoder, struct cursor *in, bool final)
{
    struct losses *losses = &decoder->recording.losses;
    const struct counts_message message = counts_message_take(in, final);
    const uint64_t *counts = message.counts;

    if (decoder->done)
        return;
    if (final)
        decoder->exit_status = message.exit_status;
    if (counts[COUNT_OTHERS] > decoder->others) {
        decoder->others = counts[COUNT_OTHERS];
        decoder->others_missed++;
    }
    decoder->done = final;
    decoder->counts_are_inexact = counts[COUNT_INEXACT];
    *losses = (struct losses){
        .known = true,
        .at_least = counts[COUNT_INEXACT] || !final,
        .cut = !final,
        .kernel = counts[COUNT_KERNEL],
        .thinned = counts[COUNT_THINNED],
        .agent = counts[COUNT_DROPPED],
        .link =
            counts[COUNT_SAMPLES] > decoder->samples ? counts[COUNT_SAMPLES] - decoder->samples : 0,
        .mapping_gaps = counts[COUNT_GAPS] + decoder->others_missed,
    };
    gaps_note_lost(&decoder->gaps, losses->kernel + losses->agent + losses->link);
}

static bool pass_news(struct decoder *decoder, const struct codec_item *item, struct error *error)
{
    return !decoder->sink.news || decoder->sink.news(decoder->sink.context, item, error);
}

static bool take_message(struct decoder *decoder, const struct codec_item *item,
                         struct error *error)
{
    struct cursor body = cursor_over(item->bytes, item->size, false);
    const struct decoder_sink *sink = &decoder->sink;

    switch (item->message) {
    case MESSAGE_FACTS:
        if (decoder->has_facts || !item->size)
            return true;
        /* An id takes two bytes here, and is written twice in eight. */
        decoder->output_size += 16 * item->size;
        decoder->has_facts =
            metadata_reader_take_facts(&decoder->metadata, body, &decoder->codec, error);
        return decoder->has_facts ? pass_news(decoder, item, error)
                                  : error_prefix(error, "%s", decoder->name);
    case MESSAGE_COUNTS:
    case MESSAGE_DONE:
        take_counts(decoder, &body, item->message == MESSAGE_DONE);
        return true;
    case MESSAGE_CHANGES:
        gaps_take_changes(&decoder->gaps, body);
        return true;
    case MESSAGE_FILE:
        if (sink->file)
            sink->file(sink->context, body);
        return true;
    default:
        if (!metadata_reader_take_message(&decoder->metadata, item->message, body))
            return true;
        decoder->output_size += item->size + OUTPUT_PER_MESSAGE;
        if (item->message == MESSAGE_NOTICE && sink->notice)
            sink->notice(sink->context, *vec_last(&decoder->recording.notices));
        return pass_news(decoder, item, error);
    }
}

static bool take_record(struct decoder *decoder, const struct codec_item *item, struct error *error)
{
    /* Other types would give orders to whatever reads the perf.data. */
    if (record_peek_type(&decoder->recording, item->bytes) >= STREAM_RECORD_TYPES)
        return true;
    if (decoder->recording.has_stamps &&
        !gaps_take_record(&decoder->gaps, item->bytes, item->size, item->is_sample, error))
        return false;
    *(item->is_sample ? &decoder->samples : &decoder->others) += 1;
    decoder->output_size += item->size + 1 + (item->has_lean ? OUTPUT_PER_LEAN_STACK : 0);
    return !decoder->sink.record || decoder->sink.record(decoder->sink.context, item, error);
}

bool decoder_replay(struct decoder *decoder, const struct codec_item *item, struct error *error)
{
    struct record record;

    if (item->message)
        return take_message(decoder, item, error);
    record_decode(&decoder->recording, item->bytes, item->size, &record);
    if (record.type >= STREAM_RECORD_TYPES)
        return true;
    decoder->samples += record.type == PERF_RECORD_SAMPLE && !record_is_carried_over(&record);
    return !decoder->sink.record || decoder->sink.record(decoder->sink.context, item, error);
}

static bool take_batch(struct decoder *decoder, struct error *error)
{
    struct columns *columns = &decoder->codec.columns;
    struct codec_item *item = &decoder->item;

    for (unsigned i = 0; i < COLUMNS; i++) {
        uint8_t *start = (uint8_t *)buffer_text(&decoder->columns[i]);

        columns->buffers[i] =
            (struct column_buffer){start, start, start + decoder->columns[i].count};
        decoder->columns[i].count = 0;
    }
    while (decoder->in_step && codec_get(&decoder->codec, item)) {
        decoder->work += RECORD_COST + item->size + (item->has_lean ? item->lean.size : 0);
        if (decoder->work > EXPANSION_GRACE + decoder->input_size * EXPANSION_MAX)
            return error_set(error, "%s: expands more than %d times, which no recording does",
                             decoder->name, EXPANSION_MAX);
        if (!item->message && !decoder->has_facts)
            decoder->in_step = false;
        else if (!(item->message ? take_message : take_record)(decoder, item, error))
            return false;
    }
    decoder->in_step &= !columns->failed;
    columns_align(columns);
    return true;
}

/* Moves one whole chunk into the columns. False if it hasn't all come yet. */
static bool take_chunk(struct decoder *decoder, struct cursor *in, bool *batch_ends)
{
    struct cursor chunk = *in;
    uint64_t sizes[COLUMNS];
    uint64_t total = 0;

    *batch_ends = !cursor_u8(&chunk);
    for (unsigned i = 0; i < COLUMNS; i++) {
        sizes[i] = cursor_uleb(&chunk);
        total += sizes[i] < BATCH_MAX ? sizes[i] : BATCH_MAX;
    }
    if (chunk.failed || total > cursor_left(&chunk))
        return false;
    for (unsigned i = 0; i < COLUMNS; i++) {
        buffer_add(&decoder->columns[i], cursor_take(&chunk, sizes[i]), sizes[i]);
        decoder->in_step &= decoder->columns[i].count < BATCH_MAX;
    }
    *in = chunk;
    return true;
}

static bool take_data(struct decoder *decoder, const uint8_t *bytes, size_t size,
                      struct error *error)
{
    z_stream *inflater = &decoder->inflater;
    struct buffer *inflated = &decoder->inflated;
    bool batch_ends;

    inflater->next_in = (uint8_t *)bytes;
    inflater->avail_in = (unsigned)size;
    do {
        inflater->next_out = buffer_extend(inflated, INFLATE_STEP);
        inflater->avail_out = INFLATE_STEP;

        int status = inflate(inflater, Z_SYNC_FLUSH);

        memory_require(status == Z_MEM_ERROR ? NULL : decoder);
        inflated->count -= inflater->avail_out;
        decoder->in_step = (status == Z_OK || status == Z_BUF_ERROR) && inflated->count < BATCH_MAX;
    } while (decoder->in_step && !inflater->avail_out);

    struct cursor in = cursor_over(inflated->items, inflated->count, false);

    while (decoder->in_step && take_chunk(decoder, &in, &batch_ends))
        if (batch_ends && !take_batch(decoder, error))
            return false;
    inflated->count = cursor_left(&in);
    if (cursor_offset(&in))
        memmove(inflated->items, in.at, inflated->count);
    return true;
}

static void start_segment(struct decoder *decoder)
{
    inflateReset(&decoder->inflater);
    codec_reset(&decoder->codec);
    decoder->codec.columns.failed = false;
    decoder->inflated.count = 0;
    for (unsigned i = 0; i < COLUMNS; i++)
        decoder->columns[i].count = 0;
    decoder->in_step = true;
}

bool decoder_take(struct decoder *decoder, const struct packet *packet, struct error *error)
{
    struct cursor in = cursor_over(packet->payload, packet->size, false);
    unsigned type = packet->header.type;
    unsigned version = type == PACKET_DATA ? decoder->version : cursor_u8(&in);

    if (version > STREAM_VERSION)
        return error_set(error,
                         "%s: its stream has version %u, and this phost reads up to %d; "
                         "use a newer phost",
                         decoder->name, version, STREAM_VERSION);
    decoder->version = version;
    decoder->recording.has_stamps = version >= FIRST_VERSION_WITH_STAMPS;
    if (type == PACKET_END) {
        in = cursor_over(packet->payload, packet->size, false);
        link_probe_take(&in);
        take_counts(decoder, &in, true);
    }
    if (type != PACKET_DATA && type != PACKET_KEY)
        return true;
    decoder->in_step &= packet->header.sequence == decoder->next;
    decoder->next = packet->header.sequence + 1;
    decoder->input_size += packet->size;
    if (!decoder->in_step)
        gaps_note_damage(&decoder->gaps);
    if (type == PACKET_KEY)
        start_segment(decoder);
    return !decoder->in_step || take_data(decoder, in.at, cursor_left(&in), error);
}
