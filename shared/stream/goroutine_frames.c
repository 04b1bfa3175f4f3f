#include "shared/stream/goroutine_frames.h"

#include <sys/param.h>

#include "shared/perf_abi.h"
#include "shared/stream/x86_flags.h"

enum {
    WORD_SIZE = 8,
    /* Go's heap has addresses of at most this many bits. Most stacks of C's threads have more. */
    HEAP_ADDRESS_BITS = 46,
    /* A goroutine's stack ends at a multiple of this. Its first function's return address is 40
     * bytes below the end, and before Go 1.17 also below that function's arguments. */
    STACK_ALIGNMENT = 2048,
    ROOT_DEPTH_MAX = 128,
    /* That address is one byte into runtime.goexit(). */
    FUNCTION_ALIGNMENT = 16,
    ROOT_OFFSET = 1,
    /* runtime.asyncPreempt() has a frame at least this large, with at most two records below it. */
    PREEMPTION_WORDS = 120 / WORD_SIZE,
    PREEMPTION_RECORDS = 3,
    /* From a handler's record to the interrupted BP in its ucontext_t, and on to the flags. */
    RECORD_TO_SIGNAL_BP = 17,
    SIGNAL_BP_TO_FLAGS = 7,
};

/* The position of the frame record that a frame pointer leads to, or -1 if it isn't in the copy. A
 * record is the caller's frame pointer, and then the return address. */
static int32_t record_at(const struct lean_view *view, uint64_t pointer)
{
    uint64_t offset = pointer - view->sp;

    if (offset % WORD_SIZE || offset >= view->stack.size ||
        view->stack.size - offset < 2 * (uint64_t)WORD_SIZE)
        return -1;
    return (int32_t)(offset / WORD_SIZE);
}

static int32_t first_record(const struct lean_view *view)
{
    return record_at(view, lean_register(view, PERF_REG_X86_BP));
}

static int32_t next_record(const struct lean_view *view, int32_t record)
{
    int32_t next = record_at(view, lean_word(view, (uint32_t)record));

    return next > record ? next : -1;
}

static const struct code_mapping *code_at(const struct lean_view *view, uint64_t address)
{
    return lean_find_code(view, &address);
}

static bool points_to_code(const struct lean_view *view, uint32_t position)
{
    return code_at(view, lean_word(view, position));
}

static bool is_root(const struct lean_view *view, uint32_t record)
{
    uint64_t slot = view->sp + (uint64_t)(record + 1) * WORD_SIZE;

    return !lean_word(view, record) && -slot % STACK_ALIGNMENT <= ROOT_DEPTH_MAX &&
           lean_word(view, record + 1) % FUNCTION_ALIGNMENT == ROOT_OFFSET;
}

/* Whether a ucontext_t has that frame pointer at that position. The desk needs more of a signal's
 * frame than its return address. */
static bool is_signal_frame(const struct lean_view *view, uint32_t position, uint64_t pointer)
{
    return position + SIGNAL_BP_TO_FLAGS < view->stack.size / WORD_SIZE &&
           lean_word(view, position) == pointer &&
           may_be_x86_flags(lean_word(view, position + SIGNAL_BP_TO_FLAGS));
}

/* As it starts and ends, a handler has no record, and the frame pointer is the interrupted one. */
static bool is_in_bare_handler(const struct lean_view *view)
{
    uint64_t pointer = lean_register(view, PERF_REG_X86_BP);

    for (int32_t at = first_record(view); at-- > 0;)
        if (is_signal_frame(view, (uint32_t)at, pointer))
            return true;
    return false;
}

/* The position of the outermost record, or -1. Code in another mapping than the PC's, such as a
 * library or JIT code, may not keep to Go's ways. */
static int32_t find_root(const struct lean_view *view)
{
    const struct code_mapping *program = code_at(view, lean_register(view, PERF_REG_X86_IP));
    int32_t last = -1;

    for (int32_t at = first_record(view); program && at >= 0; at = next_record(view, at)) {
        uint32_t record = (uint32_t)at;

        if (code_at(view, lean_word(view, record + 1)) != program ||
            is_signal_frame(view, record + RECORD_TO_SIGNAL_BP, lean_word(view, record)))
            return -1;
        last = at;
    }
    return last >= 0 && is_root(view, (uint32_t)last) && !is_in_bare_handler(view) ? last : -1;
}

/* The root's rule is among the first that a desk with the program's file sends. */
static bool desk_has_file(struct frame_rules *rules, const struct lean_view *view, uint32_t root)
{
    uint64_t address = lean_word(view, root + 1);
    const struct code_mapping *mapping = code_at(view, address);
    uint32_t offset = code_mapping_offset(mapping, address) - RULE_CALL_DISTANCE;

    return rules->shape_count && frame_rules_find(rules, mapping->file, offset, true, true);
}

static void mark_code_pointers(const struct lean_view *view, struct walked_stack *walked,
                               uint32_t from, uint32_t end)
{
    for (uint32_t at = from; at < end; at++)
        if (points_to_code(view, at))
            walked_stack_mark(walked, at);
}

/* A function that was sampled or preempted in its prologue has no record yet, so its return address
 * may be anywhere below the next one. */
static void mark_prologues(const struct lean_view *view, struct walked_stack *walked, uint32_t from)
{
    int32_t below = 0, at = first_record(view);

    mark_code_pointers(view, walked, from, (uint32_t)at);
    for (unsigned count = 0; count < PREEMPTION_RECORDS && at >= 0; count++) {
        int32_t next = next_record(view, at);

        if (at - below >= PREEMPTION_WORDS && next >= 0)
            mark_code_pointers(view, walked, MAX((uint32_t)at, from), (uint32_t)next);
        below = at;
        at = next;
    }
}

bool goroutine_frames_mark(struct frame_rules *rules, const struct lean_view *view,
                           struct walked_stack *walked, uint32_t from)
{
    bool may_be_go = view->word_size == WORD_SIZE && !(view->sp >> HEAP_ADDRESS_BITS);
    int32_t root = may_be_go ? find_root(view) : -1;

    if (root < 0)
        return false;

    /* The desk goes by the frame pointers without the file, and from a leaf that moves SP. */
    int32_t last_pointer = from ? -1 : first_record(view);

    if (!desk_has_file(rules, view, (uint32_t)root))
        last_pointer = root;
    if (last_pointer >= 0)
        walked->registers |= (uint64_t)1 << PERF_REG_X86_BP;
    mark_prologues(view, walked, from);
    for (int32_t at = first_record(view); at >= 0; at = next_record(view, at)) {
        uint32_t end = (uint32_t)(at == root ? root + 2 : next_record(view, at));

        if (at <= last_pointer && at != root)
            walked_stack_mark(walked, (uint32_t)at);
        /* Where a function has no frame, its return address follows that of its callee. */
        for (uint32_t slot = (uint32_t)at + 1; slot < end && points_to_code(view, slot); slot++)
            if (slot >= from)
                walked_stack_mark(walked, slot);
    }
    walked->has_root = true;
    return true;
}
