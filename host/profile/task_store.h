/* Owns the interned tasks. A zeroed one is empty. */
#pragma once

#include "host/profile/stacks.h"

struct task_store {
    struct arena arena;
    struct table tasks;
};

void task_store_deinit(struct task_store *store);

const struct task *task_store_intern(struct task_store *store, int32_t pid, int32_t tid,
                                     const char *comm);
/* Gives the samples so far of a thread that had no name the first name that it gets. */
void task_store_name(struct task_store *store, const struct thread *before, const char *comm);
