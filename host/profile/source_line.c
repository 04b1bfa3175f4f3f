#include "host/profile/source_line.h"

#include <string.h>

struct source_line frame_source_line(const struct frame *frame, bool innermost)
{
    const struct source_position *positions;
    size_t count =
        frame->object
            ? object_source_positions(frame->object, frame->address - frame->is_return, &positions)
            : 0;
    const struct symbol *inlined = frame->symbol && frame->symbol->inlined ? frame->symbol : NULL;
    size_t i = 0;

    while (!innermost && i + 1 < count && positions[i].inlined != inlined)
        i++;
    if (!count || !positions[i].file)
        return (struct source_line){0};

    const char *slash = strrchr(positions[i].file, '/');

    return (struct source_line){positions[i].file, slash ? slash + 1 : positions[i].file,
                                positions[i].line};
}
