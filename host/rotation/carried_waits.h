/* Under --off-cpu a wait may span many files. Each file ends the waits that are open at its last
 * record, and the next takes them up at that same time, with the sample that has their stack.
 * A zeroed one is empty. */
#pragma once

#include "host/link/journal.h"
#include "host/perfdata/record.h"

struct carried_waits {
    const struct event *switches; /* NULL without --off-cpu. */
    struct table threads;         /* By tid. */
    uint64_t now;                 /* Of the last sample or switch. */
};

void carried_waits_init(struct carried_waits *waits, const struct recording *recording);
/* `lean` is a sample's stack, or NULL. */
void carried_waits_take(struct carried_waits *waits, const struct record *record,
                        const struct lean_stack *lean);
void carried_waits_write(const struct carried_waits *waits, const struct recording *recording,
                         struct journal *journal);
void carried_waits_deinit(struct carried_waits *waits);
