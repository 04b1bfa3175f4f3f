#include "host/profile/stacks.h"

#include <inttypes.h>
#include <stdio.h>

const char *frame_name(const struct frame *frame, char spare[static 24])
{
    if (frame->symbol)
        return frame->symbol->name;
    snprintf(spare, 24, "0x%016" PRIx64, frame->address);
    return spare;
}

const char *frame_object_name(const struct frame *frame)
{
    return frame->object ? frame->object->name : "[unknown]";
}
