/* Adds to a finished perf.data what stock perf and hotspot need to see callers, and phost doesn't.
 *
 * They can't read lean stacks, so those are unwound here, and the result is stored as the user's
 * part of each sample's call chain. The lean stacks stay, and phost goes by those alone. Full stack
 * copies they unwind themselves, for which they get data_mappings.h. */
#pragma once

#include "host/symbols/resolver.h"

/* Replaces the file, unless it has no stacks. If that fails, as on a full disk, it says so and
 * leaves the file as it was. */
void stock_perf_prepare(const char *path, const struct resolver_options *symbols);
