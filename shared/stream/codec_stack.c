/* The codec's work on a sample's callers. They come in one of three forms:
 *
 * - A call chain is a list of addresses, which goes through the pointer predictor.
 * - A full stack copy travels as the bytes that differ from the stack mirror.
 * - A lean stack is three lists for the pointer predictor: the stack pointer, the registers that
 *   lean.c keeps, and the stack words that it keeps. A long span of the stack that hasn't changed
 *   since the thread's previous sample is named, and its words are left out. */

#include "shared/perf_abi.h"
#include "shared/stream/codec.h"

enum {
    SPAN_ALIGNMENT = 256, /* Also the least length of an unchanged span. */
    TOP_ALIGNMENT = 64,
    MIRROR_THREAD_SHIFT = 0x9e30, /* Scatters threads' stacks over the mirror. */
};

static struct pointer_predictor start_predictor(struct codec *codec, enum pointer_list_kind kind,
                                                uint64_t ip, uint64_t sp, unsigned word_size)
{
    codec->used_predictor_table = true;
    return (struct pointer_predictor){.table = &codec->predictor_table,
                                      .addresses = &codec->history.addresses,
                                      .columns = &codec->columns,
                                      .kind = kind,
                                      .ip = ip,
                                      .sp = sp,
                                      .word_size = word_size};
}

void codec_code_chain(struct codec *codec, struct sample_parts *parts, struct codec_item *item)
{
    struct pointer_predictor predictor =
        start_predictor(codec, LIST_CHAIN, parts->words[WORD_IP], 0, 8);
    uint32_t size = 0;

    for (;; size += 8) {
        bool more = !item && size < parts->chain.size;
        uint64_t value = more ? bytes_u64(parts->chain.bytes + size, codec->big_endian) : 0;
        uint32_t position = size / 8;

        if (!predictor_code(&predictor, more, &position, &value))
            break;
        if (item && size < sizeof item->chain)
            bytes_store(item->chain + size, value, 8, codec->big_endian);
    }
    if (item) {
        codec->columns.failed |= size > sizeof item->chain;
        parts->chain = (struct sample_span){item->chain, size};
    }
}

static void code_registers(struct codec *codec, const struct sample_layout *layout,
                           struct sample_parts *parts, struct codec_item *item)
{
    uint32_t size = 0;

    parts->abi = column_byte(&codec->columns, COLUMN_CHOICE, (unsigned)parts->abi);
    for (unsigned number = 0; parts->abi && number < USER_REGISTERS_MAX; number++) {
        if (!(layout->registers_mask >> number & 1))
            continue;

        uint64_t value = item ? 0 : bytes_u64(parts->registers.bytes + size, codec->big_endian);

        value = column_delta(&codec->columns, &codec->history.registers[number], value);
        if (item)
            bytes_store(item->registers + size, value, 8, codec->big_endian);
        size += 8;
    }
    if (item)
        parts->registers = (struct sample_span){item->registers, size};
}

/* The length of the run from `at` whose words all equal the mirror's, or all differ from it. */
static uint32_t measure_run(const struct codec *codec, struct sample_span stack, uint32_t base,
                            uint32_t at, bool equal)
{
    uint32_t end = at;

    while (end + 4 <= stack.size &&
           (bytes_u32(stack.bytes + end, NATIVE_BIG_ENDIAN) ==
            bytes_u32(codec->stack_mirror + (base + end) % CODEC_MIRROR_BYTES,
                      NATIVE_BIG_ENDIAN)) == equal)
        end += 4;
    return (equal || end + 4 <= stack.size ? end : stack.size) - at;
}

/* Codes a stack copy as runs, in turn: a count of words that are as in the mirror, and a count of
 * bytes that differ, followed by those bytes. `base` is the copy's place in the mirror. */
static void code_stack(struct codec *codec, uint32_t base, struct sample_span *stack,
                       struct codec_item *item)
{
    struct columns *columns = &codec->columns;
    uint32_t size = stack->size;

