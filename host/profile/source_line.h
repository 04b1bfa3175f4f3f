/* The source line that a frame stands for. */
#pragma once

#include "host/profile/stacks.h"

struct source_line {
    const char *path, *name; /* NULL if unknown. The name is the path's last part. */
    unsigned line;
};

/* The line within the frame's own function, or that of the innermost call inlined there. */
struct source_line frame_source_line(const struct frame *frame, bool innermost);
