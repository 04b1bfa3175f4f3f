/* Tables that are large, and mostly stay empty. Their pages take memory only once they are written
 * to, so a table's size is a limit, and its cost is what a recording uses of it. */
#pragma once

#include <stddef.h>

/* Marks such a static variable. The agent is linked in order of alignment, so this sets it apart
 * from the small ones, which then share a few pages. It suits any type. */
#define SPARSE _Alignas(64)

/* memset() to zero, but for the pages that are zero already. */
void sparse_clear(void *table, size_t size);
