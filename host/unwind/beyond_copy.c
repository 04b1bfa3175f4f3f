#include "host/unwind/beyond_copy.h"

#include "host/perfdata/sample_arrays.h"
#include "host/unwind/go_rule.h"

/* The chain's return addresses that are still to be used. */
struct chain_reader {
    const struct recording *recording;
    const struct record *sample;
    size_t next;
};

static bool start_at_user_callers(struct chain_reader *chain)
{
    size_t length = chain->sample->sample.chain_length;

    while (chain->next < length && sample_chain_entry(chain->recording, chain->sample,
                                                      chain->next) != (uint64_t)PERF_CONTEXT_USER)
        chain->next++;
    chain->next += 2; /* The mark and the sampled address. */
    return chain->next < length;
}

/* 0 at its end. */
static uint64_t peek(const struct chain_reader *chain)
{
    return chain->next < chain->sample->sample.chain_length
               ? sample_chain_entry(chain->recording, chain->sample, chain->next)
               : 0;
}

/* Skips the records of the frames that the walk has left. Returns the next record's address. */
static uint64_t skip_inner_records(const struct thread_state *thread, uint64_t record,
                                   struct chain_reader *chain)
{
    uint64_t sp = thread->registers[thread->cpu->sp], next;
    /* After a signal on a stack of its own, all of the copy has been left. */
    uint64_t end = sp - thread->stack_start <= thread->stack_size ? sp : UINT64_MAX;

    for (; peek(chain) && record < end && thread_read(thread, record, &next); record = next)
        chain->next++;
    return record;
}

static bool is_go(const struct unwind_site *site)
{
    return site->rule && site->rule->method == METHOD_GO_TABLE;
}

/* JIT code that got this far has kept the chain, or the next address won't be a caller. */
static bool keeps_chain(const struct stack_walk *walk)
{
    const struct unwind_site *site = walk->site;

    if (is_go(site))
        return site->is_return || go_has_frame_record(site);
    return site->rule ? rule_has_frame_record(site->code, site->rule) : walk_is_in_jit(walk);
}

/* The C library calls main() and a thread's function from code that keeps no frame pointer. */
static bool is_library_start(struct unwind_site *site)
{
    const char *name = site->code ? site->code->object->name : "";

    return (strncmp(name, "libc.so", strlen("libc.so")) == 0 ||
            strncmp(name, "ld-musl-", strlen("ld-musl-")) == 0) &&
           !site->callee && site_never_returns(site);
}

static void add_frame(struct unwound_stack *stack, uint64_t ip, bool is_return)
{
    if (stack->count < UNWIND_DEPTH_MAX)
        stack->frames[stack->count++] = (struct unwound_frame){ip, is_return};
}

/* True if it came to a root. */
static bool follow_chain(struct stack_walk *walk, struct chain_reader *chain,
                         struct unwound_stack *stack)
{
    for (uint64_t ip; (ip = peek(chain)) && stack->count < UNWIND_DEPTH_MAX; chain->next++) {
        walk->thread.pc = ip;
        walk->site = walk_site(walk, ip, SITE_RETURN);
        if (!walk->site->after_call && !is_go(walk->site) && !walk_is_in_jit(walk))
            return false;
        add_frame(stack, ip, !site_is_trampoline(walk->site));
        if (walk->site->rule && walk->site->rule->outermost && !walk->site->hides_callers)
            return true;
        if (!keeps_chain(walk))
            return is_library_start(walk->site);
    }
    return false;
}

/* A Go function without a frame makes no record, so the chain skips its caller. That is found as
 * the function which the next address in the chain has called, or which made the closure. */
static bool add_skipped_caller(struct stack_walk *walk, uint64_t next_ip,
                               struct unwound_stack *stack)
{
    struct unwind_site *next = walk_site(walk, next_ip, SITE_RETURN);
    uint64_t start = next->callee, bias = walk->thread.pc - walk->site->address;

    if (!is_go(next) || next->code != walk->site->code)
        return false;
    if (!start && walk->site->returns_from_switch && stack->count > 1)
        start = go_closure_parent(next->code, stack->frames[stack->count - 2].ip - bias);
    if (start)
        add_frame(stack, start + bias, false);
    return start;
}

bool walk_beyond_copy(struct stack_walk *walk, const struct record *sample, uint64_t frame_pointer,
                      struct unwound_stack *stack)
{
    struct chain_reader chain = {walk->unwinder->recording, sample, 0};
    const struct thread_state *thread = &walk->thread;
    bool in_go = is_go(walk->site), from_switch = walk->site->returns_from_switch;
    bool is_cut = stack->end == STACK_COPY_TOO_SHORT || stack->end == STACK_SIGNAL_STACK ||
                  (stack->end == STACK_NO_FILE && walk_is_in_jit(walk));
    size_t count = stack->count;

    if (!(is_cut || from_switch) || !start_at_user_callers(&chain))
        return false;
    frame_pointer = skip_inner_records(thread, frame_pointer, &chain);
    /* Go's rules don't restore the frame pointer, but all its code keeps the chain. */
    if (!in_go && (!keeps_chain(walk) ||
                   frame_pointer != thread->registers[thread->cpu->kernel_layout->pointer]))
        return false;
    if (in_go && !go_has_frame_record(walk->site) && !add_skipped_caller(walk, peek(&chain), stack))
        return false;
    if (follow_chain(walk, &chain, stack))
        stack->end = STACK_WHOLE;
    else if (from_switch)
        stack->count = count;
    return stack->count > count;
}
