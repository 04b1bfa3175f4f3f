/* The codec's work on a sample's callers: chains, registers, stack copies and lean stacks. */
#include <linux/perf_event.h>

#include "shared/codec.h"

enum { KEPT_STEP = 512 };

static struct trail start_trail(struct codec *codec, enum trail_kind kind, uint64_t ip, uint64_t sp,
                                unsigned word_size)
{
    codec->used_trails = true;
    return (struct trail){.memory = &codec->trails,
                          .places = &codec->history.places,
                          .columns = &codec->columns,
                          .kind = kind,
                          .ip = ip,
                          .sp = sp,
                          .word_size = word_size};
}

void codec_code_chain(struct codec *codec, struct sample_parts *parts, struct codec_item *item)
{
    struct trail trail = start_trail(codec, TRAIL_CHAIN, parts->words[WORD_IP], 0, 8);
    uint32_t size = 0;

    for (;; size += 8) {
        bool more = !item && size < parts->chain.size;
        uint64_t value = more ? bytes_u64(parts->chain.bytes + size, codec->big_endian) : 0;
        uint32_t position = size / 8;

        if (!trail_code(&trail, more, &position, &value))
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

        value = column_change(&codec->columns, &codec->history.registers[number], value);
        if (item)
            bytes_store(item->registers + size, value, 8, codec->big_endian);
        size += 8;
    }
    if (item)
        parts->registers = (struct sample_span){item->registers, size};
}

/* The length of the run from `at` whose words all equal the shadow's, or all differ from it. */
static uint32_t measure_run(const struct codec *codec, struct sample_span stack, uint32_t base,
                            uint32_t at, bool equal)
{
    uint32_t end = at;

    while (end + 4 <= stack.size && (bytes_u32(stack.bytes + end, NATIVE_BIG_ENDIAN) ==
                                     bytes_u32(codec->shadow + (base + end) % CODEC_SHADOW_BYTES,
                                               NATIVE_BIG_ENDIAN)) == equal)
        end += 4;
    return (equal || end + 4 <= stack.size ? end : stack.size) - at;
}

/* The shadow holds what was last seen at each stack address, and only changes travel. */
static void code_stack(struct codec *codec, uint32_t base, struct sample_span *stack,
                       struct codec_item *item)
{
    struct columns *columns = &codec->columns;
    uint32_t size = stack->size;

    codec->used_shadow = true;
    for (uint32_t at = 0; at < size && !columns->failed;) {
        uint64_t same = item ? 0 : measure_run(codec, *stack, base, at, true) / 4;
        uint32_t from = at + 4 * (uint16_t)column_number(columns, COLUMN_RUN, same);
        uint64_t other = item ? 0 : measure_run(codec, *stack, base, from, false);
        uint32_t to = from + (uint16_t)column_number(columns, COLUMN_GAP, other);
        const uint8_t *fresh = column_bytes(columns, item ? NULL : stack->bytes + from, to - from);

        columns->failed |= to == at || to > size;
        for (uint32_t i = from; i < to && !columns->failed; i++)
            codec->shadow[(base + i) % CODEC_SHADOW_BYTES] = fresh[i - from];
        at = to;
    }
    for (uint32_t i = 0; item && i < size; i++)
        item->stack[i] = codec->shadow[(base + i) % CODEC_SHADOW_BYTES];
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
        (uint16_t)column_change(&codec->columns, &history->stack_room, parts->stack_room);

    uint64_t unwritten =
        column_number(&codec->columns, COLUMN_DATA, parts->stack_room - parts->stack.size);
    /* Threads have their stacks at like offsets, so each is shifted. */
    uint32_t shift =
        (uint32_t)(parts->words[WORD_TID] ^ parts->words[WORD_TID] >> 32) * 0x9e3U * 16;

    codec->columns.failed |= unwritten > parts->stack_room;
    parts->stack.size = codec->columns.failed ? 0 : parts->stack_room - (uint32_t)unwritten;
    code_stack(codec, ((uint32_t)history->registers[layout->sp_register] + shift) & ~3U,
               &parts->stack, item);
}

