/* The codec's work on messages. They are bytes for deflate, but for the start and the size of a
 * kernel symbol. Those come by the hundred and in order, and deflate can't subtract. */
#include "shared/stream/codec_parts.h"

enum { MESSAGE_MAX = 1 << 20, ALIGNMENT_BITS = 4 };

/* The two numbers that a MESSAGE_KERNEL_SYMBOL opens with. */
struct symbol_extent {
    uint64_t start, size;
};

static void code_extent(struct codec *codec, struct symbol_extent *extent)
{
    struct codec_history *history = &codec->history;
    struct codec_models *models = &history->models;
    struct coder *coder = &codec->coder;
    uint64_t gap = extent->start - history->symbol_end;
    bool is_aligned = code_flag(coder, &models->is_symbol_aligned,
                                (gap | extent->size) % (1 << ALIGNMENT_BITS) == 0);
    unsigned shift = is_aligned ? ALIGNMENT_BITS : 0;

    extent->start =
        history->symbol_end +
        (code_signed(coder, &models->symbol_gaps, (uint64_t)((int64_t)gap >> shift)) << shift);
    extent->size = code_number(coder, &models->symbol_sizes, extent->size >> shift) << shift;
    history->symbol_end = extent->start + extent->size;
}

void codec_put_message(struct codec *codec, enum message_type type, const void *fields,
                       size_t fields_size, const void *tail, size_t tail_size)
{
    struct coder *coder = &codec->coder;
    struct cursor in = cursor_over(fields, fields_size, false);

    if (type == MESSAGE_KERNEL_SYMBOL) {
        struct symbol_extent extent = {.start = cursor_uleb(&in)};

        extent.size = cursor_uleb(&in);
        code_item_symbol(codec, ITEM_KERNEL_SYMBOL);
        code_extent(codec, &extent);
    } else {
        code_item_symbol(codec, ITEM_MESSAGE);
        code_data_number(coder, type);
    }
    code_number(coder, &codec->history.models.message_sizes, cursor_left(&in) + tail_size);
    code_data(coder, in.at, cursor_left(&in));
    code_data(coder, tail, tail_size);
}

static bool get_bytes(struct codec *codec, struct codec_item *item, size_t limit)
{
    uint64_t size = code_number(&codec->coder, &codec->history.models.message_sizes, 0);

    item->size = (size_t)size;
    item->bytes = size <= limit ? code_data(&codec->coder, NULL, item->size) : NULL;
    return item->bytes;
}

bool codec_get_message(struct codec *codec, struct codec_item *item)
{
    item->message = (uint8_t)code_data_number(&codec->coder, 0);
    return item->message && get_bytes(codec, item, MESSAGE_MAX);
}

bool codec_get_kernel_symbol(struct codec *codec, struct codec_item *item)
{
    struct symbol_extent extent = {0};

    code_extent(codec, &extent);
    if (!get_bytes(codec, item, sizeof item->record - 2 * VARINT_MAX))
        return false;

    uint8_t *end = varint_put(varint_put(item->record, extent.start), extent.size);

    end = mempcpy(end, item->bytes, item->size);
    item->message = MESSAGE_KERNEL_SYMBOL;
    item->bytes = item->record;
    item->size = (size_t)(end - item->record);
    return true;
}
