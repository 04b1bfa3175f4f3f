#include "host/profile/sample.h"

#include "host/perfdata/chain_rewrite.h"

void sample_user_chain(const struct resolved_sample *sample, chain_list *chain)
{
    const struct unwound_stack *user = sample->user;

    chain->count = 0;
    /* perf names a caller by its address as it stands, so that must lie within the call: after one
     * that never returns, the next function may begin. Junk of 0 stays, as -1 is a marker. */
    for (size_t i = 0; user && i < user->count; i++)
        vec_push(chain, user->frames[i].ip ? user->frames[i].ip - user->frames[i].is_return : 0);
    if (user && user->end != STACK_WHOLE && user->end != STACK_NOT_UNWOUND)
        vec_push(chain, CHAIN_CUT_MARK);
}
