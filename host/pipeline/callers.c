#include "host/pipeline/callers.h"

/* Until an exec has finished, the user's registers are those of a program that has gone: they point
 * to no stack, or to no code. A command's first samples come even before its name. */
static void drop_stale_frames(struct thread *thread, const struct record *record,
                              struct unwound_stack *user)
{
    const struct sample_fields *sample = &record->sample;
    bool has_stack = sample->lean ? sample->lean->size : sample->stack_size;

    thread->in_exec = (thread->in_exec || !thread->named) &&
                      (record->misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_KERNEL &&
                      (!has_stack || (user->count == 1 && user->end == STACK_NO_MAPPING));
    if (thread->in_exec) {
        user->count = 0;
        user->end = STACK_NOT_UNWOUND;
    }
}

void callers_find_in_steps(struct pipeline *pipeline, struct cached_thread *cached,
                           const struct record *record)
{
    struct stack_builder *builder = &pipeline->builder;
    struct unwound_stack *user = &builder->user;

    stack_builder_read_chain(builder, &cached->mappings, record);

    size_t addresses = builder->frames.count + user->count;

    if (user->end == STACK_NOT_UNWOUND && record->sample.chain_length &&
        chain_limit_reached(&pipeline->chain_limit, pipeline->recording, record, addresses,
                            builder->unwinder, cached->mappings.space, user))
        user->end = STACK_CHAIN_LIMIT;
    if (stack_builder_unwind(builder, cached->mappings.space, record))
        drop_stale_frames(cached->thread, record, user);
    if (pipeline->provenance.heap)
        stack_builder_start_at_allocation(builder, &cached->mappings);
    stack_builder_finish(builder, &cached->mappings);
}
