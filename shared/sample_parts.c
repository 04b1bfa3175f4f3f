#include "shared/sample_parts.h"

#include <linux/perf_event.h>

#include "shared/cursor.h"

enum { FORMAT_LOST = 1 << 4 }; /* Older headers lack PERF_FORMAT_LOST. */

bool sample_has_word(const struct sample_layout *layout, enum sample_word word)
{
    static const uint8_t bits[SAMPLE_WORDS] = {16, 0, 1, 2, 3, 6, 9, 7, 8};

    return (uint32_t)layout->sample_type >> bits[word] & 1;
}

static struct sample_span take(struct cursor *in, uint64_t count, unsigned size)
{
    const uint8_t *bytes = cursor_take_array(in, count, size);

    return (struct sample_span){bytes, bytes ? (uint32_t)count * size : 0};
}

static unsigned count_bits(uint64_t bits)
{
    unsigned count = 0;

    for (; bits; bits &= bits - 1)
        count++;
    return count;
}

static struct sample_span take_read(struct cursor *in, uint64_t format)
{
    struct cursor peek = *in;
    unsigned once = count_bits(format & (PERF_FORMAT_TOTAL_TIME_ENABLED |
                                         PERF_FORMAT_TOTAL_TIME_RUNNING | PERF_FORMAT_GROUP));
    unsigned each = 1 + count_bits(format & (PERF_FORMAT_ID | FORMAT_LOST));
    uint64_t members = format & PERF_FORMAT_GROUP ? cursor_u64(&peek) : 1;

    return take(in, once + (members & 0xffff) * each, 8);
}

static void take_stack(struct cursor *in, struct sample_parts *parts)
{
    uint64_t room = cursor_u64(in);

    if (!room)
        return;
    parts->stack = take(in, room, 1);
    parts->stack_room = parts->stack.size;

    uint64_t copied = cursor_u64(in);

    if (copied > parts->stack_room)
        cursor_fail(in);
    parts->stack.size = (uint32_t)copied;
}

bool sample_split(const struct sample_layout *layout, const uint8_t *record, size_t size,
                  bool big_endian, struct sample_parts *parts)
{
    struct cursor in = cursor_over(record, size, big_endian);
    uint32_t type = (uint32_t)layout->sample_type;
    bool is_sample = cursor_u32(&in) == PERF_RECORD_SAMPLE;

    *parts = (struct sample_parts){.misc = cursor_u16(&in)};
    if (!is_sample || cursor_u16(&in) != size || (type & PERF_SAMPLE_BRANCH_STACK))
        return false;
    for (unsigned word = 0; word < SAMPLE_WORDS; word++)
        if (sample_has_word(layout, word))
            parts->words[word] = cursor_u64(&in);
    if (type & PERF_SAMPLE_READ)
        parts->read = take_read(&in, layout->read_format);
    if (type & PERF_SAMPLE_CALLCHAIN)
        parts->chain = take(&in, cursor_u64(&in), 8);
    if (type & PERF_SAMPLE_RAW)
        parts->raw = take(&in, cursor_u32(&in), 1);
    if (type & PERF_SAMPLE_REGS_USER)
        parts->abi = cursor_u64(&in);
    if (parts->abi)
        parts->registers = take(&in, count_bits(layout->registers_mask), 8);
    if (type & PERF_SAMPLE_STACK_USER)
        take_stack(&in, parts);
    return !in.failed && !cursor_left(&in) && parts->abi <= PERF_SAMPLE_REGS_ABI_64;
}

struct joiner {
    uint8_t *record;
    size_t size;
    bool big_endian;
};

/* NULL gives zeros. */
static void put_bytes(struct joiner *out, const void *bytes, size_t size)
{
    if (out->size + size <= UINT16_MAX) {
        if (bytes)
            memcpy(out->record + out->size, bytes, size);
        else
            memset(out->record + out->size, 0, size);
    }
    out->size += size;
}

static void put_int(struct joiner *out, uint64_t value, unsigned size)
{
    uint8_t bytes[8];

    bytes_store(bytes, value, size, out->big_endian);
    put_bytes(out, bytes, size);
}

size_t sample_join(const struct sample_layout *layout, const struct sample_parts *parts,
                   bool big_endian, uint8_t record[static 65536])
{
    struct joiner out = {record, 0, big_endian};
    uint64_t type = layout->sample_type;

    put_int(&out, PERF_RECORD_SAMPLE, 4);
    put_int(&out, parts->misc, 2);
    put_int(&out, 0, 2);
    for (unsigned word = 0; word < SAMPLE_WORDS; word++)
        if (sample_has_word(layout, word))
            put_int(&out, parts->words[word], 8);
    put_bytes(&out, parts->read.bytes, parts->read.size);
    if (type & PERF_SAMPLE_CALLCHAIN)
        put_int(&out, parts->chain.size / 8, 8);
    put_bytes(&out, parts->chain.bytes, parts->chain.size);
    if (type & PERF_SAMPLE_RAW)
        put_int(&out, parts->raw.size, 4);
    put_bytes(&out, parts->raw.bytes, parts->raw.size);
    if (type & PERF_SAMPLE_REGS_USER && !layout->lean) {
        put_int(&out, parts->abi, 8);
        put_bytes(&out, parts->registers.bytes, parts->registers.size);
    }
    if (type & PERF_SAMPLE_STACK_USER && !layout->lean) {
        put_int(&out, parts->stack_room, 8);
        if (parts->stack_room) {
            put_bytes(&out, parts->stack.bytes, parts->stack.size);
            put_bytes(&out, NULL, parts->stack_room - parts->stack.size);
            put_int(&out, parts->stack.size, 8);
        }
    }
    bytes_store(record + 6, out.size, 2, big_endian);
    return out.size <= UINT16_MAX ? out.size : 0;
}
