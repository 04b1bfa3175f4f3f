#include "target/link/message_log.h"

#include "shared/sparse.h"

SPARSE struct message_log message_log;
static size_t last;

size_t message_log_add(unsigned type, const void *fields, size_t fields_size, const void *tail,
                       size_t tail_size)
{
    size_t size = fields_size + tail_size;
    uint8_t *entry = message_log.bytes + message_log.size;

    if (size > UINT16_MAX || message_log.size + MESSAGE_LOG_HEAD + size > MESSAGE_LOG_BYTES)
        return 0;
    entry[0] = (uint8_t)type;
    bytes_store(entry + 1, size, 2, false);
    memcpy(mempcpy(entry + MESSAGE_LOG_HEAD, fields, fields_size), tail, tail_size);
    for (size_t at = message_log.facts_size; at && at < message_log.size; at = message_log_next(at))
        if (memcmp(message_log.bytes + at, entry, MESSAGE_LOG_HEAD + size) == 0)
            return at;
    last = message_log.size;
    message_log.size = message_log_next(last);
    return last;
}

void message_log_extend(unsigned type, const void *bytes, size_t size)
{
    size_t longer = message_log_body_size(last) + size;

    if (message_log.bytes[last] != type || longer > UINT16_MAX ||
        message_log.size + size > MESSAGE_LOG_BYTES) {
        message_log_add(type, bytes, size, "", 0);
        return;
    }
    memcpy(message_log.bytes + message_log.size, bytes, size);
    bytes_store(message_log.bytes + last + 1, longer, 2, false);
    message_log.size += size;
}
