#include "host/link/capture.h"

#include <errno.h>
#include <unistd.h>

#include "host/base/memory.h"
#include "host/link/console_text.h"
#include "host/link/journal.h"
#include "host/perfdata/writer.h"

struct scan {
    const char *name;
    uint16_t stream;
    bool has_other_stream;
    struct packet_splitter splitter;
    struct sequencer sequencer;
    uint8_t piece[CONSOLE_PIECE_MAX], block[1 << 16];
};

bool capture_refuse(const char *name, struct error *error)
{
    return error_set(error, "%s: not a recording: neither perf.data nor a capture of ptarget",
                     name);
}

bool capture_refuse_factless(const char *name, struct error *error)
{
    return error_set(error,
                     "%s: the stream is cut or damaged before it describes the board, "
                     "so there is no recording in it",
                     name);
}

static bool scan_piece(struct scan *scan, struct error *error)
{
    struct sequencer *sequencer = &scan->sequencer;
    struct console_piece parts;
    const struct packet_header *header = &parts.packet.header;

    console_text_separate(scan->piece, scan->splitter.size, &parts);
    if (!parts.has_packet || header->type > PACKET_END || !header->stream)
        return true;
    if (!scan->stream)
        scan->stream = header->stream;
    if (header->stream != scan->stream) {
        if (!scan->has_other_stream)
            notice("%s: holds more than one recording; reading the first", scan->name);
        scan->has_other_stream = true;
        return true;
    }
    if (header->type <= PACKET_KEY)
        return sequencer_add(sequencer, &parts.packet, error);
    return (header->type != PACKET_END || sequencer_flush(sequencer, error)) &&
           sequencer->take(sequencer->context, &parts.packet, error);
}

static bool scan_bytes(struct scan *scan, const uint8_t *at, size_t size, struct error *error)
{
    for (const uint8_t *end = at + size; packet_split(&scan->splitter, &at, end);)
        if (!scan_piece(scan, error))
            return false;
    return true;
}

static bool scan_file(struct scan *scan, int fd, struct error *error)
{
    for (uint64_t total = 0; scan->stream || total < CAPTURE_LEAD_MAX;) {
        ssize_t size = TEMP_FAILURE_RETRY(read(fd, scan->block, sizeof scan->block));

        if (size < 0)
            return error_set(error, "%s: %m", scan->name);
        if (!size)
            break;
        if (!scan_bytes(scan, scan->block, (size_t)size, error))
            return false;
        total += (uint64_t)size;
    }
    if (!scan->splitter.complete && scan->splitter.size && !scan_piece(scan, error))
        return false;
    return scan->stream ? sequencer_flush(&scan->sequencer, error)
                        : capture_refuse(scan->name, error);
}

bool capture_read(int fd, const char *name, const void *head, size_t head_size,
                  packet_take_fn *take, void *context, struct error *error)
{
    struct scan *scan = memory_alloc(1, sizeof *scan);

    scan->name = name;
    scan->splitter = (struct packet_splitter){scan->piece, sizeof scan->piece, 0, false};
    scan->sequencer.take = take;
    scan->sequencer.context = context;

    bool ok =
        (!head_size || scan_bytes(scan, head, head_size, error)) && scan_file(scan, fd, error);

    free(scan);
    return ok;
}

struct capture_conversion {
    struct decoder *decoder;
    struct perfdata_writer *writer;
    int fd;
    const char *name;
    struct capture_totals totals;
};

static struct perfdata_writer *writer_of(struct capture_conversion *conversion)
{
    if (!conversion->writer)
        conversion->writer = perfdata_writer_create(conversion->fd, conversion->name,
                                                    &conversion->decoder->recording);
    return conversion->writer;
}

static bool convert_record(void *context, const struct codec_item *item, struct error *error)
{
    return perfdata_write(writer_of(context), item->bytes, item->size,
                          item->has_lean ? &item->lean : NULL, error);
}

static bool convert_packet(void *context, const struct packet *packet, struct error *error)
{
    return decoder_take(context, packet, error);
}

static bool is_journal(int fd, const void *head, size_t head_size)
{
    uint8_t start[JOURNAL_MAGIC_SIZE];

    if (head_size)
        return journal_recognize(head, head_size);
    return pread(fd, start, sizeof start, 0) == sizeof start &&
           journal_recognize(start, sizeof start);
}

static bool convert(struct capture_conversion *conversion, int fd, const char *name,
                    const void *head, size_t head_size, struct error *error)
{
    struct decoder *decoder = decoder_create(
        name, &(struct decoder_sink){.record = convert_record, .context = conversion});

    conversion->decoder = decoder;

    bool ok = (is_journal(fd, head, head_size)
                   ? journal_read(fd, head, head_size, decoder, error)
                   : capture_read(fd, name, head, head_size, convert_packet, decoder, error)) &&
              (decoder->has_facts || capture_refuse_factless(name, error)) &&
              perfdata_writer_finish(writer_of(conversion), error);

    conversion->totals = (struct capture_totals){decoder->samples, decoder->recording.losses};
    perfdata_writer_destroy(conversion->writer);
    decoder_destroy(decoder);
    return ok;
}

bool capture_convert(int in_fd, const char *in_name, const void *head, size_t head_size, int out_fd,
                     const char *out_name, struct error *error)
{
    struct capture_conversion conversion = {.fd = out_fd, .name = out_name};

    return convert(&conversion, in_fd, in_name, head, head_size, error);
}

bool capture_derive(int in_fd, const char *in_name, int out_fd, const char *out_name,
                    struct capture_totals *totals, struct error *error)
{
    struct capture_conversion conversion = {.fd = out_fd, .name = out_name};

    lseek(in_fd, 0, SEEK_SET);

    bool ok = convert(&conversion, in_fd, in_name, NULL, 0, error);

    *totals = conversion.totals;
    return ok;
}
