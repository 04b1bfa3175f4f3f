#include "shared/stream/dead_words.h"

#include "shared/stream/pointer_predictor.h"
#include "shared/stream/x86_flags.h"

/* An unwinder needs a pointer into the stack only as the base of a frame. The return address is
 * then one word below it, or up to this many above: past the callee-saved registers. */
enum { BASE_TO_RETURN_MAX = 7 };

struct stack_scan {
    struct frame_rules *rules;
    const struct lean_view *view;
    const struct walked_stack *walked;
    uint32_t word_count;
};

static bool is_marked(const struct walked_stack *walked, uint32_t position)
{
    return walked->words[position / 32] >> position % 32 & 1;
}

/* For a word that the filter has kept. A thread's stack may lie right below a library. */
static bool is_stack_pointer(const struct lean_view *view, uint64_t word)
{
    if (word - view->sp < view->stack.size)
        return true;
    return word - view->sp < STACK_POINTER_REACH && view->code->version &&
           !lean_find_code(view, &word);
}

/* Dead or not, so that one wrong judgement doesn't spread to all the frames below it. Beyond the
 * copy there may be anything, unless the root is within it. */
static bool may_point_to_code(const struct stack_scan *scan, uint32_t position)
{
    uint64_t word;

    if (position >= scan->word_count)
        return !scan->walked->has_root;
    return lean_next_word_below(scan->view, &position, position + 1, &word) &&
           !is_stack_pointer(scan->view, word);
}

static bool may_hold_return_address(const struct stack_scan *scan, uint32_t position)
{
    return (position >= scan->word_count || is_marked(scan->walked, position)) &&
           may_point_to_code(scan, position);
}

static bool may_be_frame_base(const struct stack_scan *scan, uint64_t pointer)
{
    uint32_t target = (uint32_t)(pointer - scan->view->sp) / scan->view->word_size;

    for (uint32_t at = target ? target - 1 : 0; at <= target + BASE_TO_RETURN_MAX; at++)
        if (may_hold_return_address(scan, at))
            return true;
    /* A frame that GCC realigns has a copy of its return address there, which looks dead. */
    return may_point_to_code(scan, target + 1);
}

/* A narrow rule at a call is an exception to the wide one. */
static const struct frame_shape *shape_at_call(const struct stack_scan *scan, uint64_t address)
{
    const struct code_mapping *mapping = lean_find_code(scan->view, &address);

    if (!mapping || !mapping->file)
        return NULL;

    uint32_t offset = code_mapping_offset(mapping, address) - RULE_CALL_DISTANCE;

    return frame_rules_find(scan->rules, mapping->file, offset, true, true)
               ?: frame_rules_find(scan->rules, mapping->file, offset, true, false);
}

static bool may_be_return_address(const struct stack_scan *scan, uint32_t position)
{
    const struct frame_shape *shape = shape_at_call(scan, lean_word(scan->view, position));

    return !shape || shape->is_root || shape->size < 0 ||
           may_point_to_code(scan, position + 1 + (uint32_t)(shape->size + shape->return_slot));
}

/* In a signal's frame the flags follow the PC, or on i386 the PC and the code segment. */
static bool may_be_interrupted_pc(const struct stack_scan *scan, uint32_t position)
{
    uint32_t at = position + (scan->view->word_size == 4 ? 2 : 1);

    return at < scan->word_count && may_be_x86_flags(lean_word(scan->view, at));
}

/* It goes from the top down, so that a pointer which leads only to dead words is dropped too. */
unsigned dead_words_drop(struct frame_rules *rules, const struct lean_view *view,
                         struct walked_stack *walked, uint32_t end, uint32_t trusted)
{
    const struct stack_scan scan = {rules, view, walked, view->stack.size / view->word_size};
    unsigned dropped = 0;

    for (uint32_t at = end < scan.word_count ? end : scan.word_count; at-- > 0;) {
        if (!is_marked(walked, at))
            continue;

        uint64_t word = lean_word(view, at);
        bool is_base = is_stack_pointer(view, word);

        /* The interrupted registers lie below it, and any of them may be needed. */
        if (!is_base && may_be_interrupted_pc(&scan, at))
            break;
        if (at == trusted ||
            (is_base ? may_be_frame_base(&scan, word) : may_be_return_address(&scan, at)))
            continue;
        walked->words[at / 32] ^= 1U << at % 32;
        dropped += !is_base;
    }
    return dropped;
}
