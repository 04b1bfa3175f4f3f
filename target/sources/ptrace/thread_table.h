/* The threads that are watched, with their names and their ends. */
#pragma once

#include "target/sources/ptrace/traced.h"

enum { TRACED_MAX = 4096 };

/* Entries up to the count may be free. They cost memory only as far as they are used. */
extern struct traced_thread traced_threads[TRACED_MAX];
extern unsigned traced_count;

void thread_table_clear(void);
/* These give NULL for one that isn't watched. */
struct traced_thread *thread_table_find(int id);
struct traced_process *thread_table_find_process(int id);
/* `parent` is the process that has started it, or 0 for a thread that was there before we came. */
void thread_table_add(int process, int id, int parent);
/* Reads its stat, and tells of an exec or a new name. False if it has ended, and is removed. */
bool thread_table_update(struct traced_thread *thread);
/* Tells the rest of its time. False if the queue has no room for that. */
bool thread_table_settle(struct traced_thread *thread);
