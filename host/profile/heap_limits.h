/* What a heap's totals and verdicts leave out, in words, each with its reason and its fix. */
#pragma once

#include "host/base/buffer.h"
#include "host/profile/heap_summary.h"

/* One word, for JSON. */
const char *heap_limits_reason_name(enum heap_uncovered_reason reason);
/* Appends a line for each limit. An indented one gives a detail of the line before. */
void heap_limits_describe(const struct heap_summary *heap, struct buffer *lines);
bool heap_limits_include(const struct heap_summary *heap, enum heap_uncovered_reason reason);
/* How much more RSS grew than the heap, from the middle of the time until `live_time`. It is 0 if
 * that is little. */
uint64_t heap_limits_other_growth(const struct heap_summary *heap);
