/* A lean stack as the filter leaves it. It is three lists for the pointer predictor: the stack
 * pointer, the registers and the stack words. A long span of the stack that hasn't changed since
 * the thread's previous sample is sent as its length alone. */

#include "shared/stream/codec_parts.h"

enum {
    SPAN_ALIGNMENT = 256, /* Also the least length of an unchanged span. */
    TOP_ALIGNMENT = 64,
};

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

    /* Each copy ends where its slot does, since two copies share their top and not their SP. */
    if (previous) {
        old = codec->stack_mirror +
              (previous - codec->history.previous + 1) * CODEC_PREVIOUS_BYTES - size;
        if (previous->version == lean_version(view))
            compare_from = (size > previous->size ? size - previous->size : 0) + LEAN_LOOK_BACK;
        previous->version = lean_version(view);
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
    uint32_t position = 0, count = 0, old_index = 0, span_start = 0;
    uint64_t value = 0;

    while (predictor_code(predictor, false, &position, &value)) {
        uint32_t offset = position * predictor->word_size;

        codec->coder.failed |= offset + predictor->word_size > size || (!value && !previous);
        if (codec->coder.failed)
            break;
        if (value)
            item->words[count++] = (struct stack_word){offset, value};
        for (; !value && old_index < previous->word_count; old_index++) {
            int64_t moved =
                (int64_t)old[old_index].offset + compared_size(view, size) - previous->size;

            if (moved > offset)
                break;
            if (moved >= span_start)
                item->words[count++] = (struct stack_word){(uint32_t)moved, old[old_index].value};
        }
        span_start = offset + predictor->word_size;
    }
    item->lean.word_count = count;
    if (previous) {
        previous->word_count = count;
        memcpy(old, item->words, count * sizeof *old);
    }
}

void code_filtered_stack(struct codec *codec, struct sample_origin *origin, struct lean_view *view,
                         uint64_t ip, uint32_t ip_id, struct codec_item *item)
{
    struct pointer_predictor predictor = codec_start_list(codec, LIST_STACK_POINTER, ip, ip_id);

    /* It comes first, since other pointers are coded relative to it. */
    view->sp = code_address(predictor.addresses, predictor.coder,
                            predictor_code_single(&predictor, view->sp), view->sp);
    predictor = codec_start_list(codec, LIST_REGISTERS, ip, ip_id);
    predictor.sp = view->sp;
    code_lean_registers(&predictor, view, UINT64_MAX, item);

    uint32_t size = code_copy_size(codec, origin, view);
    struct previous_stack *previous = find_previous(codec, view, size);

    predictor = codec_start_list(codec, LIST_STACK, ip, ip_id);
    predictor.sp = view->sp;
    predictor.word_size = view->word_size;
    if (item) {
        take_lean_words(codec, &predictor, view, size, previous, item);
        item->lean.size = size;
    } else {
        put_lean_words(codec, &predictor, view, previous);
    }
    if (previous)
        previous->size = compared_size(view, size);
}
