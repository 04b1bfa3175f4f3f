/* Starts and ends a live profile. Views don't include this, and so know nothing of the link. */
#pragma once

#include "host/link/launch/launch.h"
#include "host/live/live.h"

struct live_options {
    struct receiver_options receiver; /* But for `record` and `context`. */
    struct launch *launch;            /* In place of a link; or NULL. */
    struct pipeline_options pipeline;
    uint64_t refresh_ms;
    uint64_t half_life_ms; /* 0 for no fading. */
    bool zeroing;          /* Each refresh starts afresh. */
    bool hide_kernel, hide_user;
};

/* The link is opened by the first live_step(), so that a view can show the messages from that. */
struct live *live_create(const struct live_options *options);
/* Stops the agent, completes the output file and frees all. False if anything failed, then or
 * before. */
bool live_finish(struct live *live, struct error *error);