    codec->used_stack_mirror = true;
    for (uint32_t at = 0; at < size && !columns->failed;) {
        uint64_t same = item ? 0 : measure_run(codec, *stack, base, at, true) / 4;
        uint32_t from = at + 4 * (uint16_t)column_number(columns, COLUMN_RUN, same);
        uint64_t other = item ? 0 : measure_run(codec, *stack, base, from, false);
        uint32_t to = from + (uint16_t)column_number(columns, COLUMN_GAP, other);
        const uint8_t *fresh = column_bytes(columns, item ? NULL : stack->bytes + from, to - from);

        columns->failed |= to == at || to > size;
        for (uint32_t i = from; i < to && !columns->failed; i++)
            codec->stack_mirror[(base + i) % CODEC_MIRROR_BYTES] = fresh[i - from];
        at = to;
    }
    for (uint32_t i = 0; item && i < size; i++)
        item->stack[i] = codec->stack_mirror[(base + i) % CODEC_MIRROR_BYTES];
    if (item)
        stack->bytes = item->stack;
}

void codec_code_copy(struct codec *codec, const struct sample_layout *layout,
                     struct sample_parts *parts, struct codec_item *item)
{
    struct codec_history *history = &codec->history;

    if (layout->sample_type & PERF_SAMPLE_REGS_USER)
        code_registers(codec, layout, parts, item);
    if (!(layout->sample_type & PERF_SAMPLE_STACK_USER))
        return;
    parts->stack_room =
        (uint16_t)column_delta(&codec->columns, &history->stack_room, parts->stack_room);

    uint64_t unwritten =
        column_number(&codec->columns, COLUMN_DATA, parts->stack_room - parts->stack.size);
    /* Threads' stacks have the same low address bits, and would overwrite each other there. */
    uint32_t shift =
        (uint32_t)(parts->words[WORD_TID] ^ parts->words[WORD_TID] >> 32) * MIRROR_THREAD_SHIFT;

    codec->columns.failed |= unwritten > parts->stack_room;
    parts->stack.size = codec->columns.failed ? 0 : parts->stack_room - (uint32_t)unwritten;
    code_stack(codec, ((uint32_t)history->registers[layout->sp_register] + shift) & ~3U,
               &parts->stack, item);
}

/* The stack pointer comes first, since other pointers are coded relative to it. It is a list of one
 * entry, whose position is the PERF_SAMPLE_REGS_ABI. False for a kernel thread, whose list is
 * empty. */
static bool code_stack_pointer(struct codec *codec, const struct sample_parts *parts,
                               struct lean_view *view, struct codec_item *item)
{
    struct pointer_predictor predictor =
        start_predictor(codec, LIST_STACK_POINTER, parts->words[WORD_IP], 0, 4);
    uint32_t abi = (uint32_t)parts->abi;

    if (!predictor_code(&predictor, abi, &abi, &view->sp))
        return false;
    codec->columns.failed |= abi != PERF_SAMPLE_REGS_ABI_32 && abi != PERF_SAMPLE_REGS_ABI_64;
    view->word_size = abi == PERF_SAMPLE_REGS_ABI_32 ? 4 : 8;
    if (item)
        item->lean.abi = (uint8_t)abi;
    predictor_finish(&predictor);
    return true;
}

/* A list whose positions are the PERF_REG_* numbers. The first loop encodes; the second codes the
 * end of the list, or decodes all of it. */
static void code_lean_registers(struct codec *codec, const struct sample_layout *layout,
                                const struct sample_parts *parts, const struct lean_view *view,
                                struct codec_item *item)
{
    struct pointer_predictor predictor =
        start_predictor(codec, LIST_REGISTERS, parts->words[WORD_IP], view->sp, view->word_size);
    const uint8_t *next = parts->registers.bytes;
    uint32_t number = 0;
    uint64_t value = 0;

