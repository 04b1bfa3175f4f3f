/* The processes that have loaded the library: their threads' names, their mappings, their RSS and
 * their ends. Without perf events the kernel tells of none of these. */
#pragma once

#include "target/sources/heap/preload.h"

struct preloaded_process {
    uint32_t pid;
    /* Changes when what the desk was told of its mappings may have become wrong. */
    uint32_t layout;
    uint32_t unwritable_pages, resident_pages, told_pages;
    uint32_t checked_round;
    uint32_t began_ms, next_look_ms;
    uint8_t rescans; /* That are due even if `unwritable_pages` stays the same. */
    bool is_gone;
    /* It has been starting `program` since `began_ms`; and that has had its time to load us. */
    bool is_executing, is_overdue;
    char program[sizeof((struct heap_contents *)0)->name];
};

/* NULL if it isn't known. */
struct preloaded_process *processes_find(uint32_t pid);
/* After a fork or an exec. `name` has the size of `program`, and needn't be terminated. */
void processes_begin(uint32_t pid, const char *name);
/* Before an exec, or after one that failed. Unless processes_begin() follows, the process is
 * reported as not covered. */
void processes_expect_program(uint32_t pid, const char *name, bool is_expected);
/* Before dlclose(). */
void processes_expect_unloading(struct preloaded_process *process);

/* These three leave out what the desk has been told already. */
void processes_send_name(const struct preloaded_process *process, uint32_t thread,
                         const char *name);
/* `size` includes the contents' head. */
void processes_send_mappings(const struct preloaded_process *process,
                             const struct heap_contents *contents, size_t size);
/* From /proc, if they may have changed. */
void processes_check_mappings(struct preloaded_process *process);

/* Notes the RSS of those that are due, or of all, and which are gone. */
void processes_look(bool all);
/* Sends what that found, once all that was queued before it has been sent. It stops at a process
 * that is gone and returns it, for processes_end(); and else NULL. */
struct preloaded_process *processes_send_news(void);
void processes_end(struct preloaded_process *process);
