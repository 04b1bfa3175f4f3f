#include "host/profile/call_gaps.h"

#include <inttypes.h>

enum { SECOND_NS = 1000000000 };

static void add_count(struct buffer *lines, const struct call_gaps *gaps, uint64_t count,
                      const char *reason)
{
    if (count)
        buffer_printf(lines, "Left out of %s: %" PRIu64 " call%s %s", gaps->event, count,
                      count == 1 ? "" : "s", reason);
}

static void add_unfinished(struct buffer *lines, const struct call_gaps *gaps,
                           const struct unfinished_calls *calls, const char *reason)
{
    add_count(lines, gaps, calls->count, reason);
    if (calls->count)
        buffer_printf(lines,
                      "; the oldest began %.6f s or more before that, at %" PRIu64 ".%06" PRIu64
                      " in thread %d\n",
                      (double)calls->length / SECOND_NS, calls->start / SECOND_NS,
                      calls->start % SECOND_NS / 1000, calls->tid);
}

void call_gaps_describe(const struct call_gaps *first, struct buffer *lines)
{
    for (const struct call_gaps *gaps = first; gaps; gaps = gaps->next) {
        add_unfinished(lines, gaps, &gaps->at_recording_end,
                       "that had not returned when the recording ended");
        add_unfinished(lines, gaps, &gaps->at_thread_end,
                       "that had not returned when the thread ended");
        add_count(lines, gaps, gaps->abandoned,
                  gaps->by_return_probe
                      ? "with no return, as after longjmp() or within 64 other return probes\n"
                      : "with no return, as after an exception or longjmp()\n");
        add_count(lines, gaps, gaps->cut,
                  "during which records were lost; record with larger rings (-m) or over a "
                  "faster link\n");
        add_count(
            lines, gaps, gaps->unbegun,
            "with no start, as it was before the recording or a fork, filtered out or lost\n");
        if (gaps->tail_calls)
            buffer_printf(lines,
                          "In %s, %" PRIu64 " call%s ended in a tail call, whose time isn't "
                          "included; probe the callee too, or build with "
                          "-fno-optimize-sibling-calls\n",
                          gaps->event, gaps->tail_calls, gaps->tail_calls == 1 ? "" : "s");
    }
}
