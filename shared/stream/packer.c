#include "shared/stream/packer.h"

enum {
    WINDOW_BITS = 12,
    MEMORY_LEVEL = 6,
    LEVEL = 4,
    /* A shorter column doesn't pay for a Huffman table of its own. */
    OWN_BLOCK_BYTES = 96,
};

static void *take_memory(void *opaque, unsigned count, unsigned size)
{
    struct packer *packer = opaque;
    uint8_t *block = packer->deflate_memory + packer->deflate_used;

    packer->deflate_used += ((size_t)count * size + 15) & ~(size_t)15;
    return packer->deflate_used <= sizeof packer->deflate_memory ? block : NULL;
}

static void keep_memory(void *opaque, void *block)
{
    (void)opaque;
    (void)block;
}

static void compress_part(struct packer *packer, uint8_t *bytes, size_t size, int flush)
{
    z_stream *deflater = &packer->deflater;
    uint8_t out[512];

    deflater->next_in = bytes;
    deflater->avail_in = (unsigned)size;
    do {
        deflater->next_out = out;
        deflater->avail_out = sizeof out;
        deflate(deflater, flush);
        packer->emit(out, sizeof out - deflater->avail_out);
    } while (!deflater->avail_out);
}

static size_t column_size(const struct column_buffer *buffer)
{
    return (size_t)(buffer->at - buffer->start);
}

static void put_chunk(struct packer *packer, bool batch_goes_on)
{
    struct column_buffer *buffers = packer->codec.columns.buffers;
    uint8_t head[1 + COLUMNS * 3] = {batch_goes_on};
    uint8_t *end = head + 1;

    for (unsigned i = 0; i < COLUMNS; i++)
        end = varint_put(end, column_size(&buffers[i]));
    compress_part(packer, head, (size_t)(end - head), Z_NO_FLUSH);
    for (unsigned i = 0; i < COLUMNS; i++) {
        size_t size = column_size(&buffers[i]);
        int flush = size >= OWN_BLOCK_BYTES ? Z_BLOCK : Z_NO_FLUSH;

        if (i == COLUMNS - 1 && !batch_goes_on)
            flush = Z_SYNC_FLUSH;
        compress_part(packer, buffers[i].start, size, flush);
        buffers[i].at = buffers[i].start;
    }
    packer->spilled = batch_goes_on;
}

static void spill(struct columns *columns)
{
    put_chunk((struct packer *)columns, true);
}

bool packer_init(struct packer *packer, void (*emit)(const uint8_t *bytes, size_t size))
{
    /* Touched now, so that the agent's memory doesn't grow later. */
    uint8_t *start = memset(packer->buffers, 1, sizeof packer->buffers);

    memset(packer->deflate_memory, 1, sizeof packer->deflate_memory);
    for (unsigned i = 0; i < COLUMNS; i++) {
        uint8_t *end = start + (i == COLUMN_DATA ? PACKER_DATA_BYTES : PACKER_COLUMN_BYTES);

        packer->codec.columns.buffers[i] = (struct column_buffer){start, start, end};
        start = end;
    }
    packer->codec.columns.spill = spill;
    packer->emit = emit;
    packer->deflater.zalloc = take_memory;
    packer->deflater.zfree = keep_memory;
    packer->deflater.opaque = packer;
    return deflateInit2(&packer->deflater, LEVEL, Z_DEFLATED, -WINDOW_BITS, MEMORY_LEVEL,
                        Z_FILTERED) == Z_OK;
}

void packer_restart(struct packer *packer)
{
    const uint8_t version = STREAM_VERSION;

    for (unsigned i = 0; i < COLUMNS; i++)
        packer->codec.columns.buffers[i].at = packer->codec.columns.buffers[i].start;
    packer->spilled = false;
    codec_reset(&packer->codec);
    deflateReset(&packer->deflater);
    packer->emit(&version, 1);
}

bool packer_is_empty(const struct packer *packer)
{
    return !packer->spilled && !column_size(&packer->codec.columns.buffers[COLUMN_HEAD]);
}

bool packer_is_full(const struct packer *packer)
{
    const struct column_buffer *buffers = packer->codec.columns.buffers;

    for (unsigned i = 0; i < COLUMNS; i++)
        if (buffers[i].end - buffers[i].at < PACKER_COLUMN_BYTES / 8)
            return true;
    return packer->spilled;
}

void packer_flush(struct packer *packer)
{
    columns_align(&packer->codec.columns);
    put_chunk(packer, false);
}
