#include "shared/stream/sample_parts.h"

#include "shared/cursor.h"
#include "shared/perf_abi.h"

/* Bit N stands for word N. The kernel's bits for IP, TID, TIME and ADDR are the lowest four, in the
 * order of their words, so one shift places them all. */
static unsigned words_present(const struct sample_layout *layout)
{
    uint32_t type = (uint32_t)layout->sample_type;

    return !!(type & PERF_SAMPLE_IDENTIFIER) << WORD_IDENTIFIER |
           (type & (PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR))
               << WORD_IP |
           !!(type & PERF_SAMPLE_ID) << WORD_ID |
           !!(type & PERF_SAMPLE_STREAM_ID) << WORD_STREAM_ID |
           !!(type & PERF_SAMPLE_CPU) << WORD_CPU | !!(type & PERF_SAMPLE_PERIOD) << WORD_PERIOD;
}

bool sample_has_word(const struct sample_layout *layout, enum sample_word word)
{
    return words_present(layout) >> word & 1;
}

static struct sample_span take(struct cursor *in, uint64_t count, unsigned size)
{
    const uint8_t *bytes = cursor_take_array(in, count, size);

    return (struct sample_span){bytes, bytes ? (uint32_t)count * size : 0};
}

static unsigned count_bits(uint64_t bits)
{
    return (unsigned)__builtin_popcountll(bits);
}

/* A group's count of members and the two times come once. The value, id and lost count come for
 * each member. */
static struct sample_span take_read(struct cursor *in, uint64_t format)
{
    struct cursor peek = *in;
    unsigned once = count_bits(format & (PERF_FORMAT_TOTAL_TIME_ENABLED |
                                         PERF_FORMAT_TOTAL_TIME_RUNNING | PERF_FORMAT_GROUP));
    unsigned each = 1 + count_bits(format & (PERF_FORMAT_ID | PERF_FORMAT_LOST));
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
    const uint8_t *at = record + sizeof(struct perf_event_header), *end = record + size;
    uint32_t type = (uint32_t)layout->sample_type;
    uint64_t *word = parts->words;

    *parts = (struct sample_parts){0};
    if (at > end || bytes_u32(record, big_endian) != PERF_RECORD_SAMPLE ||
        bytes_u16(record + 6, big_endian) != size || (type & PERF_SAMPLE_BRANCH_STACK))
        return false;
    parts->misc = bytes_u16(record + 4, big_endian);
    /* Most samples have nothing else, and a cursor would take three times as long over these. */
    for (unsigned present = words_present(layout); present; present >>= 1, word++) {
        if (!(present & 1))
            continue;
        if (end - at < 8)
            return false;
        *word = bytes_u64(at, big_endian);
        at += 8;
    }

    struct cursor in = cursor_over(at, (size_t)(end - at), big_endian);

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
    if (type & PERF_SAMPLE_WEIGHT)
        parts->weight = cursor_u64(&in);
    if (type & PERF_SAMPLE_DATA_SRC)
        parts->data_source = cursor_u64(&in);
    if (type & PERF_SAMPLE_REGS_INTR)
        parts->interrupt_registers = take(&in, cursor_left(&in), 1);
    return !in.failed && !cursor_left(&in) && parts->abi <= PERF_SAMPLE_REGS_ABI_64;
}

uint64_t sample_register(const struct sample_layout *layout, const struct sample_parts *parts,
                         unsigned number, bool big_endian)
{
    size_t offset = (size_t)8 * count_bits(layout->registers_mask & (((uint64_t)1 << number) - 1));

    if (offset >= parts->registers.size || !(layout->registers_mask >> number & 1))
        return 0;
    return bytes_u64(parts->registers.bytes + offset, big_endian);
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
    if (type & PERF_SAMPLE_WEIGHT)
        put_int(&out, parts->weight, 8);
    if (type & PERF_SAMPLE_DATA_SRC)
        put_int(&out, parts->data_source, 8);
    put_bytes(&out, parts->interrupt_registers.bytes, parts->interrupt_registers.size);
    /* The agent's own samples for lost weight have no registers, but need the ABI word that says
     * so. */
    if (type & PERF_SAMPLE_REGS_INTR && !parts->interrupt_registers.size)
        put_int(&out, PERF_SAMPLE_REGS_ABI_NONE, 8);
    bytes_store(record + 6, out.size, 2, big_endian);
    return out.size <= UINT16_MAX ? out.size : 0;
}
