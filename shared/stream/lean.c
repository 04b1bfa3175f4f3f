#include "shared/stream/lean.h"

#include "shared/stream/pointer_predictor.h"

enum {
    ARM_MODE_MASK = 0x1f,
    ARM_USER_MODE = 0x10,
};

/* The kernel's helpers and signal trampolines, which have no mapping record. */
#define ARM_VECTORS_PAGE 0xffff0U

/* The widths of address that an AArch64 kernel may be built for. A signature fills the bits above.
 * With 52, mappings stay within 48 bits unless a program asks. */
static const uint8_t aarch64_widths[] = {36, 39, 42, 47, 48};

static unsigned zone_of(uint32_t address)
{
    return (address >> 16) % LEAN_ZONES;
}

/* The first range that ends at or after the address. */
static unsigned range_at(const struct lean_filter *filter, uint64_t address)
{
    unsigned low = 0;

    for (unsigned high = filter->count; low < high;) {
        unsigned middle = (low + high) / 2;

        if (filter->ranges[middle].end < address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static void join_with_next(struct lean_filter *filter, unsigned index)
{
    struct lean_range *range = &filter->ranges[index];

    if (range[1].end > range->end)
        range->end = range[1].end;
    memmove(range + 1, range + 2, (--filter->count - index - 1) * sizeof *range);
}

void lean_add_code(struct lean_filter *filter, uint64_t start, uint64_t length)
{
    struct lean_range *ranges = filter->ranges;
    unsigned at = range_at(filter, start);

    filter->changes++;
    for (uint32_t i = 0; i < LEAN_ZONES && i <= (length + (start & 0xffff)) >> 16; i++)
        filter->zones[(zone_of((uint32_t)start) + i) % LEAN_ZONES] = true;
    filter->zones[zone_of(ARM_VECTORS_PAGE << 12)] |= filter->cpu.is_arm;
    if (at < filter->count && ranges[at].start <= start) {
        if (start + length > ranges[at].end)
            ranges[at].end = start + length;
    } else {
        memmove(ranges + at + 1, ranges + at, (filter->count++ - at) * sizeof *ranges);
        ranges[at] = (struct lean_range){start, start + length};
    }
    while (at + 1 < filter->count && ranges[at + 1].start <= ranges[at].end)
        join_with_next(filter, at);
    if (filter->count <= LEAN_RANGES)
        return;
    at = 0;
    for (unsigned i = 1; i < LEAN_RANGES; i++)
        if (ranges[i + 1].start - ranges[i].end < ranges[at + 1].start - ranges[at].end)
            at = i;
    join_with_next(filter, at);
}

/* The end counts, since the last instruction of a mapping may be a call. */
bool lean_knows_code(const struct lean_filter *filter, uint64_t address)
{
    unsigned at = range_at(filter, address);

    return at < filter->count && filter->ranges[at].start <= address;
}

static bool is_code(const struct lean_view *view, uint64_t value)
{
    const struct lean_filter *filter = view->filter;

    if (!filter->zones[zone_of((uint32_t)value)] || value < filter->ranges[0].start)
        return false;
    if (lean_knows_code(filter, value))
        return true;
    if (!filter->cpu.is_arm)
        return false;
    if (view->word_size == 4)
        return value >> 12 == ARM_VECTORS_PAGE;
    for (unsigned i = 0; i < sizeof aarch64_widths && value >> aarch64_widths[i]; i++)
        if (lean_knows_code(filter, value & (((uint64_t)1 << aarch64_widths[i]) - 1)))
            return true;
    return false;
}

/* A saved stack or frame pointer is aligned, and points a little above `floor`, to an older frame.
 * The difference is unsigned, so a value below `floor` gives a huge one. */
static bool is_frame(uint64_t value, uint64_t floor)
{
    return value - floor < STACK_POINTER_REACH && value % 4 == 0;
}

bool lean_keeps_register(const struct lean_view *view, unsigned number, uint64_t value)
{
    return number == view->filter->cpu.pc_register || is_frame(value, view->sp - REACH_BELOW_SP) ||
           is_code(view, value);
}

static uint64_t word_at(const struct lean_view *view, uint32_t position)
{
    return bytes_word(view->stack.bytes + (size_t)position * view->word_size, view->word_size,
                      view->big_endian);
}

/* A signal frame holds sp, lr, pc and then the status, which says whether pc is in Thumb code. */
static bool is_arm_status(const struct lean_view *view, uint32_t position, uint64_t value)
{
    return (value & ARM_MODE_MASK) == ARM_USER_MODE && view->filter->cpu.is_arm &&
           view->word_size == 4 && position >= 3 && is_code(view, word_at(view, position - 1)) &&
           is_frame(word_at(view, position - 3), view->sp + (uint64_t)position * 4);
}

/* Most of the agent's time with stacks is spent here, so it looks only at the words' low halves.
 * Inlined, it would run out of registers. */
static __attribute__((noinline)) uint32_t skip_plain_words(const struct lean_view *view,
                                                           uint32_t position, uint32_t count)
{
    const bool *zones = view->filter->zones;
    const size_t step = view->word_size;
    const uint8_t *at = view->stack.bytes + position * step + (view->big_endian ? step - 4 : 0);
    const uint32_t sp = (uint32_t)view->sp;

    if (view->big_endian != NATIVE_BIG_ENDIAN)
        return position;
    for (; position < count; position++, at += step) {
        uint32_t low;

        __builtin_memcpy(&low, __builtin_assume_aligned(at, 4), sizeof low);
        if (zones[zone_of(low)] || low - sp < STACK_POINTER_REACH + UINT16_MAX)
            break;
    }
    return position;
}

bool lean_next_word(const struct lean_view *view, uint32_t *position, uint64_t *value)
{
    uint32_t count = view->stack.size >> (view->word_size == 4 ? 2 : 3);

    /* The first is looked at in full, since ARM's status follows a word that was kept. */
    for (uint32_t at = *position; at < count; at = skip_plain_words(view, at + 1, count)) {
        uint64_t word = word_at(view, at);

        if (word && (is_frame(word, view->sp + (uint64_t)at * view->word_size) ||
                     is_code(view, word) || is_arm_status(view, at, word))) {
            *position = at;
            *value = word;
            return true;
        }
    }
    return false;
}
