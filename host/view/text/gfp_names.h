/* The sets of allocation flags that a recording has, under the kernel's names and perf's short
 * ones.
 */
#pragma once

#include "host/perfdata/kmem_records.h"

struct gfp_name {
    uint32_t flags;
    char *full, *brief; /* "GFP_KERNEL|__GFP_ZERO" and "K|Z". */
};

/* A zeroed one is empty. */
struct gfp_names {
    VEC(struct gfp_name *) list;
    struct table index;
    size_t widest; /* Of the brief ones. */
    struct arena arena;
};

/* Of an allocation of pages with those flags. */
void gfp_names_note(struct gfp_names *names, struct kmem_reader *reader,
                    const struct record *sample, uint32_t flags);
const char *gfp_names_brief(const struct gfp_names *names, uint32_t flags);
/* Appends the key to the brief names. */
void gfp_names_print(struct buffer *out, struct gfp_names *names);
void gfp_names_deinit(struct gfp_names *names);
