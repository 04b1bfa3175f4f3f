#include "host/view/text/script_frame.h"

#include "host/profile/call_tree.h"
#include "host/view/common/format.h"
#include "host/view/text/script_fields.h"

/* For a line's numbers and punctuation. */
enum { ROOM_BESIDE_NAMES = 128, CACHE_LINE_SIZE = 64 };

#define PUT_LITERAL(at, text) format_put_bytes(at, text, sizeof(text) - 1)

void script_frame_init(struct script_frame *printed, const struct frame *frame, unsigned fields,
                       bool has_inlines)
{
    *printed = (struct script_frame){.symbol = frame->symbol,
                                     .object = frame->object,
                                     .address = frame->address,
                                     .offset = frame->offset,
                                     .fields = fields,
                                     .is_incomplete = frame == &call_frame_incomplete};
    /* An inlined function has no start address, so the offset is from the function that contains
     * it. Without inlined calls, this thread is spared the cache miss on the symbol. */
    if (has_inlines && frame->symbol && frame->symbol->inlined && (fields & FIELD_SYM) &&
        (fields & FIELD_SYMOFF)) {
        const struct symbol *host = object_symbol(frame->object, frame->address - frame->is_return);

        printed->address = host ? frame->address - host->start : 0;
    }
}

static char *put_offset(char *at, uint64_t offset)
{
    return format_put_hex(PUT_LITERAL(at, "+0x"), offset);
}

static char *put_padded_hex(char *at, uint64_t value)
{
    memset(at, ' ', FORMAT_HEX_ROOM);
    return format_put_hex(at + FORMAT_HEX_ROOM - format_hex_length(value), value);
}

void script_frame_print(struct buffer *out, const struct script_frame *printed)
{
    const struct symbol *symbol = printed->symbol;
    const char *name = printed->is_incomplete ? CALL_INCOMPLETE_NAME
                       : symbol               ? symbol->name
                                              : "[unknown]";
    const char *path = printed->object ? printed->object->path : "[unknown]";
    size_t name_length = strlen(name), path_length = strlen(path);
    unsigned fields = printed->fields;
    char *at = buffer_extend(out, name_length + path_length + ROOM_BESIDE_NAMES);

    if (printed->is_chain_line)
        at = put_padded_hex(PUT_LITERAL(at, "\t"), printed->offset);
    if (fields & FIELD_SYM)
        at = format_put_bytes(PUT_LITERAL(at, " "), name, name_length);
    /* A function without a name is called by an offset already. */
    if ((fields & FIELD_SYM) && (fields & FIELD_SYMOFF) && symbol && !symbol->unnamed)
        at = put_offset(at, printed->address - symbol->start);
    if (symbol && symbol->inlined) {
        at = PUT_LITERAL(at, " (inlined)");
    } else if (fields & (FIELD_DSO | FIELD_DSOFF)) {
        at = format_put_bytes(PUT_LITERAL(at, " ("), path, path_length);
        if ((fields & FIELD_DSOFF) && printed->object)
            at = put_offset(at, printed->offset);
        at = PUT_LITERAL(at, ")");
    }
    if (printed->is_chain_line)
        at = PUT_LITERAL(at, "\n");
    out->count = (size_t)(at - out->items);
}

static void fill(const void *context, struct buffer *out, const void *hole)
{
    (void)context;
    script_frame_print(out, hole);
}

/* A symbol's name was allocated right after it. */
static void prefetch(const void *hole)
{
    const struct symbol *symbol = ((const struct script_frame *)hole)->symbol;

    if (symbol) {
        __builtin_prefetch(&symbol->name);
        __builtin_prefetch((const char *)&symbol->name + CACHE_LINE_SIZE);
    }
}

const struct hole_type script_frame_hole = {fill, sizeof(struct script_frame), prefetch};
