#include "shared/stream/frame_walk.h"

#include "shared/perf_abi.h"
#include "shared/stack_word.h"
#include "shared/stream/small_hash.h"
#include "shared/thread_time.h"

enum {
    /* Frames that are sent in full above the one where the rules seem to hold again. A call through
     * a pointer may have left a dead frame there, in an unwritten part of the live one. */
    DOUBTED_FRAMES = 3,
    /* That many frames must be as they have been before, if the copy ends before the root. Fewer
     * may all be dead, in an array that a live frame hasn't written. */
    FRAMES_TO_TRUST = 16,
    /* Where no chain is believed, the rules must show this many return addresses to be dead. With
     * fewer, a filtered stack takes less. */
    DEAD_WORDS_WORTH_A_WALK = 4,
};

enum { FPU_INSTRUCTION_SIZE = 4 };

enum step_result { STEPPED, AT_ROOT, AT_END_OF_COPY, LOST };

/* A place in a file. */
struct code_point {
    uint32_t file, offset;
};

/* Positions count words from the sampled SP. */
struct walker {
    struct frame_rules *rules;
    const struct lean_view *view;
    struct walked_stack *walked; /* Marks what the desk will read; NULL in a trial. */
    int32_t word_count;          /* Of the copy. */
    struct code_point point;     /* Of the frame's PC, or of its call. */
    int32_t sp;
    int32_t return_slot;             /* Where the last step found `point`. */
    const struct frame_shape *shape; /* That of the last step. */
    int32_t last_believed; /* The highest slot that a search has followed known calls to. */
    bool is_leaf;
    bool has_sampled_registers; /* Any that no frame has saved is as it was sampled. */
    uint64_t saved;             /* A bit for each register that has a slot. */
    uint16_t slots[USER_REGISTERS_MAX];
};

static void mark(struct walked_stack *walked, uint32_t position)
{
    if (walked)
        walked_stack_mark(walked, position);
}

/* No rule can make us send the program's data. */
static void mark_if_pointer(const struct walker *walker, uint32_t position)
{
    if (lean_keeps_register(walker->view, NO_REGISTER, lean_word(walker->view, position)))
        mark(walker->walked, position);
}

/* What the desk will have for it in this frame. 0 if that is unknown here. */
static uint64_t read_register(const struct walker *walker, unsigned number)
{
    if (walker->saved >> number & 1) {
        mark_if_pointer(walker, walker->slots[number]);
        return lean_word(walker->view, walker->slots[number]);
    }
    if (!walker->has_sampled_registers)
        return 0;
    walker->walked->registers |= (uint64_t)1 << number;
    return lean_register(walker->view, number);
}

/* The position that a pointer into the copy has; negative for any other value. */
static int32_t position_of(const struct lean_view *view, uint64_t pointer)
{
    uint64_t offset = pointer - view->sp;

    if (offset > view->stack.size)
        return INT32_MIN / 2;
    return (int32_t)offset >> (view->word_size == 4 ? 2 : 3);
}

/* False unless the address is in a process's code. */
static bool find_point(const struct lean_view *view, uint64_t address, unsigned distance,
                       struct code_point *point)
{
    const struct code_mapping *mapping = lean_find_code(view, &address);

    if (mapping)
        *point =
            (struct code_point){mapping->file, code_mapping_offset(mapping, address) - distance};
    return mapping;
}

static const struct frame_shape *find_shape(const struct walker *walker, bool is_narrow)
{
    return walker->point.file ? frame_rules_find(walker->rules, walker->point.file,
                                                 walker->point.offset, !walker->is_leaf, is_narrow)
                              : NULL;
}

static enum step_result leave_frame(struct walker *walker, const struct frame_shape *shape)
{
    const struct lean_view *view = walker->view;
    uint64_t base = shape->base == NO_REGISTER ? 0 : read_register(walker, shape->base);
    int32_t cfa =
        shape->size >= 0 ? walker->sp + shape->size : position_of(view, base) + shape->base_offset;
    int32_t slot = cfa + shape->return_slot;
    uint64_t address;

