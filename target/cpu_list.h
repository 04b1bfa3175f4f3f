/* A set of CPUs, as written in -C and in sysfs: "0,2-3". */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum { CPUS_MAX = 1024 };

/* The layout is that of sched_setaffinity(). */
struct cpu_list {
    unsigned long bits[CPUS_MAX / (8 * sizeof(long))];
};

/* False if `text` is NULL, is malformed or goes past CPUS_MAX. */
bool cpu_list_parse(struct cpu_list *list, const char *text);
void cpu_list_add(struct cpu_list *list, unsigned cpu);
bool cpu_list_has(const struct cpu_list *list, unsigned cpu);
unsigned cpu_list_count(const struct cpu_list *list);
/* The CPUs that this process may run on. */
void cpu_list_allowed(struct cpu_list *list);
void cpu_list_online(struct cpu_list *list);
/* Those that are online, and those that may come online. */
void cpu_list_present(struct cpu_list *list);
/* Lets this process run only there. */
bool cpu_list_move_to(const struct cpu_list *list);
