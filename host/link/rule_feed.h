/* Gets frame rules for the agent while its stream is received.
 *
 * They are made by a process of their own, which gets a copy of each packet. Opening a large
 * program may take it seconds, and no acknowledgement must wait for that. If it falls behind or
 * dies, the recording only takes more bytes. */
#pragma once

#include <sys/types.h>

#include "host/base/vec.h"
#include "shared/stream/control.h"
#include "shared/stream/packet.h"

/* Runs in that process. It reads a struct packet at a time, and writes whole requests. */
typedef void rule_server_fn(const void *settings, int fd);

/* Zeroed, it has no process yet. */
struct rule_feed {
    pid_t process;
    int fd;
    bool is_over;
    bool has_gap; /* Packets were left out, for want of room. */
    VEC(struct packet) waiting;
    size_t passed; /* Of those. */
    long credit;   /* See rule_credit.h. */
};

/* Each packet of data, in order. */
void rule_feed_add(struct rule_feed *feed, const struct packet *packet);
/* Starts the process, unless that was done. */
void rule_feed_start(struct rule_feed *feed, rule_server_fn *serve, const void *settings);
/* For good. */
void rule_feed_end(struct rule_feed *feed);

/* What to wait on for rules that could be sent at once; else -1. */
int rule_feed_fd(const struct rule_feed *feed);
/* True once after packets were left out, as soon as there is room again. The agent must then be
 * asked for a key packet, with which it tells the mappings again. */
bool rule_feed_take_gap(struct rule_feed *feed);
/* False if there are no rules, or the link has had its share of them. */
bool rule_feed_take(struct rule_feed *feed, struct request_piece *piece);
