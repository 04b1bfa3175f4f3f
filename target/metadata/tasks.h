/* The names and the code mappings of tasks that are already running, from /proc. */
#pragma once

#include <stdbool.h>

#include "target/kernel.h"

/* Whether a process is among those that are being recorded. */
void tasks_mark(unsigned pid, bool as_ours);
/* A process that is sampled is among them, and is described ahead of the others. */
void tasks_note_sample(unsigned pid);
/* Records of tasks were lost, so some of ours may be unknown until they are sampled. */
void tasks_note_gap(void);
/* Takes note of a kernel's record of a task or a mapping, which goes before what /proc says. */
void tasks_note(const struct perf_event_header *record);
/* Whether mappings of data are described too. */
void tasks_describe_data(bool wanted);
/* Begins again with the first of our processes, or of all. */
void tasks_restart(bool all);
/* The flight recorder describes the tasks again in each segment, and idle ones mustn't fill it. So
 * there the walk sends only so many mappings, and any other process is described when it is needed.
 * This does that, during a drain, unless it has been done since tasks_restart(). */
void tasks_describe_now(uint32_t pid);
/* Sends at most one record. False if there is nothing more to do. */
bool tasks_step(void);
