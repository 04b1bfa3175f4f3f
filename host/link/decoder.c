#include "host/link/decoder.h"

#include <sys/param.h>

#include "host/base/memory.h"
#include "host/perfdata/record_edit.h"
#include "shared/stream/control.h"
#include "shared/stream/messages.h"
#include "shared/stream/packer.h"

enum {
    FIRST_VERSION_WITH_STAMPS = 2,
    BATCH_MAX = 16 << 20,
    INFLATE_STEP = 1 << 16,
    /* A stream may decode to this many bytes for each of its own, where a record counts for more
     * than its size. An agent pads its batches to stay below that: see packer.h. */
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
    vec_deinit(&decoder->pending);
    for (unsigned i = 0; i < CODER_PARTS; i++)
        vec_deinit(&decoder->parts[i]);
    version1_destroy(decoder->version1);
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

void decoder_take_over(struct decoder *decoder)
{
    decoder->awaits_first_counts = decoder->recording.losses.took_over = true;
}

/* A total may fall, as when thinned samples turn into dropped ones. */
static void leave_out_earlier_run(struct decoder *decoder, uint64_t *counts)
{
    for (size_t i = 0; i < COUNT_OF(decoder->counts_before); i++) {
        if (decoder->awaits_first_counts && i != COUNT_INEXACT)
            decoder->counts_before[i] = counts[i];
        counts[i] -= MIN(counts[i], decoder->counts_before[i]);
    }
    decoder->awaits_first_counts = false;
}

/* The counts are of all that the agent put into the stream before them. */
static void take_counts(struct decoder *decoder, struct cursor *in, bool final)
{
    struct losses *losses = &decoder->recording.losses;
    struct counts_message message = counts_message_take(in, final);
    uint64_t *counts = message.counts;

    if (decoder->done)
        return;
    leave_out_earlier_run(decoder, counts);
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
        .took_over = losses->took_over,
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

static bool take_item(struct decoder *decoder, const struct codec_item *item, struct error *error)
{
    decoder->work += RECORD_COST + item->size + (item->has_lean ? item->lean.word_count : 0);
    if (decoder->work > EXPANSION_GRACE + decoder->input_size * EXPANSION_MAX)
        return error_set(error, "%s: expands more than %d times, which no recording does",
                         decoder->name, EXPANSION_MAX);
    if (item->message)
        return take_message(decoder, item, error);
    decoder->in_step = decoder->has_facts;
    return !decoder->has_facts || take_record(decoder, item, error);
}

static void inflate_into(struct decoder *decoder, struct buffer *out, const uint8_t *bytes,
                         size_t size)
{
    z_stream *inflater = &decoder->inflater;

    inflater->next_in = (uint8_t *)bytes;
    inflater->avail_in = (unsigned)size;
    do {
        inflater->next_out = buffer_extend(out, INFLATE_STEP);
        inflater->avail_out = INFLATE_STEP;

        int status = inflate(inflater, Z_SYNC_FLUSH);

        memory_require(status == Z_MEM_ERROR ? NULL : decoder);
        out->count -= inflater->avail_out;
        decoder->in_step = (status == Z_OK || status == Z_BUF_ERROR) && out->count < BATCH_MAX;
    } while (decoder->in_step && !inflater->avail_out);
}

static bool take_batch(struct decoder *decoder, struct error *error)
{
    struct coder *coder = &decoder->codec.coder;

    for (unsigned i = 0; i < CODER_PARTS; i++) {
        uint8_t *start = (uint8_t *)buffer_text(&decoder->parts[i]);

        coder->buffers[i] = (struct coder_buffer){start, start, start + decoder->parts[i].count};
        decoder->parts[i].count = 0;
    }
    coder_begin(coder);
    while (decoder->in_step && codec_get(&decoder->codec, &decoder->item))
        if (!take_item(decoder, &decoder->item, error))
            return false;
    decoder->in_step &= !coder->failed;
    return true;
}

/* Takes the whole pieces, and moves the cursor past them. */
static bool take_pieces(struct decoder *decoder, struct cursor *in, struct error *error)
{
    while (decoder->in_step) {
        struct cursor piece = *in;
        uint64_t head = cursor_uleb(&piece), size = head >> PIECE_KIND_BITS;
        unsigned kind = head % (1 << PIECE_KIND_BITS);
        const uint8_t *bytes = cursor_take(&piece, size);
        struct buffer *part = &decoder->parts[kind == PIECE_LAST ? PART_FLAGS : kind];

        if (piece.failed)
            break;
        *in = piece;
        if (kind == PART_DATA)
            inflate_into(decoder, part, bytes, size);
        else
            buffer_add(part, bytes, size);
        decoder->in_step &= part->count < BATCH_MAX;
        if (kind == PIECE_LAST && decoder->in_step && !take_batch(decoder, error))
            return false;
    }
    return true;
}

/* The same for version 1, where all is deflated. */
static bool take_chunks(struct decoder *decoder, struct cursor *in, struct error *error)
{
    bool batch_ends;

    while (decoder->in_step && version1_take_chunk(decoder->version1, in, &batch_ends)) {
        while (batch_ends && decoder->in_step && version1_get(decoder->version1, &decoder->item))
            if (!take_item(decoder, &decoder->item, error))
                return false;
        decoder->in_step &= !version1_has_failed(decoder->version1);
    }
    return true;
}

static bool take_data(struct decoder *decoder, const uint8_t *bytes, size_t size,
                      struct error *error)
{
    struct buffer *pending = &decoder->pending;

    if (decoder->version1)
        inflate_into(decoder, pending, bytes, size);
    else
        buffer_add(pending, bytes, size);
    decoder->in_step &= pending->count < BATCH_MAX;

    struct cursor in = cursor_over(pending->items, pending->count, false);

    if (!(decoder->version1 ? take_chunks : take_pieces)(decoder, &in, error))
        return false;
    pending->count = cursor_left(&in);
    if (cursor_offset(&in))
        memmove(pending->items, in.at, pending->count);
    return true;
}

static void start_segment(struct decoder *decoder)
{
    inflateReset(&decoder->inflater);
    if (decoder->version < STREAM_VERSION && !decoder->version1)
        decoder->version1 = version1_create(&decoder->codec);
    if (decoder->version1)
        version1_start_segment(decoder->version1);
    else
        codec_reset(&decoder->codec);
    decoder->pending.count = 0;
    for (unsigned i = 0; i < CODER_PARTS; i++)
        decoder->parts[i].count = 0;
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
