/* The agent's conversation with the host: frames of the outbox and probes go out, and
 * acknowledgements come back. */
#pragma once

#include "shared/channel.h"
#include "target/link/sender.h"

struct line {
    struct channel channel;
    bool two_way; /* The link has a way back, though on a serial line it may not be wired. */
    bool heard;   /* The host has answered. */
    bool gone;    /* It can't be reached any more. */
    uint64_t timeout_ms;
    /* From the last acknowledgement. */
    uint8_t flags;
};

extern struct line line;

/* Says why, and returns false, if it fails. */
bool line_open(const struct sender_options *options);
/* As sender_poll(). */
int line_poll(struct pollfd fds[CHANNEL_POLL_FDS]);
void line_service(void);
/* Polls and serves once. False if the host is gone, or if a signal has come since the last call to
 * line_forgive_interrupts(). */
bool line_wait(void);
void line_forgive_interrupts(void);
/* True if something is still to be written, or to be acknowledged. */
bool line_is_busy(void);
/* Says that the stream is over, with its counts, until the host has heard it. False if some frames
 * have not arrived. */
bool line_end(const uint8_t *counts, size_t size);
