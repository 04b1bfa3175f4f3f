/* What a stack shows its thread to be doing, by the names of its functions. */
#pragma once

#include "host/profile/stacks.h"

enum activity_kind {
    ACTIVITY_USER,
    ACTIVITY_KERNEL, /* None of the following, or its functions have no names. */
    ACTIVITY_SYSTEM_CALL,
    ACTIVITY_FAULT,
    ACTIVITY_INTERRUPT,
};

enum wait_kind {
    WAIT_OTHER,
    WAIT_LOCK, /* By a function's name. A futex alone may be a semaphore or a condition. */
    WAIT_TIMER,
};

struct activity {
    enum activity_kind kind;
    enum wait_kind wait;     /* If the thread is blocked there. */
    bool is_kernel_lock;     /* That lock is the kernel's, which any process may want. */
    const char *system_call; /* Or NULL. Equal names are one pointer. */
    /* The innermost of the program's own functions, as opposed to the C library's. Failing that,
     * the innermost in user space, or the leaf. */
    const struct frame *function;
    uint64_t place; /* Equal for the stacks that left user space at one place. */
    uint64_t path;  /* Equal for those that have the same functions. */
};

/* A zeroed one is empty. */
struct activities {
    struct table by_stack;
    struct arena arena;
};

const struct activity *activity_of(struct activities *activities, const struct stack *stack);
void activities_deinit(struct activities *activities);
