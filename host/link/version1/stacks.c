/* A sample's call chain, its full stack copy or its lean stack. */
#include "host/link/version1/state.h"
#include "shared/perf_abi.h"

enum { LEAST_SPAN = 256, TOP_ALIGNMENT = 64, THREAD_SHIFT = 0x9e30, PREVIOUS_BYTES = 1 << 15 };

void v1_chain(struct version1 *reader, struct sample_parts *parts, struct codec_item *item)
{
    struct v1_list list = {.kind = V1_CHAIN, .ip = parts->words[WORD_IP], .word_size = 8};
    uint32_t size = 0, position;
    uint64_t address;

    for (; v1_next_pointer(reader, &list, &position, &address); size += 8)
        if (size < sizeof item->chain)
            bytes_store(item->chain + size, address, 8, reader->codec->big_endian);
    reader->failed |= size > sizeof item->chain;
    parts->chain = (struct sample_span){item->chain, size};
}

static void read_registers(struct version1 *reader, uint64_t mask, struct sample_parts *parts,
                           struct codec_item *item)
{
    parts->abi = v1_byte(reader, V1_CHOICE);
    parts->registers.bytes = item->registers;
    for (mask = parts->abi ? mask : 0; mask; mask &= mask - 1, parts->registers.size += 8)
        bytes_store(item->registers + parts->registers.size,
                    v1_change(reader, &reader->history.registers[__builtin_ctzll(mask)]), 8,
                    reader->codec->big_endian);
}

/* Runs, in turn: a count of words that are as in the mirror, and the bytes that differ. */
static void read_stack(struct version1 *reader, uint32_t base, uint32_t size, uint8_t *stack)
{
    uint8_t *mirror = reader->history.mirror;

    for (uint32_t at = 0; at < size && !reader->failed;) {
        uint32_t from = at + 4 * (uint16_t)v1_number(reader, V1_RUN);
        uint32_t to = from + (uint16_t)v1_number(reader, V1_GAP);
        const uint8_t *fresh = v1_bytes(reader, to - from);

        reader->failed |= to == at || to > size;
        for (uint32_t i = from; i < to && !reader->failed; i++)
            mirror[(uint16_t)(base + i)] = fresh[i - from];
        at = to;
    }
    for (uint32_t i = 0; i < size; i++)
        stack[i] = mirror[(uint16_t)(base + i)];
}

void v1_copy(struct version1 *reader, const struct sample_layout *layout,
             struct sample_parts *parts, struct codec_item *item)
{
    uint64_t task = parts->words[WORD_TID];

    if (layout->sample_type & PERF_SAMPLE_REGS_USER)
        read_registers(reader, layout->registers_mask, parts, item);
    if (!(layout->sample_type & PERF_SAMPLE_STACK_USER))
        return;
    parts->stack_room = (uint16_t)v1_change(reader, &reader->history.stack_room);

    uint64_t unwritten = v1_number(reader, V1_DATA);
    uint32_t base = (uint32_t)reader->history.registers[layout->sp_register] +
                    (uint32_t)(task ^ task >> 32) * THREAD_SHIFT;

    reader->failed |= unwritten > parts->stack_room;
    parts->stack = (struct sample_span){
        item->stack, reader->failed ? 0 : parts->stack_room - (uint32_t)unwritten};
    read_stack(reader, base & ~3U, parts->stack.size, item->stack);
}

/* It is predicted from the largest so far, and from where the last shorter one ended. */
static uint32_t read_copy_size(struct version1 *reader, uint64_t sp)
{
    struct v1_history *history = &reader->history;
    uint64_t to_top = history->stack_top - sp;
    uint64_t size = to_top < history->stack_room ? to_top : history->stack_room;

    size = (uint16_t)v1_change(reader, &size);
    if (size > history->stack_room)
        history->stack_room = size;
    if (size < history->stack_room || to_top < size)
        history->stack_top = sp + size + (size == history->stack_room ? UINT16_MAX : 0);
    return (uint32_t)size;
}

/* The slot of the stack with the same top; or else the next in turn, emptied. -1 if it has none. */
static int previous_slot(struct v1_history *history, const struct v1_list *list, uint32_t size,
                         uint64_t top)
{
    if (size > PREVIOUS_BYTES || size < LEAST_SPAN || list->sp % list->word_size)
        return -1;
    for (int slot = 0; slot < 2; slot++)
        if (history->previous[slot].top == top &&
            history->previous[slot].word_size == list->word_size)
            return slot;
    history->previous[history->previous_count % 2] =
        (struct previous_stack){.top = top, .word_size = list->word_size};
    return (int)(history->previous_count++ % 2);
}

static void read_words(struct version1 *reader, struct v1_list *list, struct codec_item *item)
{
    struct lean_stack *lean = &item->lean;
    uint32_t compared = lean->size - 1 - ((uint32_t)list->sp + lean->size - 1) % TOP_ALIGNMENT;
    int slot = previous_slot(&reader->history, list, lean->size, list->sp + compared);
    struct previous_stack *previous = &reader->history.previous[slot > 0];
    struct stack_word *old = item->previous_words[slot > 0];
    uint32_t position, passed = 0;
    int64_t from = 0, shift = (int64_t)compared - previous->size;
    uint64_t value;

    while (v1_next_pointer(reader, list, &position, &value)) {
        uint32_t offset = position * list->word_size;

        reader->failed |= offset + list->word_size > lean->size || (!value && slot < 0);
        if (reader->failed)
            return;
        if (value)
            item->words[lean->word_count++] = (struct stack_word){offset, value};
        for (; !value && passed < previous->word_count && old[passed].offset + shift <= offset;
             passed++)
            if (old[passed].offset + shift >= from)
                item->words[lean->word_count++] =
                    (struct stack_word){(uint32_t)(old[passed].offset + shift), old[passed].value};
        from = offset + list->word_size;
    }
    if (slot < 0)
        return;
    previous->size = compared;
    previous->word_count = lean->word_count;
    memcpy(old, item->words, lean->word_count * sizeof *old);
}

/* Three lists: the stack pointer, whose position is the ABI; the registers; and the words. */
void v1_lean(struct version1 *reader, const struct sample_layout *layout, uint64_t ip,
             struct codec_item *item)
{
    struct v1_list list = {.kind = V1_STACK_POINTER, .ip = ip, .word_size = 4};
    struct lean_stack *lean = &item->lean;
    uint32_t abi, number;
    uint64_t sp, value;

    *lean = (struct lean_stack){.words = item->words};
    if (!v1_next_pointer(reader, &list, &abi, &sp))
        return;
    reader->failed |= abi != PERF_SAMPLE_REGS_ABI_32 && abi != PERF_SAMPLE_REGS_ABI_64;
    lean->abi = (uint8_t)abi;

    unsigned word_size = abi == PERF_SAMPLE_REGS_ABI_32 ? 4 : 8;

    list = (struct v1_list){.kind = V1_REGISTERS, .ip = ip, .sp = sp, .word_size = word_size};
    while (v1_next_pointer(reader, &list, &number, &value)) {
        lean->known |= (uint64_t)1 << number % USER_REGISTERS_MAX;
        lean->registers[number % USER_REGISTERS_MAX] = value;
    }
    lean->known |= (uint64_t)1 << layout->sp_register;
    lean->registers[layout->sp_register] = sp;
    lean->size = read_copy_size(reader, sp);
    list = (struct v1_list){.kind = V1_STACK, .ip = ip, .sp = sp, .word_size = word_size};
    read_words(reader, &list, item);
}
