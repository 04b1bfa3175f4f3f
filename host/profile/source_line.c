#include "host/profile/source_line.h"

#include <string.h>

struct source_line frame_source_line(const struct frame *frame, bool innermost)
{
    const struct source_position *places;
    size_t count =
        frame->object
            ? object_source_positions(frame->object, frame->address - frame->is_return, &places)
            : 0;
    const struct symbol *inlined = frame->symbol && frame->symbol->inlined ? frame->symbol : NULL;
    size_t i = 0;

    while (!innermost && i + 1 < count && places[i].inlined != inlined)
        i++;
    if (!count || !places[i].file)
        return (struct source_line){0};

    const char *slash = strrchr(places[i].file, '/');

    return (struct source_line){places[i].file, slash ? slash + 1 : places[i].file, places[i].line};
}
