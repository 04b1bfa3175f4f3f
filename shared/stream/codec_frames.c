/* A lean stack that was walked by frame rules (frame_walk.h). It is coded from the root down, since
 * a caller predicts its callee well. The order is: the top, which is the address above its highest
 * word; the words down to the stack pointer; the registers that the walk needs; and the PC. */

#include "shared/stream/codec_parts.h"

/* Encodes the words that the walk chose, highest first. Position 0 is the word just below the top.
 * Returns the number of words from the top down to the stack pointer. */
static uint32_t put_words(struct pointer_predictor *predictor, const struct lean_view *view,
                          const struct walked_stack *walked)
{
    uint32_t position;
    uint64_t value = 0;

    for (uint32_t group = (walked->count + 31) / 32; group-- > 0;) {
        for (uint32_t left = walked->words[group], bit; left; left ^= 1U << bit) {
            bit = 31 - (uint32_t)__builtin_clz(left);
            value = lean_word(view, group * 32 + bit);
            position = walked->count - 1 - (group * 32 + bit);
            predictor_code(predictor, true, &position, &value);
        }
    }
    position = walked->count;
    predictor_code(predictor, false, &position, &value);
    return position;
}

/* The reverse of put_words(). The words come out by falling address, and their offsets from the
 * stack pointer are known only at the end, so both are put right then. */
static uint32_t take_words(struct pointer_predictor *predictor, struct codec_item *item)
{
    struct stack_word *words = item->words;
    uint32_t position = 0, count = 0;
    uint64_t value = 0;

    while (predictor_code(predictor, false, &position, &value) && count < WALKED_WORDS_MAX)
        words[count++] = (struct stack_word){position, value};
    predictor->coder->failed |= position > WALKED_WORDS_MAX || count == WALKED_WORDS_MAX;
    for (uint32_t i = 0; i < count; i++)
        words[i].offset = (position - 1 - words[i].offset) * predictor->word_size;
    for (uint32_t i = 0; i < count / 2; i++) {
        struct stack_word outer = words[i];

        words[i] = words[count - 1 - i];
        words[count - 1 - i] = outer;
    }
    item->lean.word_count = count;
    return position;
}

/* The leaf's registers and PC are predicted from the last return address, and from the size of the
 * leaf's frame. That size is the gap of the step that ended LIST_FRAMES, so the step serves as
 * `depth`. */
static struct pointer_predictor start_leaf_list(struct codec *codec, enum pointer_list_kind kind,
                                                const struct pointer_predictor *before)
{
    uint32_t clue = before->last_address == ADDRESS_ID_NONE ? before->clue : before->last_address;
    struct pointer_predictor predictor = codec_start_list(codec, kind, 0, clue);

    predictor.depth = before->kind == LIST_FRAMES ? before->previous : before->depth;
    return predictor;
}

/* Codes the registers, and then the PC in two parts: its block, which the predictor can guess, and
 * the low bits, which it can't. The decoder doesn't know the CPU, so the PC's register number is
 * coded too. Returns the PC's address id. */
static uint32_t code_leaf(struct codec *codec, const struct pointer_predictor *frames,
                          const struct lean_view *view, uint64_t *pc, struct codec_item *item)
{
    struct codec_history *history = &codec->history;
    struct pointer_predictor predictor = start_leaf_list(codec, LIST_LEAF_REGISTERS, frames);
    unsigned number =
        (unsigned)code_change(&codec->coder, &history->models.pc_register, &history->pc_register,
                              item ? 0 : view->filter->cpu.pc_register) %
        USER_REGISTERS_MAX;

    predictor.sp = view->sp;
    code_lean_registers(&predictor, view,
                        item ? 0 : codec->board->walked.registers & ~((uint64_t)1 << number), item);
    predictor = start_leaf_list(codec, LIST_LEAF_BLOCK, &predictor);
    *pc = item ? 0 : lean_register(view, number);

    uint32_t id = code_address_in_block(&history->addresses, &codec->coder,
                                        predictor_code_single(&predictor, *pc), *pc);

    *pc = code_address(&history->addresses, &codec->coder, id, *pc);
    if (item) {
        item->lean.known |= (uint64_t)1 << number;
        item->lean.registers[number] = *pc;
    }
    return id;
}

uint32_t code_walked_stack(struct codec *codec, struct sample_origin *origin,
                           struct lean_view *view, uint64_t *pc, struct codec_item *item)
{
    static const struct walked_stack unknown;
    const struct walked_stack *walked = item ? &unknown : &codec->board->walked;
    uint64_t top = view->sp + (uint32_t)(walked->count * view->word_size);
    struct pointer_predictor predictor = codec_start_list(
        codec, LIST_STACK_TOP, 0, codec_process_in(codec, origin->identity[WORD_TID]));
    bool has_root = code_flag(&codec->coder, &codec->history.models.has_root, walked->has_root);

    /* The top is predicted by the thread. The XOR of pid and tid is the same in either byte
     * order. */
    predictor.depth = (uint32_t)(origin->identity[WORD_TID] >> 32 ^ origin->identity[WORD_TID]);
    top = code_address(predictor.addresses, predictor.coder, predictor_code_single(&predictor, top),
                       top);
    predictor = codec_start_list(codec, LIST_FRAMES, 0, ADDRESS_ID_NONE);
    predictor.sp = top;
    predictor.word_size = view->word_size;
    /* The depth below the outermost frame is the same in every process. If the walk didn't get
     * there, the address of each word stands in for its depth. */
    predictor.depth = has_root ? 0 : (uint32_t)top >> (view->word_size == 4 ? 2 : 3);

    uint32_t count = item ? take_words(&predictor, item) : put_words(&predictor, view, walked);

    view->sp = top - (uint32_t)(count * view->word_size);

    uint32_t id = code_leaf(codec, &predictor, view, pc, item);
    uint32_t size = code_copy_size(codec, origin, view);

    if (item) {
        item->lean.size = size;
        codec->coder.failed |= count * view->word_size > size;
    }
    return id;
}
