#include "host/unwind/unwind.h"

#include <sys/param.h>

#include "host/base/memory.h"
#include "host/perfdata/heap_events.h"
#include "host/perfdata/sample_arrays.h"
#include "host/unwind/beyond_copy.h"
#include "host/unwind/code_analysis/function_bounds.h"
#include "host/unwind/code_analysis/instruction.h"
#include "host/unwind/core/cfi.h"
#include "host/unwind/jit_frames.h"

/* A record's size has 16 bits, so the kernel copies no more, and trims a copy to make room. */
enum { COPY_MAX = 1 << 16, COPY_UNTRIMMED = 56 << 10 };
/* The most that the agent asks for with an event that is sampled at every Nth occurrence. */
enum { COPY_MAX_OF_COUNTED_EVENT = 48 << 10 };

struct unwinder *unwinder_create(const struct recording *recording)
{
    struct unwinder *unwinder = memory_alloc(1, sizeof *unwinder);

    unwinder->recording = recording;
    return unwinder;
}

void unwinder_destroy(struct unwinder *unwinder)
{
    if (!unwinder)
        return;
    table_each(slot, &unwinder->codes)
        code_destroy(slot->value);
    table_deinit(&unwinder->codes);
    table_deinit(&unwinder->jit_rules);
    arena_deinit(&unwinder->arena);
    vec_deinit(&unwinder->expanded_stack);
    free(unwinder);
}

/* The recording names the kernel's CPU, unless it was cut before it could. */
static const struct cpu *kernel_cpu(struct unwinder *unwinder, const struct address_space *space,
                                    const struct record *sample)
{
    const struct mapping *mapping;
    const struct image *image;

    if (unwinder->recording->cpu != &cpu_unknown)
        return unwinder->recording->cpu;
    mapping = address_space_find(space, sample->sample.ip);
    image = mapping ? object_image(mapping->object) : NULL;
    return image ? image->cpu : &cpu_unknown;
}

/* The kernel's name for its CPU may mislead, but which registers were sampled doesn't. */
static const struct unwind_cpu *sampled_cpu(const struct cpu *cpu, unsigned word_size,
                                            const struct record *sample)
{
    if (cpu->from_register_mask && sample->event)
        cpu = cpu->from_register_mask(sample->event->attr.sample_regs_user);
    return unwind_cpu_find(cpu, word_size);
}

/* A signature fills the bits above the address, whose width depends on the kernel's build. A mask
 * that just covers the process's highest mapping is wide enough, and never too wide. */
static uint64_t address_mask(const struct thread_state *thread, const struct address_space *space)
{
    if (!thread->cpu->signed_address_bits)
        return UINT64_MAX;

    uint64_t used = address_space_top(space) | thread->pc;

    return UINT64_MAX >> __builtin_clzll(used | (BIT(thread->cpu->signed_address_bits) - 1));
}

static void load_registers(struct thread_state *thread, const struct recording *recording,
                           const struct record *sample)
{
    uint64_t spare[USER_REGISTERS_MAX];
    const uint64_t *values = sample_registers(recording, sample, spare);

    for (uint64_t present = sample_register_mask(sample); present; present &= present - 1) {
        unsigned perf = __builtin_ctzll(present), number = thread->cpu->from_perf(perf);
        uint64_t value = values[perf];

        if (perf == thread->cpu->perf_pc)
            thread->pc = value & thread->word_mask;
        else if (number != REGISTER_NONE)
            thread->registers[number] = value & thread->word_mask;
    }
}

