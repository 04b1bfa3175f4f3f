/* All that the desk needs beside the kernel's records: running tasks, the kernel's layout and
 * symbols, the files' identities, the vDSO and tracepoint formats. It is sent in short slices
 * between drains, and only while the link has room. */
#pragma once

#include "target/counters/counters.h"

enum describe_need {
    DESCRIBE_LAYOUT,      /* What a sample can't be read without. */
    DESCRIBE_AS_IT_SUITS, /* Everything, but kernel symbols and repeats only in their time. */
    DESCRIBE_EVERYTHING,
};

enum describe_state { DESCRIBE_DONE, DESCRIBE_HAS_MORE, DESCRIBE_WAITS_FOR_ROOM };

/* `drain` gives every ring's records to their takers; those of tasks and mappings go to
 * tracking_take(). */
void describe_begin(struct counters *counters, void (*drain)(void));
/* Sends what has to go ahead of a sample. */
void describe_before_sample(void);
/* After mapping records were lost, and perhaps other facts. What is under way is finished first. */
void describe_afresh(bool facts_too);
/* Takes note of a sample that was sent. */
void describe_note(const struct perf_event_header *record, const struct perf_event_attr *attr,
                   uint64_t time);
/* Works for a few milliseconds. */
enum describe_state describe_slice(enum describe_need need);
