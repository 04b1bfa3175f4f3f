/* Turns samples with stack copies or lean stacks into samples with call chains. */
#pragma once

#include "host/perfdata/record.h"

/* Ends the chain of a stack that stopped early. Other readers take it for a marker that changes
 * nothing. */
#define CHAIN_CUT_MARK ((uint64_t)PERF_CONTEXT_USER)

/* Whether the desk wrote a sample's chain. If the kernel did, an entry that equals CHAIN_CUT_MARK
 * is junk: it stores any word that a false frame pointer leads to. */
bool chain_is_rewritten(const struct record *sample);

/* Whether an event's samples carry registers or stacks that a chain can replace. */
bool chain_rewrite_applies(const struct event *event);
/* Changes such an event's attributes to those of the rewritten samples. */
void chain_rewrite_event(struct event *event);
/* Appends a sample of such an event, with `user` (leaf first) as the user's part of its chain. With
 * no `user` addresses, the recorded chain stays as it is. */
void chain_rewrite_sample(struct buffer *out, const struct recording *recording,
                          const struct record *record, const uint64_t *user, size_t user_count);