/* False if the sample has no user registers, as in a kernel thread. */
static bool walk_start(struct stack_walk *walk, struct unwinder *unwinder,
                       const struct address_space *space, const struct record *sample)
{
    const struct sample_fields *fields = &sample->sample;
    unsigned abi = sample_registers_abi(sample);
    struct thread_state *thread = &walk->thread;

    if (!space || abi == PERF_SAMPLE_REGS_ABI_NONE)
        return false;
    *walk = (struct stack_walk){.unwinder = unwinder, .space = space, .interrupted = true};
    walk->time = sample->time;
    walk->is_by_frame_rules = sample->misc & MISC_FRAME_RULES;
    thread->word_size = abi == PERF_SAMPLE_REGS_ABI_32 ? 4 : 8;
    thread->word_mask = thread->word_size == 4 ? UINT32_MAX : UINT64_MAX;
    thread->big_endian = unwinder->recording->big_endian;
    thread->cpu = sampled_cpu(kernel_cpu(unwinder, space, sample), thread->word_size, sample);
    if (!thread->cpu)
        return false;
    load_registers(thread, unwinder->recording, sample);
    /* Asked for ARM's registers, an older 64-bit kernel gives zero for the PC. */
    if (!thread->pc && (sample->misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_USER &&
        thread->registers[thread->cpu->sp])
        thread->pc = fields->ip & thread->word_mask;
    thread->address_mask = address_mask(thread, space);
    thread->stack = fields->stack;
    thread->stack_size = fields->stack ? fields->stack_size : 0;
    thread->stack_start = thread->registers[thread->cpu->sp];
    return true;
}

/* Writes a lean stack's words at their offsets, or zeros over them. */
static void expand_lean_stack(struct stack_walk *walk, const struct lean_stack *lean, bool erase)
{
    struct thread_state *thread = &walk->thread;
    bool swap = thread->big_endian != NATIVE_BIG_ENDIAN;
    uint8_t *bytes;

    if (!walk->unwinder->expanded_stack.count)
        vec_resize(&walk->unwinder->expanded_stack, COPY_MAX + sizeof(uint64_t));
    thread->stack = bytes = walk->unwinder->expanded_stack.items;
    thread->stack_size = lean->size < COPY_MAX ? lean->size : COPY_MAX;
    for (uint32_t i = 0; i < lean->word_count && lean->words[i].offset < COPY_MAX; i++) {
        uint64_t value = erase ? 0 : lean->words[i].value;
        uint8_t *at = bytes + lean->words[i].offset;

        if (thread->word_size == 4)
            memcpy(at, &(uint32_t){swap ? __builtin_bswap32(value) : (uint32_t)value}, 4);
        else
            memcpy(at, &(uint64_t){swap ? __builtin_bswap64(value) : value}, 8);
    }
}

/* Returns the registers that it made unknown. */
static uint64_t forget_stale_registers(struct stack_walk *walk, const struct record *sample)
{
    uint64_t stale = walk->thread.cpu->stale_in_syscall;

    /* The kernel saves them all before a ptrace stop. */
    if (!stale || sample->sample.ip == KERNEL_TIME_ADDRESS ||
        (sample->misc & PERF_RECORD_MISC_CPUMODE_MASK) != PERF_RECORD_MISC_KERNEL ||
        (walk->site->code && !instruction_is_at_syscall(walk->site->code, walk->site->address)))
        return 0;
    for (uint64_t left = stale; left; left &= left - 1)
        walk->thread.registers[__builtin_ctzll(left)] = 0;
    return stale;
}

/* An inner frame may have saved the register, which makes it known again. */
static bool needs_stale_register(const struct stack_walk *walk, const struct unwind_rule *rule,
                                 uint64_t stale)
{
    return rule->cfa.kind == LOCATION_VALUE && stale & BIT(rule->cfa.base) &&
           !walk->thread.registers[rule->cfa.base];
}

/* Moves the PC back to the instruction that trapped. Unless the trap is certain, that must lead to
 * a caller of this function. */
static void undo_fpu_trap(struct stack_walk *walk, bool is_certain)
{
    struct code *code = walk->site->code;
    unsigned overshoot = code && code->cpu->fpu_trap_overshoot
                             ? code->cpu->fpu_trap_overshoot(
                                   code, code_strip_mode(code, walk->site->address), is_certain)
                             : 0;

    if (!overshoot)
        return;

    struct unwind_site *site = walk_site(walk, walk->thread.pc - overshoot, SITE_SAMPLED);
    struct stack_walk trial = *walk;

    trial.site = site;
    if (is_certain || (site->rule && walk_step(&trial, site->rule) == STACK_NOT_UNWOUND &&
                       site_calls(trial.site, site) != CALL_IMPOSSIBLE)) {
        walk->thread.pc -= overshoot;
        walk->site = site;
    }
}

static bool leave_without_rule(struct stack_walk *walk)
{
    if (walk->site->is_kuser)
        return walk->thread.cpu->leave_kuser(walk);
    return walk_leave_named_jit(walk) || walk_guess(walk) ||
           (walk_is_in_jit(walk) && walk_leave_trace(walk));
}

/* A snapshot has no frame pointer. Frame rules send only the registers that they count from, and
 * may have been made from other files, with more tables than ours or fewer. */
static uint64_t registers_that_may_lack(const struct unwind_cpu *cpu, const struct record *sample)
{
    if (sample->misc & MISC_FRAME_RULES)
        return UINT64_MAX;
    return sample->misc & MISC_SNAPSHOT ? cpu->frame_pointers : 0;
}

static enum stack_end walk_up(struct stack_walk *walk, const struct record *sample,
                              struct unwound_stack *stack)
{
    uint64_t mode_bit = walk->thread.cpu->has_mode_bit, stale;
    uint64_t missing = registers_that_may_lack(walk->thread.cpu, sample);

    walk->interrupted = !sample->event || !heap_event_has_blocks(sample->event);
    walk->site = walk_site(walk, walk->thread.pc, walk->interrupted ? SITE_SAMPLED : SITE_RETURN);
    if (stack->fpu_trap != FPU_TRAP_NO)
        undo_fpu_trap(walk, stack->fpu_trap == FPU_TRAP_YES);
    stale = forget_stale_registers(walk, sample);
    while (stack->count < UNWIND_DEPTH_MAX) {
        const struct unwind_rule *rule = walk->site->rule;
        bool is_return = !walk->interrupted && !site_is_trampoline(walk->site);
        enum stack_end end = walk->site->end;

        if (stack->sites)
            stack->sites[stack->count] = walk->site;
        stack->frames[stack->count++] =
            (struct unwound_frame){walk->thread.pc & ~mode_bit, is_return};
        if (walk->left_stack)
            return STACK_SIGNAL_STACK;
        if (stale && rule && needs_stale_register(walk, rule, stale)) {
            rule = site_rule_by_sp(walk->site);
            end = STACK_NO_FRAME_POINTER;
        } else if (rule && !rule->outermost && needs_stale_register(walk, rule, missing) &&
                   site_rule_by_sp(walk->site)) {
            rule = site_rule_by_sp(walk->site);
        }
        if (rule) {
            if (walk->sp_is_lower_bound)
                walk_recover_sp(walk, rule);
            end = walk->site->hides_callers ? STACK_GO_SWITCH : walk_step(walk, rule);
            if ((end == STACK_BAD_TABLE || end == STACK_BAD_RETURN) &&
                walk_step_by_sent_address(walk, rule))
                end = STACK_NOT_UNWOUND;
            if (end == STACK_BAD_TABLE && walk_leave_trace(walk))
                end = STACK_NOT_UNWOUND;
        } else if (leave_without_rule(walk)) {
            end = STACK_NOT_UNWOUND;
        }
        if (end != STACK_NOT_UNWOUND)
            return end;
    }
    return STACK_TOO_DEEP;
}

/* The walk needed a word above the copy. Its distance shows whether a larger copy would have held
 * it. */
static enum stack_end why_copy_is_short(const struct stack_walk *walk,
                                        const struct perf_event_attr *attr)
{
    uint32_t asked = attr->sample_stack_user;
    uint64_t needed = walk->missed_address - walk->thread.stack_start;
    bool is_largest = asked >= COPY_UNTRIMMED || (asked == COPY_MAX_OF_COUNTED_EVENT &&
                                                  !attr->freq && attr->sample_period > 1);

    if (needed >= COPY_MAX)
        return STACK_BEYOND_ANY_COPY;
    if (needed < asked && walk->thread.stack_size < MIN(asked, COPY_UNTRIMMED))
        return STACK_COPY_HAS_HOLE;
    return is_largest ? STACK_BEYOND_ANY_COPY : STACK_COPY_TOO_SHORT;
}

void unwind_sample(struct unwinder *unwinder, const struct address_space *space,
                   const struct record *sample, struct unwound_stack *stack)
{
    const struct lean_stack *lean = sample->sample.lean;
    struct stack_walk walk;

    stack->count = 0;
    stack->end = STACK_NOT_UNWOUND;
    if (!walk_start(&walk, unwinder, space, sample) || !walk.thread.pc)
        return;
    if (lean)
        expand_lean_stack(&walk, lean, false);

    const struct frame_layout *chained = walk.thread.cpu->kernel_layout;
    uint64_t frame_pointer = chained ? walk.thread.registers[chained->pointer] : 0;

    stack->cpu = walk.thread.cpu;
    stack->end = walk_up(&walk, sample, stack);
    if (stack->sites && stack->count < UNWIND_DEPTH_MAX)
        stack->sites[stack->count] = NULL;
    stack->used_chain = lean && chained && sample->misc & MISC_FRAME_CHAIN &&
                        walk_beyond_copy(&walk, sample, frame_pointer, stack);
    if (stack->end == STACK_COPY_TOO_SHORT && sample->misc & MISC_BACKUP_SAMPLE)
        stack->end = STACK_BACKUP_COPY;
    if (sample->misc & MISC_SNAPSHOT &&
        (stack->end == STACK_BAD_RETURN || stack->end == STACK_BAD_TABLE ||
         stack->end == STACK_NO_RULE))
        stack->end = STACK_LACKS_REGISTERS;
    if (stack->end == STACK_COPY_TOO_SHORT && sample->event)
        stack->end = why_copy_is_short(&walk, &sample->event->attr);
    if (lean)
        expand_lean_stack(&walk, lean, true);
}

/* Each word that a walk reads leads to the next, so their cache misses would come one by one. */
void unwind_prefetch(const struct record *sample)
{
    enum { CACHE_LINE_SIZE = 64, INNER_PART_SIZE = 3072 };
    const struct sample_fields *fields = &sample->sample;
    const uint8_t *end = fields->stack + MIN(fields->stack_size, INNER_PART_SIZE);

    for (const uint8_t *at = fields->registers ?: fields->stack; at < end; at += CACHE_LINE_SIZE)
        __builtin_prefetch(at);
}

void unwind_add_leaf_caller(struct unwinder *unwinder, const struct address_space *space,
                            const struct record *sample, struct unwound_stack *stack)
{
    struct stack_walk walk;
    const struct unwind_rule *rule;
    uint64_t caller;

    if (!stack->count || stack->count == UNWIND_DEPTH_MAX ||
        !walk_start(&walk, unwinder, space, sample) || walk.thread.cpu->link == REGISTER_NONE)
        return;
    rule = walk_site(&walk, stack->frames[0].ip, SITE_SAMPLED)->rule;
    if (!rule || rule->return_address.kind != LOCATION_VALUE ||
        rule->return_address.base != walk.thread.cpu->link)
        return;
    caller = walk.thread.registers[walk.thread.cpu->link] & walk.thread.address_mask;
    if (!walk_site(&walk, caller, SITE_RETURN)->after_call)
        return;
    caller &= ~(uint64_t)walk.thread.cpu->has_mode_bit;
    if (stack->count > 1 && stack->frames[1].ip == caller)
        return;
    memmove(&stack->frames[2], &stack->frames[1], (stack->count++ - 1) * sizeof *stack->frames);
    stack->frames[1] = (struct unwound_frame){caller, true};
}

/* In code without frame pointers the kernel's chain picks up pointers to functions. The padding
 * before one is in no function, which only a sweep over all the code around would show. */
static bool is_function_pointer(struct code *code, uint64_t address)
{
    struct cfi_entry entry;
    struct instruction call;

    return !code->cpu->has_mode_bit && cfi_find(code, address, &entry) &&
           entry.range.start == address && !instruction_call_before(code, address, &call);
}

const struct symbol *unwind_find_function(struct unwinder *unwinder, struct object *object,
                                          uint64_t address, bool is_return)
{
    struct code *code = unwinder_code(unwinder, object);
    struct function_bounds function;

    if (!code || (is_return && is_function_pointer(code, address)) ||
        !function_find(code, address - is_return, &function))
        return NULL;
    return object_unnamed_symbol(object, function.range.start,
                                 function.range.end - function.range.start, function.mode);
}
