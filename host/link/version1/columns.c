#include "host/base/memory.h"
#include "host/link/version1/state.h"

enum { COLUMN_MAX = 16 << 20 };

struct version1 *version1_create(const struct codec *codec)
{
    struct version1 *reader = memory_alloc(1, sizeof *reader);

    reader->codec = codec;
    return reader;
}

void version1_destroy(struct version1 *reader)
{
    for (unsigned i = 0; reader && i < V1_COLUMNS; i++)
        vec_deinit(&reader->stored[i]);
    free(reader);
}

void version1_start_segment(struct version1 *reader)
{
    memset(&reader->history, 0, sizeof reader->history);
    reader->failed = false;
    for (unsigned i = 0; i < V1_COLUMNS; i++)
        reader->stored[i].count = 0;
}

bool version1_has_failed(const struct version1 *reader)
{
    return reader->failed;
}

static void start_batch(struct version1 *reader)
{
    for (unsigned i = 0; i < V1_COLUMNS; i++) {
        reader->columns[i] = cursor_over(reader->stored[i].items, reader->stored[i].count, false);
        reader->stored[i].count = 0;
    }
    reader->bits = reader->bit_count = 0;
}

bool version1_take_chunk(struct version1 *reader, struct cursor *in, bool *batch_ends)
{
    struct cursor chunk = *in;
    uint64_t sizes[V1_COLUMNS], total = 0;

    *batch_ends = !cursor_u8(&chunk);
    for (unsigned i = 0; i < V1_COLUMNS; i++) {
        sizes[i] = cursor_uleb(&chunk);
        total += sizes[i] < COLUMN_MAX ? sizes[i] : COLUMN_MAX;
    }
    if (chunk.failed || total > cursor_left(&chunk))
        return false;
    for (unsigned i = 0; i < V1_COLUMNS; i++) {
        buffer_add(&reader->stored[i], cursor_take(&chunk, sizes[i]), sizes[i]);
        reader->failed |= reader->stored[i].count >= COLUMN_MAX;
    }
    if (*batch_ends)
        start_batch(reader);
    *in = chunk;
    return true;
}

unsigned v1_byte(struct version1 *reader, enum v1_column column)
{
    unsigned byte = cursor_u8(&reader->columns[column]);

    reader->failed |= reader->columns[column].failed;
    return reader->failed ? 0 : byte;
}

uint64_t v1_number(struct version1 *reader, enum v1_column column)
{
    uint64_t number = cursor_uleb(&reader->columns[column]);

    reader->failed |= reader->columns[column].failed;
    return reader->failed ? 0 : number;
}

uint64_t v1_change(struct version1 *reader, uint64_t *last)
{
    return *last += zigzag_decode(v1_number(reader, V1_DATA));
}

uint64_t v1_bits(struct version1 *reader, unsigned count)
{
    uint64_t bits = 0;

    for (unsigned i = 0; i < count; i++, reader->bit_count--, reader->bits >>= 1) {
        if (!reader->bit_count) {
            reader->bits = v1_byte(reader, V1_BITS);
            reader->bit_count = 8;
        }
        bits |= (uint64_t)(reader->bits & 1) << i;
    }
    return bits;
}

/* A number as its bit length, and then its other bits. */
uint64_t v1_magnitude(struct version1 *reader)
{
    unsigned length = v1_byte(reader, V1_SIZE);

    reader->failed |= length > 64;
    if (!length || reader->failed)
        return 0;
    return (uint64_t)1 << (length - 1) | v1_bits(reader, length - 1);
}

const uint8_t *v1_bytes(struct version1 *reader, size_t size)
{
    const uint8_t *bytes = cursor_take(&reader->columns[V1_DATA], size);

    reader->failed |= !bytes;
    return reader->failed ? NULL : bytes;
}
