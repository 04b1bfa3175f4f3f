/* A profile that follows a link, in which older samples fade. Its size is bounded: samples that
 * have faded are freed, with their stacks. This is the side that a view sees; live_link.h has the
 * side of the command that opens the link. */
#pragma once

#include "host/pipeline/pipeline.h"

/* After any result but LIVE_NOTHING, every pointer to a task, a frame or a stack is invalid. */
enum live_news { LIVE_NOTHING, LIVE_SWEPT, LIVE_REFRESH };

struct live;

/* Waits at most `timeout_ms`, and less when `wake_fd` (or -1) is readable. */
enum live_news live_step(struct live *live, int timeout_ms, int wake_fd);

/* NULL until the stream begins. */
const struct profile *live_profile(const struct live *live);
bool live_ended(const struct live *live);
bool live_ended_empty(const struct live *live);
/* One line: the state, the rate of samples, the link's use and the losses. */
const char *live_status(struct live *live);

/* trust_describe(), but a stream that goes on isn't called cut. */
void live_warnings(struct live *live, struct buffer *lines);

/* SIGHUP has ended the view, so the board's command is to run on. */
void live_note_hang_up(void);
/* While frozen, the profile stays as it is, and what arrives goes only to the output file. */
void live_toggle_frozen(struct live *live);
bool live_toggle_zeroing(struct live *live);
