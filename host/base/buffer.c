#include "host/base/buffer.h"

#include <stdarg.h>
#include <stdio.h>

#include "shared/bytes.h"

void buffer_add_int(struct buffer *buffer, uint64_t value, unsigned size, bool big_endian)
{
    bytes_store(buffer_extend(buffer, size), value, size, big_endian);
}

void buffer_add_uleb(struct buffer *buffer, uint64_t value)
{
    uint8_t bytes[VARINT_MAX];

    buffer_add(buffer, bytes, (size_t)(varint_put(bytes, value) - bytes));
}

void buffer_printf(struct buffer *buffer, const char *format, ...)
{
    for (size_t room = 64;;) {
        va_list arguments;

        vec_reserve(buffer, buffer->count + room);
        room = buffer->capacity - buffer->count;
        va_start(arguments, format);
        int length = vsnprintf(buffer->items + buffer->count, room, format, arguments);
        va_end(arguments);
        if (length < 0)
            return;
        if ((size_t)length < room) {
            buffer->count += (size_t)length;
            return;
        }
        room = (size_t)length + 1;
    }
}

char *buffer_text(struct buffer *buffer)
{
    *(char *)buffer_extend(buffer, 0) = '\0';
    return buffer->items;
}
