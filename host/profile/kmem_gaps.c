#include "host/profile/kmem_gaps.h"

#include <inttypes.h>

enum { SECOND_NS = 1000000000 };

static void add_time(struct buffer *out, uint64_t time)
{
    buffer_printf(out, "%" PRIu64 ".%09" PRIu64, time / SECOND_NS, time % SECOND_NS);
}

void kmem_gaps_describe(const struct kmem_gaps *gaps, struct buffer *lines)
{
    if (gaps->is_sampled) {
        buffer_add_text(lines, "Only some allocations and frees were recorded, so no block counts "
                               "as live; record with --kmem\n");
        return;
    }
    if (gaps->count) {
        buffer_printf(lines, "Frees may have been lost %" PRIu64 " time%s, last at ", gaps->count,
                      gaps->count == 1 ? "" : "s");
        add_time(lines, gaps->last_time);
        buffer_add_text(lines, ", so older blocks count as unconfirmed, not as live");
        if (gaps->whole_to) {
            buffer_add_text(lines, "; nothing was lost in --time ");
            add_time(lines, gaps->whole_from);
            buffer_add_text(lines, ",");
            add_time(lines, gaps->whole_to);
        }
        buffer_add_text(lines, "\n");
    }
    if (gaps->untraced_sites)
        buffer_printf(lines,
                      "The blocks of %" PRIu64 " call site%s count as unconfirmed, not as live: "
                      "some were freed with no record, as the kernel does in bulk\n",
                      gaps->untraced_sites, gaps->untraced_sites == 1 ? "" : "s");
}
