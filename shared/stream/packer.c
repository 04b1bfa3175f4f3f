#include "shared/stream/packer.h"

#include "shared/stream/codec_parts.h"

/* For deflateInit2(). The first two decide its memory, which must fit PACKER_DEFLATE_MEMORY. */
enum { WINDOW_BITS = 12, MEMORY_LEVEL = 5, LEVEL = 4 };
/* A batch is full with this many bytes of flags and bits, or of data before deflate. */
enum { BATCH_CODED_BYTES = 4096, BATCH_DATA_BYTES = 14336, BATCH_ITEMS = 4096 };

/* zlib allocates only at the start, so it gets slices of a fixed buffer that are never freed. */
static void *deflate_alloc(void *opaque, unsigned count, unsigned size)
{
    struct packer *packer = opaque;
    uint8_t *block = packer->deflate_memory + packer->deflate_used;

    packer->deflate_used += ((size_t)count * size + 15) & ~(size_t)15;
    return packer->deflate_used <= sizeof packer->deflate_memory ? block : NULL;
}

static void deflate_free(void *opaque, void *block)
{
    (void)opaque;
    (void)block;
}

static void emit_piece(const struct packer *packer, unsigned kind, const uint8_t *bytes,
                       size_t size)
{
    uint8_t head[VARINT_MAX];

    if (!size && kind != PIECE_LAST)
        return;
    packer->emit(head, (size_t)(varint_put(head, size << PIECE_KIND_BITS | kind) - head));
    packer->emit(bytes, size);
}

static void compress_data(struct packer *packer, size_t size, int flush)
{
    z_stream *deflater = &packer->deflater;
    uint8_t out[PACKER_BUFFER_BYTES];

    deflater->next_in = packer->buffers[PART_DATA];
    deflater->avail_in = (unsigned)size;
    do {
        deflater->next_out = out;
        deflater->avail_out = sizeof out;
        deflate(deflater, flush);
        emit_piece(packer, PART_DATA, out, sizeof out - deflater->avail_out);
    } while (!deflater->avail_out);
}

static size_t part_size(const struct packer *packer, enum coder_part part)
{
    return packer->spilled[part] +
           (size_t)(packer->codec.coder.buffers[part].at - packer->buffers[part]);
}

static void empty_buffer(struct packer *packer, enum coder_part part, bool ends_batch)
{
    struct coder_buffer *buffer = &packer->codec.coder.buffers[part];
    size_t size = (size_t)(buffer->at - buffer->start);

    packer->spilled[part] += size;
    buffer->at = buffer->start;
    if (part != PART_DATA)
        emit_piece(packer, part == PART_FLAGS && ends_batch ? PIECE_LAST : part, buffer->start,
                   size);
    else if (packer->spilled[part])
        compress_data(packer, size, ends_batch ? Z_PARTIAL_FLUSH : Z_NO_FLUSH);
}

static void spill(struct coder *coder, enum coder_part part)
{
    empty_buffer((struct packer *)coder, part, false);
}

static void begin_batch(struct packer *packer)
{
    struct codec *codec = &packer->codec;

    for (unsigned part = 0; part < CODER_PARTS; part++) {
        uint8_t *start = packer->buffers[part];

        codec->coder.buffers[part] =
            (struct coder_buffer){start, start, start + PACKER_BUFFER_BYTES};
        packer->spilled[part] = 0;
    }
    codec->item_count = codec->copied_bytes = 0;
    codec->wants_rules = false;
    coder_begin(&codec->coder);
}

bool packer_init(struct packer *packer, struct board_code *board,
                 void (*emit)(const uint8_t *bytes, size_t size))
{
    /* Touched now, so that the agent's memory doesn't grow later. */
    memset(packer->deflate_memory, 1, sizeof packer->deflate_memory);
    packer->codec.board = board;
    packer->codec.coder.spill = spill;
    packer->emit = emit;
    packer->deflater.zalloc = deflate_alloc;
    packer->deflater.zfree = deflate_free;
    packer->deflater.opaque = packer;
    begin_batch(packer);
    return deflateInit2(&packer->deflater, LEVEL, Z_DEFLATED, -WINDOW_BITS, MEMORY_LEVEL,
                        Z_DEFAULT_STRATEGY) == Z_OK;
}

void packer_restart(struct packer *packer)
{
    const uint8_t version = STREAM_VERSION;

    begin_batch(packer);
    codec_reset(&packer->codec);
    deflateReset(&packer->deflater);
    packer->emit(&version, 1);
}

bool packer_is_empty(const struct packer *packer)
{
    return !packer->codec.item_count;
}

static size_t coded_size(const struct packer *packer)
{
    return part_size(packer, PART_FLAGS) + part_size(packer, PART_BITS);
}

bool packer_is_full(const struct packer *packer)
{
    return coded_size(packer) >= BATCH_CODED_BYTES || packer->codec.item_count >= BATCH_ITEMS ||
           part_size(packer, PART_DATA) >= BATCH_DATA_BYTES;
}

void packer_flush(struct packer *packer)
{
    struct codec *codec = &packer->codec;

    code_item_symbol(codec, ITEM_END_OF_BATCH);
    /* Padding: see ITEMS_FOR_A_BYTE. */
    while (coded_size(packer) <
           codec->item_count / ITEMS_FOR_A_BYTE + codec->copied_bytes / COPIED_BYTES_FOR_A_BYTE)
        code_bits(&codec->coder, 8, 0);
    coder_end(&codec->coder);
    empty_buffer(packer, PART_DATA, true);
    empty_buffer(packer, PART_BITS, true);
    empty_buffer(packer, PART_FLAGS, true);
    begin_batch(packer);
}
