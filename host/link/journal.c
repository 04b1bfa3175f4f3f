#include "host/link/journal.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>
#include <zstd.h>

#include "host/base/file.h"
#include "host/base/memory.h"
#include "host/perfdata/format.h"

static const char magic[JOURNAL_MAGIC_SIZE] = "PHOSTJ1\n";

enum { ENTRY_RECORD, ENTRY_MESSAGE, ENTRY_LOSSES };
enum {
    HAS_STAMPS = 1,
    LOSSES_AT_LEAST = 2,
    LOSSES_CUT = 4,
    TOOK_OVER = 8,
    HAS_EARLIER_FILE = 16,
    HAS_LATER_FILE = 32,
};

enum {
    BLOCK_SIZE = 1 << 17,
    COMPRESSION_LEVEL = 1,
    ENTRY_SIZE_MAX = 32 << 20,
    /* As for a stream: what it may unpack to, where an entry counts for more than its size. */
    EXPANSION_MAX = 50000,
    EXPANSION_GRACE = 256 << 20,
    ENTRY_COST = 4096,
};

struct journal {
    char *path;
    int fd;
    int failure; /* The errno of the first write that failed. */
    ZSTD_CCtx *compressor;
    struct buffer pending, body;
    bool is_flushed;
    uint8_t block[BLOCK_SIZE];
};

struct journal *journal_open(const char *path, bool appends, struct error *error)
{
    int flags = O_WRONLY | O_NOFOLLOW | O_CLOEXEC | (appends ? O_APPEND : O_CREAT | O_EXCL);
    int fd = open(path, flags, 0600);

    if (fd < 0) {
        error_set(error, "%s: %m", path);
        return NULL;
    }

    struct journal *journal = memory_alloc(1, sizeof *journal);

    journal->path = memory_strdup(path);
    journal->fd = fd;
    journal->compressor = memory_require(ZSTD_createCCtx());
    ZSTD_CCtx_setParameter(journal->compressor, ZSTD_c_compressionLevel, COMPRESSION_LEVEL);
    if (!appends && !file_write(fd, magic, sizeof magic))
        journal->failure = errno;
    return journal;
}

static void compress_pending(struct journal *journal, ZSTD_EndDirective directive)
{
    ZSTD_inBuffer in = {journal->pending.items, journal->pending.count, 0};
    size_t unwritten;

    do {
        ZSTD_outBuffer out = {journal->block, sizeof journal->block, 0};

        unwritten = ZSTD_compressStream2(journal->compressor, &out, &in, directive);
        memory_require(ZSTD_isError(unwritten) ? NULL : journal);
        if (!journal->failure && !file_write(journal->fd, journal->block, out.pos))
            journal->failure = errno;
    } while (directive == ZSTD_e_continue ? in.pos < in.size : unwritten);
    journal->pending.count = 0;
}

void journal_add_encoded(struct journal *journal, const void *entries, size_t size)
{
    buffer_add(&journal->pending, entries, size);
    journal->is_flushed = false;
    if (journal->pending.count >= BLOCK_SIZE)
        compress_pending(journal, ZSTD_e_continue);
}

static void add_body(struct journal *journal, unsigned kind)
{
    buffer_add_uleb(&journal->pending, kind);
    buffer_add_uleb(&journal->pending, journal->body.count);
    journal_add_encoded(journal, journal->body.items, journal->body.count);
    journal->body.count = 0;
}

static void put_lean_stack(struct buffer *out, const struct lean_stack *lean)
{
    uint32_t offset = 0;

    buffer_add_uleb(out, lean->abi);
    buffer_add_uleb(out, lean->known);
    for (uint64_t left = lean->known; left; left &= left - 1)
        buffer_add_uleb(out, lean->registers[__builtin_ctzll(left)]);
    buffer_add_uleb(out, lean->size);
    for (uint32_t i = 0; i < lean->word_count; offset = lean->words[i++].offset) {
        buffer_add_uleb(out, lean->words[i].offset - offset);
        buffer_add_uleb(out, lean->words[i].value);
    }
}

void journal_add_record(struct journal *journal, const void *bytes, size_t size,
                        const struct lean_stack *lean)
{
    buffer_add_uleb(&journal->body, size);
    buffer_add(&journal->body, bytes, size);
    if (lean)
        put_lean_stack(&journal->body, lean);
    add_body(journal, ENTRY_RECORD);
}

