/* Who held the lock that a thread waited for. The recording doesn't identify locks, and shows only
 * that the waker held it last. But while a thread waits, a lock can't change hands without waking
 * another of its waiters. So the waker has held it since the last wake-up that may be such. */
#pragma once

#include "host/delays/explain.h"

/* The starts of two stretches of a wait. Before the first, the lock's holder is unknown. */
struct lock_holding {
    /* From here the waker itself waited for a lock: for this one, or for another while it held this
     * one. Either way, what kept it waiting kept the thread too. */
    uint64_t waiting_since;
    uint64_t held_since;
};

/* For a wait for a lock that has a stack and a waker. */
struct lock_holding holders_find(const struct explainer *explainer,
                                 const struct sched_thread *thread, const struct sched_span *wait);
