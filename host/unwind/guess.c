/* The last resort, where there is no rule: the link register and frame pointers. */
#include "host/unwind/walk.h"

/* Guesses that the function has made no frame yet. */
static bool guess_no_frame(struct stack_walk *walk)
{
    const struct thread_state *thread = &walk->thread;
    const struct unwind_cpu *cpu = thread->cpu;
    bool pushed = cpu->link == REGISTER_NONE;
    struct unwind_rule rule;

    rule_init(&rule, METHOD_GUESS);
    rule.cfa = location_value(cpu->sp, pushed ? thread->word_size : 0);
    rule.return_address = pushed ? location_memory(cpu->sp, 0) : location_value(cpu->link, 0);
    if (pushed) {
        /* The top of the stack may hold a stale return address, so demand a direct call to this
         * function. */
        uint64_t ip;

        if (!thread_read(thread, thread->registers[cpu->sp], &ip) ||
            site_calls(walk_site(walk, ip, SITE_RETURN), walk->site) != CALL_CERTAIN)
            return false;
    }
    if (walk_step(walk, &rule) != STACK_NOT_UNWOUND)
        return false;
    walk->sp_is_lower_bound = true;
    return true;
}

static bool guess_by_layout(struct stack_walk *walk, const struct frame_layout *layout)
{
    const struct thread_state *thread = &walk->thread;
    uint64_t pointer = thread->registers[layout->pointer], next;
    int word = (int)thread->word_size;
    struct unwind_rule rule;

    if (pointer % word || pointer < thread->registers[thread->cpu->sp])
        return false;
    rule_init(&rule, METHOD_GUESS);
    if (layout->back_chain) {
        rule.cfa = location_memory(layout->pointer, 0);
        rule.return_address = location_memory(REGISTER_CFA, layout->return_address * word);
    } else {
        rule.cfa = location_value(layout->pointer, layout->cfa * word);
        rule.return_address = location_memory(layout->pointer, layout->return_address * word);
        rule_save(&rule, layout->pointer,
                  location_memory(layout->pointer, layout->saved_pointer * word));
        /* Without a file there is no call to check, so the chain must at least go on upwards. */
        if (!walk->site->code &&
            (!thread_read(thread, pointer + layout->saved_pointer * word, &next) ||
             next <= pointer || next - thread->stack_start > thread->stack_size)) {
            if (!thread_read(thread, pointer + layout->return_address * word, &next) ||
                !walk_site(walk, next & thread->address_mask, SITE_RETURN)->code)
                return false;
        }
    }
    if (walk_step(walk, &rule) != STACK_NOT_UNWOUND)
        return false;
    walk->sp_is_lower_bound = layout->cfa_is_lower_bound;
    return true;
}

/* The vDSO calls nothing outside, so a return to it is from a signal handler. A frame pointer would
 * lead past the interrupted function. */
static bool returns_to_vdso(const struct stack_walk *walk)
{
    const struct mapping *mapping = address_space_find(walk->space, walk->thread.pc);

    return !walk->interrupted && mapping && mapping->object->kind == OBJECT_VDSO;
}

bool walk_guess(struct stack_walk *walk)
{
    const struct unwind_cpu *cpu = walk->thread.cpu;

    if (returns_to_vdso(walk))
        return false;
    if (walk->interrupted && guess_no_frame(walk))
        return true;
    if (site_realigns_first(walk->site))
        return false;
    for (unsigned i = 0; i < cpu->layout_count; i++)
        if (guess_by_layout(walk, &cpu->layouts[i]))
            return true;
    return false;
}

void walk_recover_sp(struct stack_walk *walk, const struct unwind_rule *rule)
{
    struct thread_state *thread = &walk->thread;
    const struct frame_layout *layout = thread->cpu->layouts;
    const struct register_location *saved;
    uint64_t sp;

    if (!layout || !layout->cfa_is_lower_bound || rule->cfa.kind != LOCATION_VALUE ||
        rule->cfa.base != thread->cpu->sp || !(saved = rule_saved(rule, layout->pointer)) ||
        saved->kind != LOCATION_MEMORY)
        return;
    /* The frame pointer points at the slot where the caller's was saved. */
    sp = thread->registers[layout->pointer] - saved->offset;
    if (saved->base == REGISTER_CFA)
        sp -= rule->cfa.offset;
    if (sp >= thread->registers[thread->cpu->sp] && sp - thread->stack_start < thread->stack_size)
        thread->registers[thread->cpu->sp] = sp;
}
