/* Whether a recording holds all of a command, from its start to its exit. Only then is its time a
 * measure of the program, and not of how long somebody recorded. */
#pragma once

#include "host/profile/profile.h"

/* A zeroed one has seen no record. */
struct extent {
    int32_t pid;         /* The command's, once it has started. */
    size_t command_word; /* Its place in the recorder's command line, or 0. */
    bool has_exited, is_sleep;
};

/* Takes every record, in order of time. */
void extent_take_record(struct extent *extent, const struct recording *recording,
                        const struct record *record);
/* NULL if the profile is of a whole command. Else why not, in words that follow its name. */
const char *extent_why_partial(const struct extent *extent, const struct profile *profile);
/* The samples that were lost with their weight, for each one that was kept. */
double extent_lost_ratio(const struct profile *profile);
