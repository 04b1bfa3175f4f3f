/* One end of a link, of any kind, as bytes in and out. After channel_open() nothing blocks but a
 * write to a regular file. A serial port or TCP connection that breaks is opened again, and what
 * was on its way is then lost: the packets above deal with that.
 *
 * On TCP, the end that connects sends PACKET_HELLO with the token. A listener sends nothing but a
 * refusal to a visitor before that, and keeps several waiting, so that a silent one is in no one's
 * way. */
#pragma once

#include <netinet/in.h>
#include <poll.h>

#include "shared/link/link_address.h"
#include "shared/link/serial_line.h"
#include "shared/stream/packet.h"

enum {
    CHANNEL_VISITORS = 5,
    CHANNEL_POLL_FDS = 3 + CHANNEL_VISITORS,
    CHANNEL_TOKEN_MAX = 200,
    CHANNEL_TICK_MS = 250, /* Call channel_read() at least this often. */
};

struct visitor {
    int fd;
    unsigned long arrival, bytes;
    struct packet_splitter splitter;
    uint8_t piece[PACKET_WIRE_MAX];
};

struct channel {
    /* Set by the caller, in a zeroed channel. */
    struct link_address address;
    const char *token; /* If NULL or empty: $PTARGET_TOKEN, or made up beyond loopback. */
    bool is_agent;
    uint16_t stream; /* Keep it up to date: only this stream may replace a live connection. */
    int in, out;     /* For LINK_PIPE and LINK_STDIO; -1 for a direction that isn't there. */
    bool may_rejoin; /* A LINK_STDIO that breaks isn't closed, since it may be opened again. */

    bool connected; /* Bytes can flow. */
    bool greeted;   /* A packet has come over this connection. */
    bool closed;    /* For good. */
    int cause;      /* The errno of the last failure; EACCES for a wrong token. */
    unsigned baud;  /* 0 unless it is a terminal. */
    char made_token[25];

    bool is_terminal, shares_output;
    struct serial_modes saved;
    struct termios claimed;
    union {
        struct sockaddr any;
        struct sockaddr_in v4;
        struct sockaddr_in6 v6;
    } peers[2];
    unsigned peer_count, attempts;
    int listener;
    uint64_t next_try, last_heard;
    struct visitor visitors[CHANNEL_VISITORS];
};

uint64_t clock_ms(void);

/* Returns the cause of a failure, with its fix, or NULL. */
const char *channel_open(struct channel *channel);
void channel_close(struct channel *channel);
/* Empties the agent's file and makes it private. False, with errno, if others can still read it. */
bool channel_begin_file(const struct channel *channel);
/* Sets a terminal's modes again if another program has changed them. */
void channel_keep_modes(struct channel *channel);
/* What channel->cause means, with its fix. */
const char *channel_problem(const struct channel *channel);

void channel_poll(const struct channel *channel, struct pollfd fds[CHANNEL_POLL_FDS], bool writing);
/* Both return how many bytes went, which may be none. `size` is at least PACKET_WIRE_MAX to read.
 */
size_t channel_read(struct channel *channel, uint8_t *bytes, size_t size);
size_t channel_write(struct channel *channel, const uint8_t *bytes, size_t size);
/* Give it each packet that arrives. */
void channel_heard(struct channel *channel, const struct packet *packet);

/* Lets go of the descriptors, and gives a terminal its modes back. */
void channel_break(struct channel *channel, int cause);

/* Between channel.c and channel_tcp.c. */
const char *channel_tcp_open(struct channel *channel);
void channel_tcp_dial(struct channel *channel, uint64_t now);
size_t channel_tcp_answer(struct channel *channel, uint8_t *greeting);
