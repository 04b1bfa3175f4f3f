/* What the agent may have to say again: the facts, then messages. Each entry is a type, a size of
 * two bytes and a body, which is also how the facts travel. */
#pragma once

#include "shared/stream/stream.h"

enum { MESSAGE_LOG_BYTES = 128 << 10, MESSAGE_LOG_HEAD = 3 };

struct message_log {
    size_t size;
    size_t facts_size;
    uint8_t bytes[MESSAGE_LOG_BYTES];
};

extern struct message_log message_log;

/* The body is the two parts together. An entry that is there already isn't added again. Returns the
 * entry's offset, or 0 if the log is full. */
size_t message_log_add(unsigned type, const void *fields, size_t fields_size, const void *tail,
                       size_t tail_size);
/* Makes the last entry longer if it has this type, and else adds one. */
void message_log_extend(unsigned type, const void *bytes, size_t size);

static inline size_t message_log_body_size(size_t offset)
{
    return bytes_u16(message_log.bytes + offset + 1, false);
}

static inline size_t message_log_next(size_t offset)
{
    return offset + MESSAGE_LOG_HEAD + message_log_body_size(offset);
}
