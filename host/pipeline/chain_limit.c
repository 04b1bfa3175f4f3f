#include "host/pipeline/chain_limit.h"

#include "host/base/release.h"

enum {
    DEFAULT_LIMIT = 127,
    LIMIT_BEFORE_3_5 = 255,
    /* A walk through code without frame pointers may repeat an address a few times by chance. */
    REPEATING_LENGTH_MIN = 8,
};

/* Before Linux 4.7 the limit was fixed, and the markers counted towards it. */
static bool is_at_default_limit(const struct recording *recording, const struct record *sample,
                                size_t addresses)
{
    size_t entries = sample->sample.chain_length;

    if (entries < DEFAULT_LIMIT)
        return false;
    if (!release_is_before(recording->os_release, 4, 7))
        return addresses == DEFAULT_LIMIT;
    return entries == DEFAULT_LIMIT || entries == LIMIT_BEFORE_3_5;
}

/* Then the kernel has walked on from that address, further down in the same chain. */
static bool ends_in_recursion(const struct unwound_stack *user)
{
    if (user->count < REPEATING_LENGTH_MIN)
        return false;
    for (size_t i = user->count - 2; i > 0; i--)
        if (user->frames[i].ip == user->frames[user->count - 1].ip)
            return true;
    return false;
}

bool chain_limit_reached(struct chain_limit *limit, const struct recording *recording,
                         const struct record *sample, size_t addresses, struct unwinder *unwinder,
                         const struct address_space *space, const struct unwound_stack *user)
{
    size_t recorded = sample->event->attr.sample_max_stack;

    if (!chain_limit_is_near(limit, sample, addresses))
        return false;

    enum callchain_end link =
        user->count > 1 ? unwind_callchain_end(unwinder, space, user->frames[user->count - 1].ip)
                        : CALLCHAIN_UNKNOWN;

    if (recorded)
        return addresses == recorded && link != CALLCHAIN_AT_ROOT;
    if (addresses > limit->longest)
        *limit = (struct chain_limit){.longest = addresses};
    if (link == CALLCHAIN_AT_ROOT)
        return false;
    limit->longest_was_cut = limit->longest_was_cut || link == CALLCHAIN_CONTINUES ||
                             is_at_default_limit(recording, sample, addresses) ||
                             ends_in_recursion(user);
    return limit->longest_was_cut;
}
