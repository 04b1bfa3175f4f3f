/* The codec's work on a sample's callers, unless its stack is lean:
 *
 * - A call chain is a list of addresses, which goes through the pointer predictor.
 * - A full stack copy travels as the bytes that differ from the stack mirror, in which both ends
 *   keep the bytes last seen at each stack address. */

#include "shared/perf_abi.h"
#include "shared/stream/codec_parts.h"

enum { MIRROR_THREAD_STRIDE = 0x9e30 }; /* Scatters threads' stacks over the mirror. */

struct pointer_predictor codec_start_list(struct codec *codec, enum pointer_list_kind kind,
                                          uint64_t ip, uint32_t clue)
{
    codec->used_predictor_table = true;
    return (struct pointer_predictor){.table = &codec->predictor_table,
                                      .addresses = &codec->history.addresses,
                                      .coder = &codec->coder,
                                      .kind = kind,
                                      .ip = ip,
                                      .clue = clue,
                                      .last_address = ADDRESS_ID_NONE};
}

void code_chain(struct codec *codec, struct sample_parts *parts, uint32_t ip_id,
                struct codec_item *item)
{
    struct pointer_predictor predictor =
        codec_start_list(codec, LIST_CHAIN, parts->words[WORD_IP], ip_id);
    uint32_t size = 0;

    /* A lean sample in user code has no chain. Bit 0 of `misc` is set for one in the kernel. */
    if (code_flag(&codec->coder, &codec->history.models.has_no_chain[parts->misc & 1],
                  !parts->chain.size))
        return;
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
        codec->coder.failed |= size > sizeof item->chain;
        parts->chain = (struct sample_span){item->chain, size};
    }
}

/* Like code_change(), but into the bytes for deflate. The same registers tend to change together,
 * and deflate finds such patterns. */
static uint64_t code_data_change(struct coder *coder, uint64_t *last, uint64_t value)
{
    return *last += zigzag_decode(code_data_number(coder, zigzag_encode(value - *last)));
}

static void code_registers(struct codec *codec, const struct sample_layout *layout,
                           struct sample_parts *parts, struct codec_item *item)
{
    uint32_t size = 0;

    parts->abi = code_symbol(&codec->coder, codec->history.models.abis[0], 2, (unsigned)parts->abi);
    for (unsigned number = 0; parts->abi && number < USER_REGISTERS_MAX; number++) {
        if (!(layout->registers_mask >> number & 1))
            continue;

        uint64_t value = item ? 0 : bytes_u64(parts->registers.bytes + size, codec->big_endian);

        value = code_data_change(&codec->coder, &codec->history.registers[number], value);
        if (item)
            bytes_store(item->registers + size, value, 8, codec->big_endian);
        size += 8;
    }
    if (item)
        parts->registers = (struct sample_span){item->registers, size};
}

/* The length of the run from `at` whose words all equal the mirror's, or all differ from it. A tail
 * of less than a word counts as different. */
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
    struct codec_models *models = &codec->history.models;
    struct coder *coder = &codec->coder;
    uint32_t size = stack->size;

    codec->used_stack_mirror = true;
    codec->copied_bytes += size;
    for (uint32_t at = 0; at < size && !coder->failed;) {
        uint64_t same = item ? 0 : measure_run(codec, *stack, base, at, true) / 4;
        uint32_t from = at + 4 * (uint16_t)code_number(coder, &models->unchanged, same);
        uint64_t other = item ? 0 : measure_run(codec, *stack, base, from, false);
        uint32_t to = from + (uint16_t)code_number(coder, &models->changed, other);
        const uint8_t *fresh = code_data(coder, item ? NULL : stack->bytes + from, to - from);

        coder->failed |= to == at || to > size;
        for (uint32_t i = from; i < to && !coder->failed; i++)
            codec->stack_mirror[(base + i) % CODEC_MIRROR_BYTES] = fresh[i - from];
        at = to;
    }
    for (uint32_t i = 0; item && i < size; i++)
        item->stack[i] = codec->stack_mirror[(base + i) % CODEC_MIRROR_BYTES];
    if (item)
        stack->bytes = item->stack;
}

void code_copy(struct codec *codec, const struct sample_layout *layout, struct sample_parts *parts,
               struct codec_item *item)
{
    struct codec_history *history = &codec->history;

    if (layout->sample_type & PERF_SAMPLE_REGS_USER)
        code_registers(codec, layout, parts, item);
    if (!(layout->sample_type & PERF_SAMPLE_STACK_USER))
        return;
    parts->stack_room =
        (uint16_t)code_data_change(&codec->coder, &history->stack_room, parts->stack_room);

    uint64_t unwritten = code_data_number(&codec->coder, parts->stack_room - parts->stack.size);
    /* Threads' stacks have the same low address bits, and would overwrite each other there. */
    uint32_t thread_offset =
        (uint32_t)(parts->words[WORD_TID] ^ parts->words[WORD_TID] >> 32) * MIRROR_THREAD_STRIDE;

    codec->coder.failed |= unwritten > parts->stack_room;
    parts->stack.size = codec->coder.failed ? 0 : parts->stack_room - (uint32_t)unwritten;
    code_stack(codec, ((uint32_t)history->registers[layout->sp_register] + thread_offset) & ~3U,
               &parts->stack, item);
}
