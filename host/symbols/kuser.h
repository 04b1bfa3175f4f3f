/* ARM's kuser helpers: routines for atomics and thread pointers that the kernel puts at fixed
 * addresses in every 32-bit process. No file holds them, and no mapping record announces them. */
#pragma once

#include "host/symbols/resolver.h"

#define KUSER_PAGE UINT64_C(0xffff0000)
#define KUSER_CMPXCHG64 UINT64_C(0xffff0f60)
#define KUSER_MEMORY_BARRIER UINT64_C(0xffff0fa0)
#define KUSER_END UINT64_C(0xffff0ffc)

static inline bool kuser_holds(enum cpu_kind cpu, uint64_t ip)
{
    return ip >= KUSER_CMPXCHG64 && ip < KUSER_END && (cpu == CPU_ARM || cpu == CPU_AARCH64);
}

/* "[vectors]", with the helpers' names at their offsets from KUSER_PAGE. Call it once. */
struct object *kuser_object(struct resolver *resolver);
