#include "host/delays/activity.h"

#include <fnmatch.h>
#include <stdio.h>

/* Each list has patterns as for a shell. The kernel's are those of 3.x to 6.x, on all our CPUs. */
static const char *const in_interrupt[] = {"*do_softirq*",       "handle_softirqs",   "irq_exit*",
                                           "*handle_irq_event*", "hrtimer_interrupt", NULL};
static const char *const in_fault[] = {
    "*page_fault*", "*handle_mm_fault*", "do_*Abort", "__[dp]abt_usr",
    "do_mem_abort", "el0_[di]a",         NULL};
static const char *const system_call_entries[] = {
    "ret_fast_syscall", "do_syscall_*",    "do_*_syscall_32", "el0_svc*",        "syscall_common",
    "ret_from_syscall", "do_trap_ecall_u", "handle_sys",      "invoke_syscall*", NULL};
/* Only a lock's holder releases it. Anyone may post a semaphore, so those aren't listed. */
static const char *const kernel_locks[] = {
    "*mutex_lock*", "rt_mutex_*",       "rwsem_down_*", "*down_read*",     "*down_write*",
    "rt_spin_lock", "*lock_inode_wait", "fcntl_setlk*", "*futex_lock_pi*", NULL};
static const char *const user_locks[] = {
    "*mutex_*lock*", "*lll_lock*",       "*rwlock_*lock*",        "*mtx_*lock",
    "__lock",        "*[Mm]utex::lock*", "*RwLock::*_contended*", NULL};
static const char *const futexes[] = {"*futex*", NULL};
static const char *const timers[] = {"*nanosleep*", "timerfd_read*", "usleep", NULL};

static const char *const system_libraries[] = {
    "libc.so*", "libc-*",     "ld-*",      "ld.so*",     "libpthread*", "libstdc++*", "libc++*",
    "libm.so*", "librt[.-]*", "libgcc_s*", "libuClibc*", "\\[vdso*",    NULL};
/* For a program that has the C library linked in. */
static const char *const library_functions[] = {
    "_[_a-z]*", "pthread_*", "sem_*",    "mtx_*",   "cnd_*",  "clock_*", "*sleep", "syscall",
    "futex_*",  "lll_*",     "memcpy",   "memmove", "memset", "memcmp",  "strlen", "strcmp",
    "read",     "write",     "p[rw]*64", "poll",    "select", "ioctl",   "open",   "malloc",
    "calloc",   "realloc",   "free",     "recv",    "send",   "std::*",  "sccp",   NULL};

static bool matches(const char *name, const char *const *patterns)
{
    for (; *patterns; patterns++)
        if (fnmatch(*patterns, name, 0) == 0)
            return true;
    return false;
}

static bool has_frame(const struct stack *stack, bool in_kernel, const char *const *patterns)
{
    for (unsigned i = 0; i < stack->depth; i++) {
        const struct frame *frame = stack->frames[i];

        if (frame->kernel == in_kernel && frame->symbol && matches(frame->symbol->name, patterns))
            return true;
    }
    return false;
}

/* From "sys_read", "ksys_read", "__se_sys_futex_time32" or "SyS_read.part.0". */
static const char *system_call_in(struct arena *arena, const char *function)
{
    const char *prefix = strcasestr(function, "sys_");
    char name[64];

    if (!prefix || (prefix > function && prefix[-1] != '_' && strncmp(function, "ksys_", 5) != 0))
        return NULL;
    snprintf(name, sizeof name, "%s", prefix + strlen("sys_"));
    name[strcspn(name, ".")] = '\0';

    char *suffix = strstr(name, "_time32") ?: strstr(name, "_time64");

    if (suffix)
        *suffix = '\0';
    return arena_intern(arena, name);
}

static const char *find_system_call(struct arena *arena, const struct stack *stack)
{
    const char *name = NULL;

    for (unsigned i = stack->depth; i-- && !name;)
        if (stack->frames[i]->kernel && stack->frames[i]->symbol)
            name = system_call_in(arena, stack->frames[i]->symbol->name);
    return name;
}

static bool is_of_library(const struct frame *frame, const char *system_call)
{
    if (frame->object && matches(frame->object->name, system_libraries))
        return true;
    return frame->symbol && (matches(frame->symbol->name, library_functions) ||
                             (system_call && strcmp(frame->symbol->name, system_call) == 0));
}

static const struct frame *find_function(const struct stack *stack, const char *system_call)
{
    const struct frame *innermost = NULL;

    for (unsigned i = 0; i < stack->depth; i++) {
        const struct frame *frame = stack->frames[i];

        if (frame->kernel)
            continue;
        if (!is_of_library(frame, system_call))
            return frame;
        innermost = innermost ?: frame;
    }
    return innermost ?: stack->leaf;
}

static enum activity_kind find_kind(const struct stack *stack, const char *system_call)
{
    if (!stack->leaf->kernel)
        return ACTIVITY_USER;
    if (has_frame(stack, true, in_interrupt))
        return ACTIVITY_INTERRUPT;
    if (has_frame(stack, true, in_fault))
        return ACTIVITY_FAULT;
    return system_call || has_frame(stack, true, system_call_entries) ? ACTIVITY_SYSTEM_CALL
                                                                      : ACTIVITY_KERNEL;
}

static enum wait_kind find_wait(const struct stack *stack)
{
    if (has_frame(stack, true, kernel_locks) || has_frame(stack, false, user_locks))
        return WAIT_LOCK;
    if (has_frame(stack, true, timers) || has_frame(stack, false, timers))
        return WAIT_TIMER;
    return WAIT_OTHER;
}

const struct activity *activity_of(struct activities *activities, const struct stack *stack)
{
    struct activity *activity = table_get(&activities->by_stack, stack->id);

    if (activity)
        return activity;
    activity = arena_new(&activities->arena, struct activity);
    activity->system_call = find_system_call(&activities->arena, stack);
    activity->kind = find_kind(stack, activity->system_call);
    activity->wait = find_wait(stack);
    activity->is_kernel_lock =
        has_frame(stack, true, kernel_locks) && !has_frame(stack, true, futexes);
    activity->function = find_function(stack, activity->system_call);
    for (unsigned i = 0; i < stack->depth; i++) {
        const struct frame *frame = stack->frames[i];

        activity->path =
            hash_mix(activity->path, frame->symbol ? frame->symbol->id + 1 : ~frame->id);
        if (!frame->kernel)
            activity->place = hash_mix(activity->place, frame->id + 1);
    }
    table_add(&activities->by_stack, stack->id, activity);
    return activity;
}

void activities_deinit(struct activities *activities)
{
    table_deinit(&activities->by_stack);
    arena_deinit(&activities->arena);
}