void journal_add_losses(struct journal *journal, const struct losses *losses, bool has_stamps)
{
    const uint64_t numbers[] = {
        (has_stamps ? HAS_STAMPS : 0) | (losses->at_least ? LOSSES_AT_LEAST : 0) |
            (losses->cut ? LOSSES_CUT : 0) | (losses->took_over ? TOOK_OVER : 0) |
            (losses->has_earlier_file ? HAS_EARLIER_FILE : 0) |
            (losses->has_later_file ? HAS_LATER_FILE : 0),
        losses->kernel,
        losses->thinned,
        losses->agent,
        losses->link,
        losses->mapping_gaps,
    };

    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        buffer_add_uleb(&journal->body, numbers[i]);
    add_body(journal, ENTRY_LOSSES);
}

void journal_encode_message(struct buffer *entries, enum message_type type, const void *body,
                            size_t size)
{
    buffer_add_uleb(entries, ENTRY_MESSAGE);
    buffer_add_uleb(entries, 1 + size);
    buffer_add_int(entries, type, 1, false);
    buffer_add(entries, body, size);
}

static bool check_writes(const struct journal *journal, struct error *error)
{
    return !journal->failure || error_set(error, "%s: %s, so the recording ends here",
                                          journal->path, strerror(journal->failure));
}

bool journal_flush(struct journal *journal, struct error *error)
{
    if (!journal->is_flushed)
        compress_pending(journal, ZSTD_e_flush);
    journal->is_flushed = true;
    return check_writes(journal, error);
}

bool journal_close(struct journal *journal, struct error *error)
{
    compress_pending(journal, ZSTD_e_end);
    if (close(journal->fd) < 0 && !journal->failure)
        journal->failure = errno;

    bool ok = check_writes(journal, error);

    ZSTD_freeCCtx(journal->compressor);
    vec_deinit(&journal->pending);
    vec_deinit(&journal->body);
    free(journal->path);
    free(journal);
    return ok;
}

bool journal_recognize(const void *head, size_t size)
{
    return size >= sizeof magic && memcmp(head, magic, sizeof magic) == 0;
}

struct journal_reader {
    struct decoder *decoder;
    ZSTD_DCtx *decompressor;
    struct buffer entries; /* What is left of them. */
    uint64_t input_size, work;
    bool is_damaged;
    uint8_t block[BLOCK_SIZE];
};

static void take_lean_stack(struct cursor *in, struct codec_item *item)
{
    struct lean_stack *lean = &item->lean;
    uint64_t offset = 0;

    *lean = (struct lean_stack){.abi = (uint8_t)cursor_uleb(in), .words = item->words};
    lean->known = cursor_uleb(in);
    for (uint64_t left = lean->known; left; left &= left - 1)
        lean->registers[__builtin_ctzll(left)] = cursor_uleb(in);
    lean->size = (uint32_t)cursor_uleb(in);
    while (cursor_left(in) && lean->word_count < COUNT_OF(item->words)) {
        uint64_t step = cursor_uleb(in);

        if (step > UINT16_MAX - offset || (!step && lean->word_count))
            cursor_fail(in);
        offset += step;
        item->words[lean->word_count++] = (struct stack_word){(uint32_t)offset, cursor_uleb(in)};
    }
}

static void take_record(struct cursor *in, struct decoder *decoder)
{
    struct codec_item *item = &decoder->item;

    item->message = 0;
    item->size = cursor_uleb(in);
    item->bytes = cursor_take(in, item->size);
    if (in->failed || !decoder->has_facts || item->size < RECORD_HEADER_SIZE ||
        bytes_u16(item->bytes + 6, decoder->recording.big_endian) != item->size) {
        cursor_fail(in);
        return;
    }
    item->has_lean = cursor_left(in);
    if (item->has_lean)
        take_lean_stack(in, item);
}

static void take_message(struct cursor *in, struct codec_item *item)
{
    item->message = cursor_u8(in);
    item->size = cursor_left(in);
    item->bytes = in->at;
    if (!item->message)
        cursor_fail(in);
}

