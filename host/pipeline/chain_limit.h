/* Tells which of the kernel's chains it cut at its limit. A sample doesn't say so.
 *
 * Our agent records the limit in the event's attributes. Stock perf does only if it was given one,
 * and otherwise the limit is kernel.perf_event_max_stack, which the chains themselves must show. */
#pragma once

#include "host/unwind/unwind.h"

/* Zeroed, it has seen no chain. */
struct chain_limit {
    size_t longest;
    bool longest_was_cut;
};

/* `addresses` counts the sample's chain without its markers, and `user` is the user's part. */
bool chain_limit_reached(struct chain_limit *limit, const struct recording *recording,
                         const struct record *sample, size_t addresses, struct unwinder *unwinder,
                         const struct address_space *space, const struct unwound_stack *user);

/* False for nearly all chains, and then chain_limit_reached() is too. */
static inline bool chain_limit_is_near(const struct chain_limit *limit, const struct record *sample,
                                       size_t addresses)
{
    size_t recorded = sample->event->attr.sample_max_stack;

    return addresses >= (recorded ? recorded : limit->longest);
}
