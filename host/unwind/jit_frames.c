#include "host/unwind/jit_frames.h"

#include "host/unwind/code_analysis/epilogue.h"
#include "host/unwind/core/cfi.h"

enum {
    /* Where code is put to analyse it, so that all copies of a stub share one rule. */
    ANALYSIS_ADDRESS = 0x10000,
    /* So few instructions do nothing but make one call. */
    STUB_SIZE_MAX = 32,
    /* x86 aligns the stack to this at each call, which makes it a stub's least frame. */
    CALL_ALIGNMENT = 16,
    /* How far up a trace's own slots may reach. */
    TRACE_FRAME_MAX = 2 << 10,
};

/* Stands in the cache where analysis gave no rule. */
static struct unwind_rule no_rule;

/* Only a path to a return counts. Code that ends in a jump may leave its frame to a helper. */
static bool analyse(const struct stack_walk *walk, struct object *object,
                    const struct jit_function *function, uint64_t offset, struct unwind_rule *rule)
{
    const struct recording *recording = walk->unwinder->recording;
    unsigned word_size = walk->thread.word_size;
    struct image *image = image_from_code(
        word_size == 4 ? cpu_family(recording->cpu) : recording->cpu, word_size,
        recording->big_endian,
        (struct image_range){function->code, ANALYSIS_ADDRESS, function->code_size});
    struct code *code = code_create_from_image(object, image);
    bool found = code && epilogue_rule(code, ANALYSIS_ADDRESS + offset, !walk->interrupted,
                                       REACH_ANY_CALLS, rule) >= EPILOGUE_LIKELY;

    code_destroy(code);
    image_destroy(image);
    return found;
}

/* `offset` has the mode bit. */
static const struct unwind_rule *analysed_rule(struct stack_walk *walk, struct object *object,
                                               const struct jit_function *function, uint64_t offset)
{
    struct unwinder *unwinder = walk->unwinder;
    uint64_t key = hash_mix(hash_bytes(function->code, function->code_size),
                            (offset * 2 + walk->interrupted) * 16 + walk->thread.word_size);
    const struct unwind_rule *cached = table_get(&unwinder->jit_rules, key);
    struct unwind_rule rule;

    if (!cached) {
        cached = analyse(walk, object, function, offset, &rule) ? rule_copy(&unwinder->arena, &rule)
                                                                : &no_rule;
        table_add(&unwinder->jit_rules, key, (void *)cached);
    }
    return cached == &no_rule ? NULL : cached;
}

static bool step_by_code(struct stack_walk *walk, struct object *object,
                         const struct jit_function *function)
{
    uint64_t mode_bit = walk->thread.cpu->has_mode_bit;
    uint64_t offset =
        (walk->thread.pc - (function->start & ~mode_bit)) | (function->start & mode_bit);
    const struct unwind_rule *rule = analysed_rule(walk, object, function, offset);

    /* A sampled address lacks its mode, and so may the map's. */
    if (!rule && walk->interrupted && mode_bit)
        rule = analysed_rule(walk, object, function, offset | mode_bit);
    if (!rule)
        return false;
    if (walk->sp_is_lower_bound)
        walk_recover_sp(walk, rule);
    return walk_step(walk, rule) == STACK_NOT_UNWOUND;
}

/* Without its code, as in a recording of stock perf: a stub on x86 only aligns the stack. */
static bool step_over_stub(struct stack_walk *walk, const struct jit_function *function)
{
    const struct thread_state *thread = &walk->thread;
    const struct unwind_cpu *cpu = thread->cpu;
    struct unwind_rule rule;

    if (cpu->link != REGISTER_NONE || walk->interrupted || function->size > STUB_SIZE_MAX ||
        thread->registers[cpu->layouts->pointer] - thread->registers[cpu->sp] < CALL_ALIGNMENT)
        return false;
    rule_init(&rule, METHOD_GUESS);
    rule.cfa = location_value(cpu->sp, CALL_ALIGNMENT);
    rule.return_address = location_memory(cpu->sp, CALL_ALIGNMENT - thread->word_size);
    return walk_step(walk, &rule) == STACK_NOT_UNWOUND;
}

bool walk_leave_named_jit(struct stack_walk *walk)
{
    uint64_t mode_bit = walk->thread.cpu->has_mode_bit;
    /* A map may give a function's start with its mode bit. */
    uint64_t inside =
        walk->interrupted ? walk->thread.pc | mode_bit : (walk->thread.pc & ~mode_bit) - 1;
    const struct mapping *mapping =
        walk_is_in_jit(walk) ? address_space_find(walk->space, walk->thread.pc) : NULL;
    const struct jit_entry *entry =
        mapping ? address_space_jit_entry(walk->space, mapping, inside, walk->time) : NULL;

    if (!entry)
        return false;
    if (strncmp(entry->function.name, "TRACE_", strlen("TRACE_")) == 0)
        return walk_leave_trace(walk);
    return entry->function.code_size ? step_by_code(walk, mapping->object, &entry->function)
                                     : step_over_stub(walk, &entry->function);
}

static bool entry_holds(const struct cfi_entry *entry, uint64_t address)
{
    return entry->range.start <= address && address < entry->range.end;
}

/* An interpreter in assembly has one FDE, which gives its whole frame even at its entry points. No
 * compiled function has that. Returns that rule if the call before `caller` leads into such code.
 */
static bool interpreter_rule(const struct unwind_site *caller, const struct unwind_site *site,
                             struct unwind_rule *rule)
{
    struct code *code = caller->code;
    struct cfi_entry entry;

    if (!caller->callee)
        return false;

    uint64_t callee = code_strip_mode(code, caller->callee);
    const struct unwind_rule *at_entry = site_find(code, caller->callee, SITE_INTERRUPTED)->rule;

    if (!at_entry || at_entry->method != METHOD_CFI || at_entry->outermost || at_entry->signal ||
        at_entry->cfa.kind != LOCATION_VALUE || at_entry->cfa.offset <= (int32_t)code->word_size ||
        at_entry->cfa.base != code->cpu->sp || at_entry->return_address.kind != LOCATION_MEMORY ||
        at_entry->return_address.base != REGISTER_CFA || !cfi_find(code, callee, &entry))
        return false;
    memcpy(rule, at_entry, rule_size(at_entry));
    /* The interpreter also calls routines of its own. */
    return !entry_holds(&entry, caller->address - 1) &&
           (!site->code || (site->code == code && entry_holds(&entry, site->address)));
}

bool walk_leave_trace(struct stack_walk *walk)
{
    const struct thread_state *thread = &walk->thread;
    uint64_t sp = thread->registers[thread->cpu->sp], word;
    struct unwind_rule rule;

    for (int32_t at = 0; at < TRACE_FRAME_MAX && thread_read(thread, sp + at, &word);
         at += (int32_t)thread->word_size) {
        const struct unwind_site *caller =
            word ? walk_site(walk, word & thread->address_mask, SITE_RETURN) : NULL;

        if (caller && interpreter_rule(caller, walk->site, &rule) &&
            at - rule.return_address.offset >= rule.cfa.offset) {
            rule.cfa.offset = at - rule.return_address.offset;
            walk->sp_is_lower_bound = false;
            return walk_step(walk, &rule) == STACK_NOT_UNWOUND;
        }
    }
    return false;
}
