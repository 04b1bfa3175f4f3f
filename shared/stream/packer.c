#include "shared/stream/packer.h"

#include "shared/stream/codec_parts.h"

/* A batch is full with this many bytes of flags and bits, or of data before deflate. Its
 * items are limited too, since damage costs at least a batch however few bytes they take. */
enum { BATCH_CODED_BYTES = 4096, BATCH_DATA_BYTES = 14336, BATCH_ITEMS = 2048 };

static void emit_piece(const struct packer *packer, unsigned kind, const uint8_t *bytes,
                       size_t size)
{
    uint8_t head[VARINT_MAX];

    if (!size && kind != PIECE_LAST)
        return;
    packer->emit(head, (size_t)(varint_put(head, size << PIECE_KIND_BITS | kind) - head));
    packer->emit(bytes, size);
}

static void emit_data(void *packer, const uint8_t *bytes, size_t size)
{
    emit_piece(packer, PART_DATA, bytes, size);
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
    else
        deflater_put(&packer->deflater, buffer->start, size);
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

void packer_init(struct packer *packer, struct board_code *board,
                 void (*emit)(const uint8_t *bytes, size_t size))
{
    packer->codec.board = board;
    packer->codec.coder.spill = spill;
    packer->emit = emit;
    packer->deflater.write = emit_data;
    packer->deflater.context = packer;
    begin_batch(packer);
}

void packer_restart(struct packer *packer)
{
    const uint8_t version = STREAM_VERSION;

    begin_batch(packer);
    codec_reset(&packer->codec);
    deflater_restart(&packer->deflater);
    packer->emit(&version, 1);
}

bool packer_is_empty(const struct packer *packer)
{
    return !packer->codec.item_count;
}

size_t packer_coded_size(const struct packer *packer)
{
    return part_size(packer, PART_FLAGS) + part_size(packer, PART_BITS);
}

bool packer_is_full(const struct packer *packer)
{
    return packer_coded_size(packer) >= BATCH_CODED_BYTES ||
           packer->codec.item_count >= BATCH_ITEMS ||
           part_size(packer, PART_DATA) >= BATCH_DATA_BYTES;
}

void packer_flush(struct packer *packer)
{
    struct codec *codec = &packer->codec;

    code_item_symbol(codec, ITEM_END_OF_BATCH);
    /* Padding: see ITEMS_FOR_A_BYTE. */
    while (packer_coded_size(packer) <
           codec->item_count / ITEMS_FOR_A_BYTE + codec->copied_bytes / COPIED_BYTES_FOR_A_BYTE)
        code_bits(&codec->coder, 8, 0);
    coder_end(&codec->coder);
    empty_buffer(packer, PART_DATA, true);
    if (packer->spilled[PART_DATA])
        deflater_flush(&packer->deflater);
    empty_buffer(packer, PART_BITS, true);
    empty_buffer(packer, PART_FLAGS, true);
    begin_batch(packer);
}
