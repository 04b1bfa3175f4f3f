/* A copy of a sample with its stack, for the next file to begin with. A zeroed one is empty. */
#pragma once

#include "host/link/journal.h"
#include "host/perfdata/record.h"
#include "host/rotation/range_set.h"

struct carried_sample {
    struct buffer bytes;
    bool has_lean;
    struct lean_stack lean;
    VEC(struct stack_word) words;
};

/* `lean` may be NULL. */
void carried_sample_set(struct carried_sample *sample, const struct record *record,
                        const struct lean_stack *lean);
/* Other code has come to lie at these addresses, and must not give its names to the sample. The
 * stack then ends at an unknown caller; or is unknown as a whole, if it began there. */
void carried_sample_forget_code(struct carried_sample *sample, const struct recording *recording,
                                const range_set *replaced);
/* Marks it as carried over, so that it isn't counted a second time. */
void carried_sample_write(const struct carried_sample *sample, const struct recording *recording,
                          uint64_t time, uint64_t period, struct journal *journal);
void carried_sample_deinit(struct carried_sample *sample);
