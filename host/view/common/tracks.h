/* A profile's samples in order of time, by event and thread. */
#pragma once

#include "host/profile/profile.h"

struct track {
    const struct event *event;
    const struct task *task; /* The thread, under its last name. */
    struct weight weight;
    VEC(const struct timed_sample *) timed_samples;
};

struct tracks {
    struct track **items; /* By event, and then heaviest first. */
    size_t count, capacity;
    uint64_t first_time, last_time;
};

/* The profile must have kept its timed samples. */
void tracks_init(struct tracks *tracks, const struct profile *profile);
void tracks_deinit(struct tracks *tracks);
