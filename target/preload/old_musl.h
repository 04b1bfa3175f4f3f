/* musl 1.1.20 to 1.2.0, as in OpenWrt up to 21.02, refuse every aligned allocation once another
 * library defines malloc(). The workload must not notice us, so we make those blocks for them. */
#pragma once

#include <stddef.h>

#pragma GCC visibility push(hidden)

/* Only musl's dynamic linker, which is also its C library, defines this. */
#define MUSL_SYMBOL "__dls3"

struct musl_allocator {
    void *(*allocate)(size_t size);
    /* Not memalign(), which may come back to our aligned_alloc(). */
    void *(*allocate_aligned)(size_t alignment, size_t size);
    void (*release)(void *block);
};

/* For an aligned allocation that musl has failed with ENOMEM. Returns a block that its free() and
 * realloc() accept; or NULL, if this musl failed for want of memory. */
void *old_musl_allocate_aligned(const struct musl_allocator *musl, size_t alignment, size_t size);

#pragma GCC visibility pop
