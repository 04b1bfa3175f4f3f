#include "shared/stream/lean.h"

#include "shared/perf_abi.h"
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

static uint32_t zone_count(uint64_t start, uint64_t length)
{
    uint64_t count = ((length + (start & 0xffff)) >> 16) + 1;

    return count < LEAN_ZONES ? (uint32_t)count : LEAN_ZONES;
}

static bool has_zones(const struct lean_filter *filter, uint64_t start, uint64_t length)
{
    for (uint32_t i = 0; i < zone_count(start, length); i++)
        if (!filter->zones[(zone_of((uint32_t)start) + i) % LEAN_ZONES])
            return false;
    return true;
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

    /* Each run of a program maps the same ranges, or ones that have long been joined. */
    if (at < filter->count && ranges[at].start <= start && start + length <= ranges[at].end &&
        has_zones(filter, start, length))
        return;
    filter->changes++;
    for (uint32_t i = 0; i < zone_count(start, length); i++)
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

struct lean_view lean_view_of(const struct lean_filter *filter, struct process_code *code,
                              const struct sample_layout *layout, const struct sample_parts *parts,
                              bool big_endian)
{
    return (struct lean_view){.filter = filter,
                              .code = code,
                              .layout = layout,
                              .parts = parts,
                              .stack = parts->stack,
                              .sp = sample_register(layout, parts, layout->sp_register, big_endian),
                              .word_size = parts->abi == PERF_SAMPLE_REGS_ABI_32 ? 4 : 8,
                              .big_endian = big_endian};
}

/* Strips a value's signature, supposing that addresses have the width at that index of
 * aarch64_widths. False if there are no more widths to try. */
static bool without_signature(const struct lean_view *view, uint64_t value, unsigned width_index,
                              uint64_t *address)
{
    if (!view->filter->cpu.is_arm || width_index >= sizeof aarch64_widths ||
        !(value >> aarch64_widths[width_index]))
        return false;
    *address = value & (((uint64_t)1 << aarch64_widths[width_index]) - 1);
    return true;
}

const struct code_mapping *lean_find_code(const struct lean_view *view, uint64_t *address)
{
    const struct code_mapping *mapping = process_code_find(view->code, *address);
    uint64_t value = *address;

    for (unsigned i = 0; !mapping && without_signature(view, value, i, address); i++)
        mapping = process_code_find(view->code, *address);
    return mapping;
}

static bool is_code(const struct lean_view *view, uint64_t value)
{
    const struct lean_filter *filter = view->filter;
    uint64_t address = value;

    if (!filter->zones[zone_of((uint32_t)value)] || value < filter->ranges[0].start)
        return false;
    if (filter->cpu.is_arm && view->word_size == 4 && value >> 12 == ARM_VECTORS_PAGE)
        return true;
    if (view->code->version)
        return lean_find_code(view, &address);
    for (unsigned i = 0; !lean_knows_code(filter, address); i++)
        if (!without_signature(view, value, i, &address))
            return false;
    return true;
}

/* A saved stack or frame pointer is aligned, and points a little above `floor`, to an older frame.
 * The difference is unsigned, so a value below `floor` gives a huge one. */
static bool points_into_stack(uint64_t value, uint64_t floor)
{
    return value - floor < STACK_POINTER_REACH && value % 4 == 0;
}

bool lean_keeps_register(const struct lean_view *view, unsigned number, uint64_t value)
{
    return number == view->filter->cpu.pc_register ||
           points_into_stack(value, view->sp - REACH_BELOW_SP) || is_code(view, value);
}

/* A signal frame holds sp, lr, pc and then the status, which says whether pc is in Thumb code. */
static bool is_arm_status(const struct lean_view *view, uint32_t position, uint64_t value)
{
    return (value & ARM_MODE_MASK) == ARM_USER_MODE && view->filter->cpu.is_arm &&
           view->word_size == 4 && position >= 3 && is_code(view, lean_word(view, position - 1)) &&
           points_into_stack(lean_word(view, position - 3), view->sp + (uint64_t)position * 4);
}

/* Skips the words that surely point neither to code nor into the stack. Most of the agent's time
 * with stacks is spent here, so it looks only at the words' low halves, and measures from SP: a
 * word is at most UINT16_MAX above that. Inlined, it would run out of registers. */
static __attribute__((noinline)) uint32_t skip_non_pointers(const struct lean_view *view,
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

bool lean_next_word_below(const struct lean_view *view, uint32_t *position, uint32_t end,
                          uint64_t *value)
{
    uint32_t count = view->stack.size >> (view->word_size == 4 ? 2 : 3);

    count = end < count ? end : count;
    /* The first word gets the full test. It may be ARM's status, which is no pointer but directly
     * follows the word that was kept last. */
    for (uint32_t at = *position; at < count; at = skip_non_pointers(view, at + 1, count)) {
        uint64_t word = lean_word(view, at);

        if (word && (points_into_stack(word, view->sp + (uint64_t)at * view->word_size) ||
                     is_code(view, word) || is_arm_status(view, at, word))) {
            *position = at;
            *value = word;
            return true;
        }
    }
    return false;
}

bool lean_next_word(const struct lean_view *view, uint32_t *position, uint64_t *value)
{
    return lean_next_word_below(view, position, UINT32_MAX, value);
}
