/* What the other wrappers tell those of the allocator. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* The code at `pc` is about to unmap or move that range. */
__attribute__((visibility("hidden"))) void wrappers_note_unmap(uintptr_t start, size_t length,
                                                               uintptr_t pc, uintptr_t sp);
