#include "host/delays/holders.h"

#include <sys/param.h>

/* Whether the wake-up that ended `other` may have passed on the lock of `wait`. */
static bool may_pass_lock(struct activities *activities, const struct sched_span *other,
                          const struct sched_span *wait)
{
    if (other->state != SPAN_BLOCKED || !other->stack || !other->waker ||
        other->waker == wait->waker || other->end >= wait->end)
        return false;

    const struct activity *activity = activity_of(activities, other->stack);

    return activity->wait == WAIT_LOCK &&
           activity->is_kernel_lock == activity_of(activities, wait->stack)->is_kernel_lock;
}

struct lock_holding holders_find(const struct explainer *explainer,
                                 const struct sched_thread *thread, const struct sched_span *wait)
{
    bool is_kernel_lock = activity_of(explainer->activities, wait->stack)->is_kernel_lock;
    struct lock_holding holding = {wait->start, wait->start};

    vec_each(each, &explainer->schedule->threads) {
        const struct sched_thread *rival = *each;

        if (!is_kernel_lock && rival->pid != thread->pid && rival->pid != wait->waker->pid)
            continue;
        schedule_each(other, &rival->spans, holding.held_since, wait->end)
        {
            if (!may_pass_lock(explainer->activities, other, wait))
                continue;
            holding.held_since = other->end;
            holding.waiting_since =
                rival == wait->waker ? MAX(other->start, wait->start) : other->end;
        }
    }
    return holding;
}
