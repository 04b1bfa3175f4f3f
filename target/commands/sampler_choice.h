/* --sampler: perf events where they can give what was asked for, and else ptrace. */
#pragma once

#include <stdbool.h>

/* What keeps perf events from serving, as a clause; or NULL. */
const char *sampler_perf_lack(bool needs_stacks, bool needs_switches);
/* Settles the session's sampler, and says so if that is ptrace unasked. Says why, and returns
 * false, if the one that was asked for can't serve. */
bool sampler_choose(void);
