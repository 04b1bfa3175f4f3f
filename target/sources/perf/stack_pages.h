/* The kernel ends a stack copy at the first page that isn't in memory, as in the unused part of a
 * large array, and so cuts off every caller above it. musl's printf has such an array. */
#pragma once

#include "shared/stream/sample_parts.h"

/* Reads a little past the end of a short copy. The kernel then maps its shared page of zeros
 * there, which takes no memory, and the thread's later copies get past. */
void stack_pages_fill(const struct sample_layout *layout, const struct sample_parts *parts);