static uint64_t register_value(const struct codec *codec, const struct sample_layout *layout,
                               const struct sample_parts *parts, unsigned number)
{
    size_t offset = 0;

    for (uint64_t below = layout->registers_mask & (((uint64_t)1 << number) - 1); below;
         below &= below - 1)
        offset += 8;
    return offset < parts->registers.size
               ? bytes_u64(parts->registers.bytes + offset, codec->big_endian)
               : 0;
}

/* The stack pointer comes first, since the rest is told from there. Its position is the ABI, and a
 * kernel thread has none. */
static bool code_stack_pointer(struct codec *codec, const struct sample_parts *parts,
                               struct lean_view *view, struct codec_item *item)
{
    struct trail trail = start_trail(codec, TRAIL_STACK_POINTER, parts->words[WORD_IP], 0, 4);
    uint32_t abi = (uint32_t)parts->abi;

    if (!trail_code(&trail, abi, &abi, &view->sp))
        return false;
    codec->columns.failed |= abi != PERF_SAMPLE_REGS_ABI_32 && abi != PERF_SAMPLE_REGS_ABI_64;
    view->word_size = abi == PERF_SAMPLE_REGS_ABI_32 ? 4 : 8;
    if (item)
        item->lean.abi = (uint8_t)abi;
    trail_finish(&trail);
    return true;
}

static void code_lean_registers(struct codec *codec, const struct sample_layout *layout,
                                const struct sample_parts *parts, const struct lean_view *view,
                                struct codec_item *item)
{
    struct trail trail =
        start_trail(codec, TRAIL_REGISTERS, parts->words[WORD_IP], view->sp, view->word_size);
    const uint8_t *next = parts->registers.bytes;
    uint32_t number = 0;
    uint64_t value = 0;

    for (uint64_t left = item ? 0 : layout->registers_mask; left; left >>= 1, number++) {
        if (!(left & 1))
            continue;
        value = bytes_u64(next, codec->big_endian);
        next += 8;
        if (number != layout->sp_register && lean_keeps_register(view, number, value))
            trail_code(&trail, true, &number, &value);
    }
    while (trail_code(&trail, false, &number, &value) && item) {
        item->lean.known |= (uint64_t)1 << number % USER_REGISTERS_MAX;
        item->lean.registers[number % USER_REGISTERS_MAX] = value;
    }
}

/* A copy is as long as the last one, or it ends where the last one did: at the top of the stack. */
static uint32_t code_copy_size(struct codec *codec, const struct lean_view *view)
{
    struct codec_history *history = &codec->history;
    uint64_t to_top = history->stack_top - view->sp;
    uint64_t expected = to_top < history->stack_room ? to_top : history->stack_room;
    uint64_t size = view->stack.size;

    size = (uint16_t)column_change(&codec->columns, &expected, size);
    if (size > history->stack_room)
        history->stack_room = size;
    if (size < history->stack_room || to_top < size)
        history->stack_top = view->sp + size + (size == history->stack_room ? UINT16_MAX : 0);
    return (uint32_t)size;
}

static bool same_16_bytes(const uint8_t *a, const uint8_t *b)
{
    uint32_t x[4], y[4];

    __builtin_memcpy(x, __builtin_assume_aligned(a, 4), sizeof x);
    __builtin_memcpy(y, __builtin_assume_aligned(b, 4), sizeof y);
    return !((x[0] ^ y[0]) | (x[1] ^ y[1]) | (x[2] ^ y[2]) | (x[3] ^ y[3]));
}

/* The slot of the stack with this top, or else the next in turn, emptied. NULL if it can't be kept.
 */
