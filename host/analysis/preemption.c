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

bool preemption_shows_in_stack(const struct stack *stack)
{
    for (unsigned i = 0; i < stack->depth && stack->frames[i]->kernel; i++) {
        const struct symbol *symbol = stack->frames[i]->symbol;

        if (symbol && has_any(symbol->name, stays_runnable, COUNT_OF(stays_runnable)))
            return true;
        if (!symbol || !has_any(symbol->name, in_scheduler, COUNT_OF(in_scheduler)))
            break;
    }
    return false;
}

bool preemption_shows_in(const struct analysis_services *services,
                         const struct recording *recording, const struct record *sample)
{
    if (!release_is_before(recording->os_release, 4, 17))
        return false;
    for (size_t i = 0; i < sample->sample.chain_length; i++) {
        uint64_t ip = sample_chain_entry(recording, sample, i);

        if (ip == (uint64_t)PERF_CONTEXT_KERNEL)
            continue;

        const struct symbol *symbol = ip < (uint64_t)PERF_CONTEXT_MAX
                                          ? services->kernel_frame(services->context, ip)->symbol
                                          : NULL;

        if (symbol && has_any(symbol->name, stays_runnable, COUNT_OF(stays_runnable)))
            return true;
        if (!symbol || !has_any(symbol->name, in_scheduler, COUNT_OF(in_scheduler)))
            break;
    }
    return false;
}