    walker->shape = shape;
    /* Only a leaf may have no frame, so every walk ends. */
    if (cfa < walker->sp + !walker->is_leaf)
        return LOST;
    if (shape->return_register != NO_REGISTER) {
        address = walker->is_leaf ? read_register(walker, shape->return_register) : 0;
    } else if (slot < walker->sp) {
        return LOST;
    } else if (slot < walker->word_count) {
        address = lean_word(view, (uint32_t)slot);
    } else {
        return AT_END_OF_COPY;
    }
    if (!find_point(view, address, RULE_CALL_DISTANCE, &walker->point))
        return LOST;
    if (shape->return_register == NO_REGISTER)
        mark(walker->walked, (uint32_t)slot);
    for (unsigned i = 0; i < SHAPE_SAVES && shape->saved[i] != NO_REGISTER; i++) {
        int32_t at = cfa + shape->saved_slots[i];

        if (at < 0 || at >= walker->word_count)
            continue;
        walker->saved |= (uint64_t)1 << shape->saved[i];
        walker->slots[shape->saved[i]] = (uint16_t)at;
        /* The desk goes on from a saved SP, as ARM's APCS frames have one. */
        if (shape->saved[i] == view->layout->sp_register)
            mark_if_pointer(walker, (uint32_t)at);
    }
    walker->sp = cfa;
    walker->return_slot = slot;
    walker->is_leaf = false;
    return STEPPED;
}

/* A narrow rule fills in for a wide one: in a prologue, or where start-up code has no caller. */
static enum step_result step(struct walker *walker)
{
    enum step_result result = LOST;

    for (unsigned is_narrow = 0; is_narrow < 2 && result == LOST; is_narrow++) {
        const struct frame_shape *shape = find_shape(walker, is_narrow);

        if (shape)
            result = shape->is_root ? AT_ROOT : leave_frame(walker, shape);
    }
    return result;
}

/* The set that has the callees of the walker's call. Those entries have the check `*check`. */
static struct known_callee *callees_of(const struct walker *walker, uint16_t *check)
{
    uint32_t hash = small_hash(walker->point.file * 0x5bd1e995U, walker->point.offset);

    *check = (uint16_t)(hash >> 16) | 1;
    return walker->rules->callees[hash % CALLEE_SETS];
}

/* Whether the call has led to a frame like that of the last step before. `learns` makes it so. */
static bool knows_callee(const struct walker *walker, bool learns)
{
    struct known_callee wanted = {.shape = (uint16_t)(walker->shape - walker->rules->shapes)};
    struct known_callee *set = callees_of(walker, &wanted.check);
    unsigned way = 0;

    while (way < CALLEE_WAYS && (set[way].check != wanted.check || set[way].shape != wanted.shape))
        way++;
    if (!learns || !way)
        return way < CALLEE_WAYS;
    for (way -= way == CALLEE_WAYS; way; way--)
        set[way] = set[way - 1];
    *set = wanted;
    return true;
}

/* Starts as if a position held a live return address. The frame that its call led to before says
 * where the caller's begins. False if it is no call that was seen. */
static bool start_at(struct walker *walker, uint32_t position)
{
    uint16_t check;

    if (!find_point(walker->view, lean_word(walker->view, position), RULE_CALL_DISTANCE,
                    &walker->point))
        return false;

    const struct known_callee *set = callees_of(walker, &check);

    for (unsigned way = 0; way < CALLEE_WAYS; way++) {
        if (set[way].check != check)
            continue;
        walker->sp = (int32_t)position - walker->rules->shapes[set[way].shape].return_slot;
        walker->saved = 0;
        return walker->sp >= 0;
    }
    return false;
}

/* Dead return addresses lie all over a stack, and chains of them too. But the root is live, and a
 * live call that leads to its usual frame puts the next live address in its usual slot. So a chain
 * is believed if it reaches the root, and each of its calls has led to such a frame before.
 *
 * Returns the position up to which there is doubt, or 0 if the chain isn't believed. */
static uint32_t follow_known_calls(struct walker *walker)
{
    int32_t doubted = 0;
    enum step_result result;
    uint32_t frames = 0;

    while ((result = step(walker)) == STEPPED && knows_callee(walker, false)) {
        walker->last_believed = walker->return_slot;
        if (frames++ < DOUBTED_FRAMES)
            doubted = walker->return_slot > walker->sp ? walker->return_slot : walker->sp;
    }
    if (walker->walked)
        walker->walked->has_root = result == AT_ROOT;
    if (result == AT_ROOT ? !frames : result != AT_END_OF_COPY || frames < FRAMES_TO_TRUST)
        return 0;
    return (uint32_t)doubted;
}

/* Returns how many return addresses it could leave out. `trusted` is the slot of the last one that
 * the walk from the leaf has found. */
static unsigned keep_all_below(const struct walker *walker, uint32_t end, uint32_t trusted)
{
    const struct lean_view *view = walker->view;
    const struct lean_cpu *cpu = &view->filter->cpu;
    uint64_t value;

    for (uint32_t at = 0; lean_next_word_below(view, &at, end, &value); at++)
        mark(walker->walked, at);
    walker->walked->registers = UINT64_MAX;
    return cpu->drop_dead_words
               ? cpu->drop_dead_words(walker->rules, view, walker->walked, end, trusted)
               : 0;
}

