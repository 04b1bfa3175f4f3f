/* The functions of JIT compilers that the next file needs: those of processes that still exist, or
 * whose code a child has, unless later ones have taken their place. A zeroed one is empty. */
#pragma once

#include "host/link/journal.h"
#include "shared/jit_function.h"

struct carried_jit {
    struct table processes; /* By pid. */
};

/* False if it has come before. */
bool carried_jit_take(struct carried_jit *jit, const struct jit_function *function);
/* `needed` has the pids to keep, and all others are forgotten. */
void carried_jit_write(struct carried_jit *jit, const struct table *needed, uint64_t now,
                       struct journal *journal);
void carried_jit_deinit(struct carried_jit *jit);
