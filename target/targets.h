/* Which tasks are watched, and on which CPUs. */
#pragma once

#include "shared/record_options.h"
#include "target/cpu_list.h"

enum { TASKS_MAX = 8192, ANY_TASK = -1, ANY_CPU = -1 };

enum target_kind { TARGET_COMMAND, TARGET_TASKS, TARGET_SYSTEM };

struct target_task {
    int process, thread;
};

struct targets {
    enum target_kind kind;
    const struct record_options *options;
    unsigned task_count, cpu_count, online_count;
    struct cpu_list cpus;                /* Also those that are offline for now. */
    struct target_task tasks[TASKS_MAX]; /* The whole system is one task: ANY_TASK. */
};

/* `command` is the process that is about to run the command, or 0. Says why if it fails. */
bool targets_init(struct targets *targets, const struct record_options *options, int command);
/* 0 if there is no such thread. */
int targets_process_of(int thread);
/* Adds the threads that were started since the last look. */
bool targets_refresh(struct targets *targets);
/* True once all the tasks of -p and -t are gone. */
bool targets_have_ended(const struct targets *targets);
/* Whether new threads and children are followed, unless an event's terms say otherwise. */
bool targets_inherit(const struct targets *targets);
