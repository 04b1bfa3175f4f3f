#include "host/perfdata/lean_codec.h"

#include <zstd.h>

#include "host/base/memory.h"
#include "host/perfdata/inflater.h"
#include "shared/cursor.h"

enum {
    SLOTS = 256,
    BATCH_SIZE = 64 << 10,
    COMPRESSION_LEVEL = 5,
    NEAR_STACK = 1 << 17,
    /* The longest encoding of a stack: five numbers for each word, and the registers. */
    CODE_SIZE_MAX = (LEAN_WORDS_MAX + USER_REGISTERS_MAX) * 5 * VARINT_MAX,
};

struct addressed_word {
    uint64_t address, value;
};

typedef VEC(struct addressed_word) word_list;

/* The last stack of the threads that share a slot. */
struct thread_slot {
    uint64_t base, registers[USER_REGISTERS_MAX];
    word_list words;
};

struct lean_history {
    struct thread_slot slots[SLOTS];
    word_list next; /* The stack being coded. Afterwards it is swapped with its slot's. */
};

static void history_advance(struct lean_history *history, struct thread_slot *slot)
{
    word_list spare = slot->words;

    slot->words = history->next;
    history->next = spare;
    history->next.count = 0;
}

static void history_deinit(struct lean_history *history)
{
    for (size_t i = 0; i < SLOTS; i++)
        vec_deinit(&history->slots[i].words);
    vec_deinit(&history->next);
}

struct lean_encoder {
    struct lean_history history;
    unsigned stack_register;
    struct buffer batch;
    ZSTD_CCtx *zstd;
};

struct lean_encoder *lean_encoder_create(const struct cpu *cpu)
{

    struct lean_encoder *encoder = memory_alloc(1, sizeof *encoder);

    encoder->stack_register = cpu->perf_sp;
    encoder->zstd = memory_require(ZSTD_createCCtx());
    ZSTD_CCtx_setParameter(encoder->zstd, ZSTD_c_compressionLevel, COMPRESSION_LEVEL);
    return encoder;
}

void lean_encoder_destroy(struct lean_encoder *encoder)
{
    if (!encoder)
        return;
    history_deinit(&encoder->history);
    vec_deinit(&encoder->batch);
    ZSTD_freeCCtx(encoder->zstd);
    free(encoder);
}

static void compress_batch(struct lean_encoder *encoder, ZSTD_EndDirective how, struct buffer *out)
{
    ZSTD_inBuffer from = {encoder->batch.items, encoder->batch.count, 0};
    size_t pending;

    do {
        vec_reserve(out, out->count + BATCH_SIZE);

        ZSTD_outBuffer to = {out->items, out->capacity, out->count};

        pending = ZSTD_compressStream2(encoder->zstd, &to, &from, how);
        /* With valid parameters, only an allocation can fail. */
        memory_require(ZSTD_isError(pending) ? NULL : out);
        out->count = to.pos;
    } while (from.pos < from.size || (how == ZSTD_e_end && pending));
    encoder->batch.count = 0;
}

/* A pointer into the stack is stored relative to its own address, and any other as it is. A call's
 * frame then has the same bytes at any depth, which zstd finds as a repeat. */
static void put_value(struct buffer *out, uint64_t step, uint64_t value, uint64_t origin)
{
    bool near = zigzag_encode(value - origin) < NEAR_STACK;

    buffer_add_uleb(out, step << 1 | near);
    buffer_add_uleb(out, near ? zigzag_encode(value - origin) : value);
}

static void put_registers(struct buffer *out, struct thread_slot *slot,
                          const struct lean_stack *stack)
{
    uint64_t changed = 0;

    for (unsigned i = 0; i < USER_REGISTERS_MAX; i++)
        if ((stack->known >> i & 1) && stack->registers[i] != slot->registers[i])
            changed |= UINT64_C(1) << i;
    buffer_add_uleb(out, stack->known);
    buffer_add_uleb(out, changed);
    for (; changed; changed &= changed - 1) {
        int i = __builtin_ctzll(changed);

        slot->registers[i] = stack->registers[i];
        put_value(out, 0, stack->registers[i], slot->base);
    }
}

/* Moves `*at` up to the word's address, and tells whether the same word is there. */
static bool find_word(const word_list *old, size_t *at, const struct addressed_word *word)
{
    while (*at < old->count && old->items[*at].address < word->address)
        ++*at;
    return *at < old->count && old->items[*at].address == word->address &&
           old->items[*at].value == word->value;
}

/* Alternates between runs of new words and runs that the previous stack has too. */
static void put_words(struct buffer *out, const word_list *old, const word_list *words,
                      uint64_t base)
{
    size_t old_done = 0;

    buffer_add_uleb(out, words->count);
    for (size_t done = 0; done < words->count;) {
        size_t old_at = old_done, end = done, same = 0;

        while (end < words->count && !find_word(old, &old_at, &words->items[end]))
            end++;
        buffer_add_uleb(out, end - done);
        for (; done < end; done++) {
            const struct addressed_word *word = &words->items[done];

            put_value(out, (uint32_t)(word->address - (done ? word[-1].address : base)),
                      word->value, word->address);
        }
        while (done + same < words->count && old_at + same < old->count &&
               !memcmp(&words->items[done + same], &old->items[old_at + same], sizeof *old->items))
            same++;
        buffer_add_uleb(out, old_at - old_done);
        buffer_add_uleb(out, same);
        done += same;
        old_done = old_at + same;
    }
}