    for (uint64_t left = item ? 0 : layout->registers_mask; left; left >>= 1, number++) {
        if (!(left & 1))
            continue;
        value = bytes_u64(next, codec->big_endian);
        next += 8;
        if (number != layout->sp_register && lean_keeps_register(view, number, value))
            predictor_code(&predictor, true, &number, &value);
    }
    while (predictor_code(&predictor, false, &number, &value) && item) {
        item->lean.known |= (uint64_t)1 << number % USER_REGISTERS_MAX;
        item->lean.registers[number % USER_REGISTERS_MAX] = value;
    }
}

/* A copy has the full size, unless it runs into the top of the stack. So its size is predicted from
 * the largest so far, and from where the last shorter one ended. */
static uint32_t code_copy_size(struct codec *codec, const struct lean_view *view)
{
    struct codec_history *history = &codec->history;
    uint64_t to_top = history->stack_top - view->sp;
    uint64_t expected = to_top < history->stack_room ? to_top : history->stack_room;
    uint64_t size = view->stack.size;

    size = (uint16_t)column_delta(&codec->columns, &expected, size);
    if (size > history->stack_room)
        history->stack_room = size;
    if (size < history->stack_room || to_top < size)
        history->stack_top = view->sp + size + (size == history->stack_room ? UINT16_MAX : 0);
    return (uint32_t)size;
}

/* How much of a copy is compared with the previous one. Where the kernel's copy runs into the top
 * of a stack, its end varies by a few words, so it is rounded down. */
static uint32_t compared_size(const struct lean_view *view, uint32_t size)
{
    return size - 1 - ((uint32_t)view->sp + size - 1) % TOP_ALIGNMENT;
}

/* The previous stack with the same top, which is the same thread's; or else the next slot in turn,
 * emptied. NULL if the copy is too large to keep, or too small to be worth it. */
static struct previous_stack *find_previous(struct codec *codec, const struct lean_view *view,
                                            uint32_t size)
{
    struct codec_history *history = &codec->history;
    uint64_t top = view->sp + compared_size(view, size);
    struct previous_stack *previous;

    if (size > CODEC_PREVIOUS_BYTES || size < SPAN_ALIGNMENT || view->sp % view->word_size)
        return NULL;
    for (previous = history->previous; previous < history->previous + CODEC_PREVIOUS_STACKS;
         previous++)
        if (previous->top == top && previous->word_size == view->word_size)
            return previous;
    previous = &history->previous[history->previous_count++ % CODEC_PREVIOUS_STACKS];
    *previous = (struct previous_stack){.top = top, .word_size = view->word_size};
    return previous;
}

/* The offset of the first difference from `at` on, or `size`. It is hot, and so unrolled. */
static __attribute__((noinline)) uint32_t find_change(const uint8_t *old, const uint8_t *now,
                                                      uint32_t at, uint32_t size)
{
    typedef const uint32_t __attribute__((may_alias)) word;
    word *a = (word *)(old + at), *b = (word *)(now + at);

    for (; at + 32 <= size; at += 32, a += 8, b += 8)
        if (a[0] != b[0] || a[1] != b[1] || a[2] != b[2] || a[3] != b[3] || a[4] != b[4] ||
            a[5] != b[5] || a[6] != b[6] || a[7] != b[7])
            break;
    while (at < size && *a++ == *b++)
        at += 4;
    return at;
}

/* Encodes the words that lean.c keeps, by their position on the stack. After each, it looks how far
 * the stack is as it was in `previous`. If that is far enough, one entry with the value 0 stands
 * for all the kept words up to there.
 *
 * `old` is the previous copy, placed so that equal offsets are equal stack addresses. It is brought
 * up to date on the way, as far as `stored`. Comparing starts at `compare_from`. */
