/* What the formats with a time axis start from: each thread's samples, and their call paths. */
#pragma once

#include "host/view/common/paths.h"
#include "host/view/common/tracks.h"

struct export_timeline {
    struct path_table table;
    struct path_node **paths; /* By row of the profile, without the command. */
    struct tracks tracks;
};

/* The profile must have kept its timed samples. */
void export_timeline_init(struct export_timeline *timeline, const struct profile *profile);
void export_timeline_deinit(struct export_timeline *timeline);