void lean_encode(struct lean_encoder *encoder, int32_t tid, const struct lean_stack *stack,
                 struct buffer *out)
{
    struct lean_history *history = &encoder->history;
    struct buffer *batch = &encoder->batch;
    struct thread_slot *slot = &history->slots[(uint32_t)tid % SLOTS];
    unsigned sp = encoder->stack_register;
    uint64_t base = stack->known >> sp & 1 ? stack->registers[sp] : slot->base;

    buffer_add_int(batch, (uint32_t)tid % SLOTS, 1, false);
    buffer_add_int(batch, stack->abi, 1, false);
    buffer_add_uleb(batch, zigzag_encode(base - slot->base));
    buffer_add_uleb(batch, stack->size);
    slot->base = base;
    put_registers(batch, slot, stack);
    for (uint32_t i = 0; i < stack->word_count && i < LEAN_WORDS_MAX; i++)
        vec_push(&history->next,
                 (struct addressed_word){base + stack->words[i].offset, stack->words[i].value});
    put_words(batch, &slot->words, &history->next, base);
    history_advance(history, slot);
    if (batch->count >= BATCH_SIZE)
        compress_batch(encoder, ZSTD_e_continue, out);
}

void lean_encoder_finish(struct lean_encoder *encoder, struct buffer *out)
{
    compress_batch(encoder, ZSTD_e_end, out);
}

struct lean_decoder {
    struct lean_history history;
    struct inflater inflater;
    bool failed;
};

struct lean_decoder *lean_decoder_create(const uint8_t *bytes, size_t size)
{
    struct lean_decoder *decoder = memory_alloc(1, sizeof *decoder);

    inflater_feed(&decoder->inflater, bytes, size);
    return decoder;
}

void lean_decoder_destroy(struct lean_decoder *decoder)
{
    if (!decoder)
        return;
    history_deinit(&decoder->history);
    inflater_deinit(&decoder->inflater);
    free(decoder);
}

size_t lean_decoder_position(const struct lean_decoder *decoder)
{
    return decoder->inflater.input.pos;
}

static uint64_t take_value(struct cursor *in, bool near, uint64_t origin)
{
    uint64_t code = cursor_uleb(in);

    return near ? origin + zigzag_decode(code) : code;
}

static void take_words(struct cursor *in, const struct thread_slot *slot, word_list *words)
{
    uint64_t count = cursor_uleb(in);
    size_t old_at = 0;

    if (count > LEAN_WORDS_MAX) {
        cursor_fail(in);
        return;
    }
    vec_reserve(words, count);
    while (words->count < count && !in->failed) {
        for (uint64_t fresh = cursor_uleb(in); fresh && words->count < count; fresh--) {
            uint64_t step = cursor_uleb(in);
            uint64_t address = (words->count ? vec_last(words)->address : slot->base) + (step >> 1);

            words->items[words->count++] =
                (struct addressed_word){address, take_value(in, step & 1, address)};
        }

        uint64_t skipped = cursor_uleb(in);
        uint64_t same = cursor_uleb(in);
        size_t old_left = slot->words.count - old_at;

        if (skipped > old_left || same > old_left - skipped || same > count - words->count) {
            cursor_fail(in);
            return;
        }
        old_at += skipped;
        for (; same; same--)
            words->items[words->count++] = slot->words.items[old_at++];
    }
}

static const struct lean_stack *take_stack(struct cursor *in, struct lean_history *history,
                                           struct arena *arena)
{
    struct thread_slot *slot = &history->slots[cursor_u8(in)];
    struct lean_stack *stack = arena_new(arena, struct lean_stack);

    stack->abi = cursor_u8(in);
    slot->base += zigzag_decode(cursor_uleb(in));
    stack->size = (uint32_t)cursor_uleb(in);
    stack->known = cursor_uleb(in);
    for (uint64_t changed = cursor_uleb(in); changed; changed &= changed - 1) {
        bool near = cursor_uleb(in) & 1;

        slot->registers[__builtin_ctzll(changed)] = take_value(in, near, slot->base);
    }
    for (uint64_t known = stack->known; known; known &= known - 1)
        stack->registers[__builtin_ctzll(known)] = slot->registers[__builtin_ctzll(known)];
    take_words(in, slot, &history->next);
    history_advance(history, slot);

    struct stack_word *words = arena_alloc(arena, slot->words.count * sizeof *words);

    vec_each(word, &slot->words)
        words[stack->word_count++] =
            (struct stack_word){(uint32_t)(word->address - slot->base), word->value};
    stack->words = words;
    return in->failed ? NULL : stack;
}

const struct lean_stack *lean_decode(struct lean_decoder *decoder, struct arena *arena)
{
    struct inflater *inflater = &decoder->inflater;
    struct error ignored;

    if (decoder->failed)
        return NULL;
    /* What comes before any damage is still good. */
    inflater_fill(inflater, CODE_SIZE_MAX, &ignored);

    struct cursor in = cursor_over(inflater_bytes(inflater), inflater_size(inflater), false);
    const struct lean_stack *stack = take_stack(&in, &decoder->history, arena);

    inflater->taken += cursor_offset(&in);
    decoder->failed = !stack;
    return stack;
}
