#include "host/analysis/preemption.h"

#include "host/base/memory.h"
#include "host/base/release.h"
#include "host/perfdata/sample_arrays.h"

/* Parts of the names of the scheduler's own functions, which lie between a switch and its cause. */
static const char *const in_scheduler[] = {"schedule", "finish_task_switch", "perf_"};

/* The same for the callers that leave a thread runnable: preemption, yielding, and each CPU's way
 * back to user space. */
static const char *const stays_runnable[] = {
    "preempt_schedule", "cond_resched",  "yield",       "work_pending",
    "work_resched",     "notify_resume", "to_usermode", "_careful",
    "resume_userspace", "ret_to_user",   "ret_from_",
};

static bool has_any(const char *name, const char *const *parts, size_t count)
{
    while (count--)
        if (strstr(name, parts[count]))
            return true;
    return false;
}

/* False for a function of the scheduler's own, whose caller must tell. */
static bool tells_cause(const struct symbol *symbol, enum switch_cause *cause)
{
    if (!symbol)
        *cause = SWITCH_UNKNOWN;
    else if (has_any(symbol->name, stays_runnable, COUNT_OF(stays_runnable)))
        *cause = SWITCH_PREEMPTED;
    else if (!has_any(symbol->name, in_scheduler, COUNT_OF(in_scheduler)))
        *cause = SWITCH_BLOCKED;
    else
        return false;
    return true;
}

bool preemption_is_hidden(const struct recording *recording)
{
    if (!release_is_before(recording->os_release, 4, 17))
        return false;
    /* The ptrace sampler asks for no such records, and takes a thread's state from /proc. */
    vec_each(event, &recording->events)
        if ((*event)->attr.context_switch)
            return true;
    return false;
}

enum switch_cause preemption_of_stack(const struct stack *stack)
{
    enum switch_cause cause;

    for (unsigned i = 0; stack && i < stack->depth && stack->frames[i]->kernel; i++)
        if (tells_cause(stack->frames[i]->symbol, &cause))
            return cause;
    return SWITCH_UNKNOWN;
}

enum switch_cause preemption_of_sample(const struct analysis_services *services,
                                       const struct recording *recording,
                                       const struct record *sample)
{
    enum switch_cause cause;

    /* /proc showed the thread asleep. */
    if (sample->misc & MISC_SNAPSHOT)
        return SWITCH_BLOCKED;
    for (size_t i = 0; i < sample->sample.chain_length; i++) {
        uint64_t ip = sample_chain_entry(recording, sample, i);

        if (ip == (uint64_t)PERF_CONTEXT_KERNEL)
            continue;
        if (ip >= (uint64_t)PERF_CONTEXT_MAX)
            break;
        if (tells_cause(services->kernel_frame(services->context, ip)->symbol, &cause))
            return cause;
    }
    return SWITCH_UNKNOWN;
}