/* For a walker that has met a frame without a rule. False if the rules spare nothing. */
static bool find_known_frames(struct walker *walker)
{
    struct walked_stack *walked = walker->walked;
    uint32_t trusted = (uint32_t)walker->return_slot;
    uint64_t value;

    if (!walker->rules->shape_count)
        return false;
    walker->walked = NULL;
    walker->is_leaf = walker->has_sampled_registers = false;
    for (uint32_t at = (uint32_t)walker->sp; lean_next_word(walker->view, &at, &value); at++) {
        if (!start_at(walker, at))
            continue;
        if (!follow_known_calls(walker)) {
            /* The search goes on where that chain broke, which keeps it linear. */
            at = walker->last_believed > (int32_t)at ? (uint32_t)walker->last_believed : at;
            continue;
        }
        walker->walked = walked;
        start_at(walker, at);
        keep_all_below(walker, follow_known_calls(walker), trusted);
        return true;
    }
    walker->walked = walked;
    return walker->view->filter->cpu.drop_dead_words &&
           keep_all_below(walker, UINT32_MAX, trusted) >= DEAD_WORDS_WORTH_A_WALK;
}

static bool follow_goroutine(const struct walker *walker)
{
    const struct lean_cpu *cpu = &walker->view->filter->cpu;

    return cpu->mark_goroutine &&
           cpu->mark_goroutine(walker->rules, walker->view, walker->walked, (uint32_t)walker->sp);
}

/* For a sample that has kept the kernel's chain of user frames, since that goes on beyond the copy.
 * The desk follows the frame pointers through the copy, to see where the chain leaves it. */
static void keep_frame_records(const struct walker *walker)
{
    const struct lean_view *view = walker->view;
    unsigned pointer = view->filter->cpu.chain_pointer;
    int32_t next = position_of(view, lean_register(view, pointer));

    read_register(walker, pointer);
    walker->walked->registers |= (uint64_t)1 << pointer;
    for (int32_t at = -1; next > at && next < walker->word_count;) {
        mark_if_pointer(walker, (uint32_t)(at = next));
        next = position_of(view, lean_word(view, (uint32_t)at));
    }
}

/* In ARM's trap for the FPU the saved PC is past an instruction that has yet to run, and that may
 * be the one which makes the frame. Only the desk can tell that trap from the rest of the kernel.
 */
static bool may_be_in_fpu_trap(struct walker *walker)
{
    const struct lean_view *view = walker->view;

    if (!view->filter->cpu.is_arm || view->word_size != 4 ||
        (view->parts->misc & PERF_RECORD_MISC_CPUMODE_MASK) != PERF_RECORD_MISC_KERNEL)
        return false;

    const struct frame_shape *here = find_shape(walker, false) ?: find_shape(walker, true), *before;

    walker->point.offset -= FPU_INSTRUCTION_SIZE;
    before = find_shape(walker, false) ?: find_shape(walker, true);
    walker->point.offset += FPU_INSTRUCTION_SIZE;
    return before != here;
}

static bool start_at_pc(struct walker *walker)
{
    const struct lean_view *view = walker->view;
    uint64_t pc = lean_register(view, view->filter->cpu.pc_register);

    walker->is_leaf = !view->layout->is_at_call;
    return find_point(view, pc, walker->is_leaf ? 0 : RULE_CALL_DISTANCE, &walker->point) &&
           !may_be_in_fpu_trap(walker);
}

bool frame_walk(struct frame_rules *rules, const struct lean_view *view,
                struct walked_stack *walked)
{
    struct walker walker;
    enum step_result result = LOST;

    memset(walked, 0, offsetof(struct walked_stack, words) + (walked->count + 31) / 32 * 4);
    memset(&walker, 0, offsetof(struct walker, slots));
    walker.rules = rules;
    walker.view = view;
    walker.walked = walked;
    walker.word_count = (int32_t)(view->stack.size >> (view->word_size == 4 ? 2 : 3));
    walker.has_sampled_registers = true;
    if (rules->shape_count && start_at_pc(&walker)) {
        for (; (result = step(&walker)) == STEPPED; walked->ruled_frames++)
            if (walker.shape->return_register == NO_REGISTER)
                knows_callee(&walker, true);
    }
    walked->lacks_rule = result == LOST;
    walked->has_root = result == AT_ROOT;
    if (walked->lacks_rule && !follow_goroutine(&walker) && !find_known_frames(&walker))
        return false;
    if (view->parts->misc & MISC_FRAME_CHAIN)
        keep_frame_records(&walker);
    return true;
}
