/* The names by which functions are matched across builds. Suffixes that a rebuild may change are
 * removed. Where either build has several functions of that name, something is added that tells
 * them apart: C++ parameters, the source file of a static function, or the object. */
#pragma once

#include "host/view/common/paths.h"

/* A zeroed one is empty. */
struct diff_names {
    struct table symbols;      /* By address of the symbol. */
    struct table groups;       /* By name. */
    struct table fingerprints; /* By address of the object. */
    struct arena arena;
};

/* Takes in the functions of a profile's stacks. `side` tells the profiles apart. */
void diff_names_add(struct diff_names *names, const struct profile *profile, unsigned side);
void diff_names_deinit(struct diff_names *names);

/* A function_namer for the frames of the profiles, once they have all been added. */
const void *diff_names_lookup(void *names, const struct frame *frame, struct buffer *name);