static void take_losses(struct cursor *in, struct recording *recording)
{
    uint64_t flags = cursor_uleb(in);
    struct losses *losses = &recording->losses;

    recording->has_stamps = flags & HAS_STAMPS;
    losses->at_least = flags & LOSSES_AT_LEAST;
    losses->cut = flags & LOSSES_CUT;
    losses->took_over = flags & TOOK_OVER;
    losses->has_earlier_file = flags & HAS_EARLIER_FILE;
    losses->has_later_file = flags & HAS_LATER_FILE;
    losses->kernel = cursor_uleb(in);
    losses->thinned = cursor_uleb(in);
    losses->agent = cursor_uleb(in);
    losses->link = cursor_uleb(in);
    losses->mapping_gaps = cursor_uleb(in);
}

static bool take_entry(struct journal_reader *reader, uint64_t kind, struct cursor body,
                       struct error *error)
{
    struct decoder *decoder = reader->decoder;

    reader->work += ENTRY_COST + cursor_left(&body);
    if (reader->work > EXPANSION_GRACE + reader->input_size * EXPANSION_MAX)
        return error_set(error, "%s: expands more than %d times, which no recording does",
                         decoder->name, EXPANSION_MAX);
    if (kind == ENTRY_RECORD)
        take_record(&body, decoder);
    else if (kind == ENTRY_MESSAGE)
        take_message(&body, &decoder->item);
    else if (kind == ENTRY_LOSSES)
        take_losses(&body, &decoder->recording);
    reader->is_damaged = body.failed;
    return body.failed || kind > ENTRY_MESSAGE || decoder_replay(decoder, &decoder->item, error);
}

static bool take_entries(struct journal_reader *reader, struct error *error)
{
    struct buffer *entries = &reader->entries;
    struct cursor in = cursor_over(entries->items, entries->count, false);

    while (!reader->is_damaged) {
        struct cursor next = in;
        uint64_t kind = cursor_uleb(&next);
        struct cursor body = cursor_slice(&next, cursor_uleb(&next));

        if (next.failed)
            break;
        if (!take_entry(reader, kind, body, error))
            return false;
        in = next;
    }
    entries->count = cursor_left(&in);
    if (cursor_offset(&in))
        memmove(entries->items, in.at, entries->count);
    reader->is_damaged |= entries->count > ENTRY_SIZE_MAX;
    return true;
}

static bool take_bytes(struct journal_reader *reader, const uint8_t *bytes, size_t size,
                       struct error *error)
{
    size_t skipped = reader->input_size < sizeof magic ? sizeof magic - reader->input_size : 0;
    ZSTD_inBuffer in = {bytes, size, skipped < size ? skipped : size};

    reader->input_size += size;
    for (bool is_full = true; !reader->is_damaged && (in.pos < in.size || is_full);) {
        ZSTD_outBuffer out = {buffer_extend(&reader->entries, BLOCK_SIZE), BLOCK_SIZE, 0};
        bool failed = ZSTD_isError(ZSTD_decompressStream(reader->decompressor, &out, &in));

        reader->entries.count -= BLOCK_SIZE - out.pos;
        is_full = out.pos == BLOCK_SIZE;
        if (!take_entries(reader, error))
            return false;
        reader->is_damaged |= failed;
    }
    return true;
}

bool journal_read(int fd, const void *head, size_t head_size, struct decoder *decoder,
                  struct error *error)
{
    struct journal_reader *reader = memory_alloc(1, sizeof *reader);
    struct losses *losses = &decoder->recording.losses;

    reader->decoder = decoder;
    reader->decompressor = memory_require(ZSTD_createDCtx());

    bool ok = !head_size || take_bytes(reader, head, head_size, error);

    for (ssize_t size = 1; ok && size && !reader->is_damaged;) {
        size = TEMP_FAILURE_RETRY(read(fd, reader->block, sizeof reader->block));
        ok = size < 0 ? error_set(error, "%s: %m", decoder->name)
                      : !size || take_bytes(reader, reader->block, (size_t)size, error);
    }
    if (reader->is_damaged)
        losses->at_least = losses->cut = true;
    ZSTD_freeDCtx(reader->decompressor);
    vec_deinit(&reader->entries);
    free(reader);
    return ok;
}
