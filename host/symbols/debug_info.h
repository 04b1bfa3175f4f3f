/* DWARF lines and inlined calls, through libdw. A build with NO_LIBDW has none of this. */
#pragma once

#include "host/symbols/object.h"

enum { INLINE_DEPTH_MAX = 128 };

/* The texts are libdw's: untrusted, and valid until the debug information is closed. */
struct debug_position {
    const char
        *inlined; /* The function's name, mangled if it has such a one; NULL if it is real. */
    const char *file, *folder; /* Either may be NULL. */
    unsigned line;
};

struct debug_info;

/* `shared` is the file that dwz moved common parts to, or NULL. */
struct debug_info *debug_info_open(const struct image *image, const struct image *shared,
                                   struct error *error);
void debug_info_close(struct debug_info *info);
/* Outermost first. Returns how many. `symbol` is the one that holds the address, or NULL. */
size_t debug_info_find(struct debug_info *info, uint64_t address, const struct symbol *symbol,
                       struct debug_position positions[INLINE_DEPTH_MAX]);