static struct kept_stack *find_kept(struct codec *codec, const struct lean_view *view,
                                    uint32_t size)
{
    struct codec_history *history = &codec->history;
    struct kept_stack *kept;

    if (size > CODEC_KEPT_BYTES || size < KEPT_STEP || (size | view->sp) % view->word_size)
        return NULL;
    for (kept = history->kept; kept < history->kept + CODEC_KEPT_STACKS; kept++)
        if (kept->top == view->sp + size && kept->word_size == view->word_size)
            return kept;
    kept = &history->kept[history->kept_count++ % CODEC_KEPT_STACKS];
    *kept = (struct kept_stack){.top = view->sp + size, .word_size = view->word_size};
    return kept;
}

/* Keeps a copy. Returns the offset from which it has the same words to send as the one before. */
static uint32_t keep_bytes(struct codec *codec, struct kept_stack *kept,
                           const struct lean_view *view)
{
    uint32_t size = view->stack.size, at = size;
    uint32_t floor = size > kept->size ? size - kept->size : 0;
    uint8_t *old = codec->shadow + (kept - codec->history.kept + 1) * CODEC_KEPT_BYTES - size;
    const uint8_t *now = view->stack.bytes;

    codec->used_shadow = true;
    while (kept->code_changes == view->filter->changes && at >= floor + 16 &&
           same_16_bytes(old + at - 16, now + at - 16))
        at -= 16;
    memcpy(old, now, at);
    kept->code_changes = view->filter->changes;
    /* The choice of a word depends on a few below it. A round address is easy to predict. */
    return ((uint32_t)view->sp + at + 32 + KEPT_STEP - 1) / KEPT_STEP * KEPT_STEP -
           (uint32_t)view->sp;
}

/* Appends the kept stack's words that lie above the last one decoded. */
static void add_kept_words(struct codec_item *item, const struct stack_word *words,
                           const struct kept_stack *kept, uint32_t size)
{
    uint32_t last = item->lean.word_count ? item->words[item->lean.word_count - 1].offset : 0;

    for (uint32_t i = 0; i < kept->word_count; i++) {
        int64_t offset = (int64_t)words[i].offset + size - kept->size;

        if (offset > last)
            item->words[item->lean.word_count++] =
                (struct stack_word){(uint32_t)offset, words[i].value};
    }
}

/* A stack's outer frames seldom change, and most of its words are theirs. So the words travel only
 * up to the first in the unchanged part, and a bit says that the rest is as before. */
static void code_lean_words(struct codec *codec, uint64_t ip, const struct lean_view *view,
                            uint32_t size, struct codec_item *item)
{
    struct trail trail = start_trail(codec, TRAIL_STACK, ip, view->sp, view->word_size);
    struct kept_stack *kept = find_kept(codec, view, size);
    uint32_t same_from = kept && !item ? keep_bytes(codec, kept, view) : UINT32_MAX;
    uint32_t position = 0;
    uint64_t value = 0;
    bool rest_is_same = false;

    for (; trail_code(&trail, !item && !rest_is_same && lean_next_word(view, &position, &value),
                      &position, &value);
         position++) {
        rest_is_same = position * view->word_size >= same_from;
        codec->columns.failed |= (position + 1) * view->word_size > size;
        if (item && !codec->columns.failed)
            item->words[item->lean.word_count++] =
                (struct stack_word){position * view->word_size, value};
    }
    if (!kept)
        return;
    rest_is_same = kept->size && column_bits(&codec->columns, rest_is_same, 1);
    if (item) {
        struct stack_word *words = item->kept_words[kept - codec->history.kept];

        if (rest_is_same)
            add_kept_words(item, words, kept, size);
        kept->word_count = item->lean.word_count;
        memcpy(words, item->words, kept->word_count * sizeof *words);
    }
    kept->size = size;
}

void codec_code_lean(struct codec *codec, const struct sample_layout *layout,
                     const struct sample_parts *parts, const struct lean_filter *filter,
                     struct codec_item *item)
{
    struct lean_view view = {filter, parts->stack,
                             register_value(codec, layout, parts, layout->sp_register), 0,
                             codec->big_endian};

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
