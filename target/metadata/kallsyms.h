/* Reading /proc/kallsyms. */
#pragma once

#include "target/files.h"

#define KALLSYMS_PATH "/proc/kallsyms"

/* "c0100000 T _stext", or "bf000000 t probe\t[virtio]". The texts point into the line. */
struct kallsyms_line {
    uint64_t address;
    char type;
    const char *name;
    const char *module; /* "" in the kernel proper. */
};

/* What the desk relocates a vmlinux by. */
struct kernel_anchor {
    uint64_t address;
    char name[8];
};

/* Skips lines that stand for no place of their own, such as ARM's $a and $d. False at the end. */
bool kallsyms_next(struct reader *reader, struct kallsyms_line *line);
/* Among the sorted lines of the kernel proper: passes over some of those that can't name an
 * address, since a later function starts at or below it. Returns how many it looked at. */
unsigned kallsyms_skip_below(struct reader *reader, uint64_t address);
bool kallsyms_is_code(const struct kallsyms_line *line);
/* Returns NULL, or why there are no kernel names and how to get them; the anchor is then empty. */
const char *kallsyms_find_anchor(struct kernel_anchor *anchor);
