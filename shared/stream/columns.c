#include "shared/stream/columns.h"

unsigned column_byte(struct columns *columns, enum column column, unsigned byte)
{
    struct column_buffer *buffer = &columns->buffers[column];

    if (columns_decoding(columns)) {
        columns->failed |= buffer->at == buffer->end;
        return columns->failed ? 0 : *buffer->at++;
    }
    if (buffer->at == buffer->end)
        columns->spill(columns);
    return *buffer->at++ = (uint8_t)byte;
}

uint64_t column_number(struct columns *columns, enum column column, uint64_t number)
{
    uint64_t result = 0;

    for (unsigned shift = 0; shift < 64; shift += 7, number >>= 7) {
        unsigned byte = column_byte(columns, column, (number & 0x7f) | (number > 0x7f) << 7);

        result |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80)
            break;
    }
    return result;
}

uint64_t column_delta(struct columns *columns, uint64_t *last, uint64_t value)
{
    return *last +=
           zigzag_decode(column_number(columns, COLUMN_DATA, zigzag_encode(value - *last)));
}

/* At most 16 bits. */
static uint32_t few_bits(struct columns *columns, uint32_t bits, unsigned count)
{
    uint32_t mask = (1U << count) - 1;

    if (columns_decoding(columns)) {
        for (; columns->bit_count < count; columns->bit_count += 8)
            columns->bits |= column_byte(columns, COLUMN_BITS, 0) << columns->bit_count;
        bits = columns->bits;
        columns->bits >>= count;
        columns->bit_count -= count;
    } else {
        columns->bits |= (bits & mask) << columns->bit_count;
        for (columns->bit_count += count; columns->bit_count >= 8; columns->bit_count -= 8) {
            column_byte(columns, COLUMN_BITS, columns->bits);
            columns->bits >>= 8;
        }
    }
    return bits & mask;
}

uint64_t column_bits(struct columns *columns, uint64_t bits, unsigned count)
{
    uint64_t result = 0;

    for (unsigned done = 0; done < count; done += 16, bits >>= 16)
        result |= (uint64_t)few_bits(columns, (uint32_t)bits, count - done < 16 ? count - done : 16)
                  << done;
    return result;
}

uint64_t column_magnitude(struct columns *columns, enum column column, uint64_t number)
{
    unsigned width = column_byte(columns, column, number ? 64 - __builtin_clzll(number) : 0);

    columns->failed |= width > 64;
    if (!width || columns->failed)
        return 0;
    return (uint64_t)1 << (width - 1) | column_bits(columns, number, width - 1);
}

const uint8_t *column_bytes(struct columns *columns, const uint8_t *bytes, size_t size)
{
    struct column_buffer *buffer = &columns->buffers[COLUMN_DATA];

    if (columns_decoding(columns)) {
        columns->failed |= size > (size_t)(buffer->end - buffer->at);
        if (columns->failed)
            return NULL;
        buffer->at += size;
        return buffer->at - size;
    }
    for (size_t done = 0; done < size;) {
        if (buffer->at == buffer->end)
            columns->spill(columns);

        size_t room = (size_t)(buffer->end - buffer->at);
        size_t part = size - done < room ? size - done : room;

        buffer->at = mempcpy(buffer->at, bytes + done, part);
        done += part;
    }
    return bytes;
}

void columns_align(struct columns *columns)
{
    if (!columns_decoding(columns) && columns->bit_count)
        column_byte(columns, COLUMN_BITS, columns->bits);
    columns->bits = 0;
    columns->bit_count = 0;
}
