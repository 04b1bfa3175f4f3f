/* A profile that follows a link, in which older samples fade. Its size is bounded: samples that
 * have faded are freed, with their stacks. */
#pragma once

#include "host/link/launch/launch.h"
#include "host/pipeline/pipeline.h"

struct live_options {
    struct receiver_options receiver; /* But for `record` and `context`. */
    struct launch *launch;            /* In place of a link; or NULL. */
    struct pipeline_options pipeline;
    uint64_t refresh_ms;
    uint64_t half_life_ms; /* 0 for no fading. */
    bool zeroing;          /* Each refresh starts afresh. */
    bool hide_kernel, hide_user;
};

/* After any news, every pointer to a task, a frame or a stack is void. */
enum live_news { LIVE_NOTHING, LIVE_SWEPT, LIVE_REFRESH };

struct live;

/* The link is opened by the first step, so that a view can show what is said then. */
struct live *live_create(const struct live_options *options);
/* Waits at most `timeout_ms`, and less when `wake_fd` (or -1) is readable. */
enum live_news live_step(struct live *live, int timeout_ms, int wake_fd);
/* Stops the agent, completes the output file and frees all. False if anything failed, then or
 * before. */
bool live_finish(struct live *live, struct error *error);

/* NULL until the stream begins. */
const struct profile *live_profile(const struct live *live);
bool live_ended(const struct live *live);
bool live_ended_empty(const struct live *live);
/* One line: the state, the rate of samples, the link's use and the losses. */
const char *live_status(struct live *live);

/* trust_describe(), but a stream that goes on isn't called cut. */
void live_warnings(struct live *live, struct buffer *lines);

/* While frozen, the profile stays as it is, and what arrives goes only to the output file. */
void live_toggle_frozen(struct live *live);
bool live_toggle_zeroing(struct live *live);
