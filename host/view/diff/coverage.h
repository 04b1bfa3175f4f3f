/* Whether a recording covers all of a command, from its exec to its exit. Only then does its total
 * time measure the program, and not how long somebody recorded. */
#pragma once

#include "host/profile/profile.h"

/* A zeroed one has seen no record. */
struct run_coverage {
    int32_t pid;         /* The command's, once it has started. */
    size_t command_word; /* Its index in the recorder's command line, or 0. */
    bool has_exited, is_sleep;
};

/* Takes every record, in order of time. */
void coverage_take_record(struct run_coverage *coverage, const struct recording *recording,
                          const struct record *record);
/* NULL if the profile is of a whole command. Else why not, in words that follow its name. */
const char *coverage_why_partial(const struct run_coverage *coverage,
                                 const struct profile *profile);
/* The ratio of lost samples to kept ones. Thinned samples count as kept, since their weight is. */
double coverage_lost_ratio(const struct profile *profile);
