/* The agent's conversation with the desk: packets of the retransmit queue and probes go out, and
 * acknowledgements come back. */
#pragma once

#include "shared/link/channel.h"
#include "target/link/sender.h"

struct transport {
    struct channel channel;
    bool two_way; /* The link has a way back, though on a serial line it may not be wired. */
    bool heard;   /* The desk has answered. */
    bool gone;    /* It can't be reached any more. */
    uint64_t timeout_ms;
    /* From the last acknowledgement. */
    uint8_t flags;
};

extern struct transport transport;

/* Says why, and returns false, if it fails. */
bool transport_open(const struct sender_options *options);
/* As sender_poll(). */
int transport_poll(struct pollfd fds[CHANNEL_POLL_FDS]);
void transport_service(void);
/* Polls and serves once. False if the desk is gone, or if a signal has come since the last call to
 * transport_reset_interrupts(). */
bool transport_wait(void);
void transport_reset_interrupts(void);
/* True if something is still to be written, or to be acknowledged. */
bool transport_is_busy(void);
/* Says that the stream is over, with its counts, until the desk has heard it. False if some packets
 * have not arrived. */
bool transport_end(const uint8_t *counts, size_t size);
