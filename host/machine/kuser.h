/* The mapping of a CPU's kuser helpers, which no record announces for a new process. */
#pragma once

#include "host/machine/machine.h"

/* `kuser` is NULL for a CPU that has none. */
static inline bool kuser_holds(const struct kuser_helpers *kuser, uint64_t ip)
{
    return kuser && ip >= kuser->start && ip < kuser->end;
}

/* Its object has the helpers' names. Call it once for a resolver. */
struct mapping kuser_mapping(const struct kuser_helpers *kuser, struct resolver *resolver);
