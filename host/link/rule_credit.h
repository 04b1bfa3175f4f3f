/* How many bytes of frame rules the way back to the agent has room for. Rules take at most seven
 * eighths of the bytes that the agent has sent. So they never hold up an acknowledgement for long,
 * whatever the speed of that way. */
#pragma once

#include <sys/param.h>

#include "shared/stream/packet.h"

enum {
    RULE_SHARE_IN_EIGHTHS = 7,
    RULE_CREDIT_MAX = 2048,  /* A board's terminal holds 4 KiB of input. */
    BYTES_BESIDE_RULES = 24, /* For each request. */
};

static inline long rule_credit_after_packet(long credit, const struct packet *packet)
{
    return MIN(credit + (long)packet->size * RULE_SHARE_IN_EIGHTHS / 8, RULE_CREDIT_MAX);
}

static inline long rule_credit_after_request(long credit, size_t size)
{
    return credit - (long)size - BYTES_BESIDE_RULES;
}