static void put_lean_words(struct codec *codec, struct pointer_predictor *predictor,
                           const struct lean_view *view, struct previous_stack *previous)
{
    const uint8_t *now = view->stack.bytes;
    uint32_t size = compared_size(view, view->stack.size), position = 0, stored = 0,
             compare_from = UINT32_MAX;
    uint8_t *old = NULL;
    uint64_t value;

    if (previous) {
        old = codec->stack_mirror +
              (previous - codec->history.previous + 1) * CODEC_PREVIOUS_BYTES - size;
        /* With new code ranges, the same bytes may give other words. */
        if (previous->code_changes == view->filter->changes)
            compare_from = (size > previous->size ? size - previous->size : 0) + LEAN_LOOK_BACK;
        previous->code_changes = view->filter->changes;
        codec->used_stack_mirror = true;
    }
    for (; lean_next_word(view, &position, &value); position++) {
        uint32_t at = (position + 1) * view->word_size, end;

        predictor_code(predictor, true, &position, &value);
        if (at < compare_from || at >= size)
            continue;
        end = find_change(old, now, at - LEAN_LOOK_BACK, size);
        compare_from = end + LEAN_LOOK_BACK;
        if (end < at + SPAN_ALIGNMENT)
            continue;
        /* A span that ends at a round address is easy to predict. */
        if (end < size)
            end -= ((uint32_t)view->sp + end) % SPAN_ALIGNMENT;
        memcpy(old + stored, now + stored, at - stored);
        stored = end;
        position = end / view->word_size - 1;
        value = 0;
        predictor_code(predictor, true, &position, &value);
    }
    predictor_code(predictor, false, &position, &value);
    if (old)
        memcpy(old + stored, now + stored, size - stored);
}

/* The reverse of put_lean_words(). For an unchanged span it copies the previous words in that span,
 * whose offsets move by as much as the stack pointer has. */
static void take_lean_words(struct codec *codec, struct pointer_predictor *predictor,
                            const struct lean_view *view, uint32_t size,
                            struct previous_stack *previous, struct codec_item *item)
{
    struct stack_word *old =
        item->previous_words[previous ? previous - codec->history.previous : 0];
    uint32_t position = 0, count = 0, passed = 0, from = 0;
    uint64_t value = 0;

    while (predictor_code(predictor, false, &position, &value)) {
        uint32_t offset = position * predictor->word_size;

        codec->columns.failed |= offset + predictor->word_size > size || (!value && !previous);
        if (codec->columns.failed)
            break;
        if (value)
            item->words[count++] = (struct stack_word){offset, value};
        for (; !value && passed < previous->word_count; passed++) {
            int64_t moved =
                (int64_t)old[passed].offset + compared_size(view, size) - previous->size;

            if (moved > offset)
                break;
            if (moved >= from)
                item->words[count++] = (struct stack_word){(uint32_t)moved, old[passed].value};
        }
        from = offset + predictor->word_size;
    }
    item->lean.word_count = count;
    if (previous) {
        previous->word_count = count;
        memcpy(old, item->words, count * sizeof *old);
    }
}

static void code_lean_words(struct codec *codec, uint64_t ip, const struct lean_view *view,
                            uint32_t size, struct codec_item *item)
{
    struct pointer_predictor predictor =
        start_predictor(codec, LIST_STACK, ip, view->sp, view->word_size);
    struct previous_stack *previous = find_previous(codec, view, size);

    if (item)
        take_lean_words(codec, &predictor, view, size, previous, item);
    else
        put_lean_words(codec, &predictor, view, previous);
    if (previous)
        previous->size = compared_size(view, size);
}

void codec_code_lean(struct codec *codec, const struct sample_layout *layout,
                     const struct sample_parts *parts, const struct lean_filter *filter,
                     struct codec_item *item)
{
    struct lean_view view = {filter, parts->stack,
                             sample_register(layout, parts, layout->sp_register, codec->big_endian),
                             0, codec->big_endian};

    if (item)
        item->lean = (struct lean_stack){.words = item->words};
    if (!code_stack_pointer(codec, parts, &view, item))
        return;
    code_lean_registers(codec, layout, parts, &view, item);

    uint32_t size = code_copy_size(codec, &view);

    code_lean_words(codec, parts->words[WORD_IP], &view, size, item);
    if (item) {
        item->lean.size = size;
        item->lean.known |= (uint64_t)1 << layout->sp_register;
        item->lean.registers[layout->sp_register] = view.sp;
    }
}
