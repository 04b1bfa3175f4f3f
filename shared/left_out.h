/* The options of perf's that we don't have, so that they are refused by name and with advice. */
#pragma once

#include "shared/options.h"

/* A table ends with a zeroed row. */
struct left_out {
    const char *names; /* Letters and long names, with spaces between. */
    const char *advice;
};

/* Both ends have these two commands. */
extern const struct left_out record_left_out[], stat_left_out[];

/* What to do in place of the option that a command line failed on; or NULL. `table` may be NULL. */
const char *left_out_advice(const struct left_out *table, const struct option_result *failed);
