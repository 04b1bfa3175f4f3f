/* All that the desk needs beside the kernel's records: running tasks, the kernel's layout and
 * symbols, the files' identities, the vDSO, JIT code and tracepoint formats. It is sent in short
 * slices between drains, and only while the link has room. */
#pragma once

#include "target/events/event.h"
#include "target/targets.h"

enum metadata_need {
    METADATA_LAYOUT,   /* What a sample can't be read without. */
    METADATA_WHEN_DUE, /* Everything, but kernel symbols and repeats only in their time. */
    METADATA_EVERYTHING,
};

enum metadata_state { METADATA_DONE, METADATA_HAS_MORE, METADATA_WAITS_FOR_ROOM };

/* Call it once the sources track tasks and mappings. */
void metadata_begin(const struct event_list *events, const struct targets *targets);
/* Sends what has to go ahead of a sample of that process. */
void metadata_before_sample(uint32_t process);
/* After mapping records were lost, and perhaps other facts. What is under way is finished first. */
void metadata_resend(bool everything);
/* The names that a flight recorder had to keep in its segments, which may be gone. */
void metadata_resend_for_dump(void);
/* Takes note of a sample that was sent. */
void metadata_note_sample(const struct perf_event_header *record,
                          const struct perf_event_attr *attr, uint64_t time);
/* The same for the kernel address in a tracepoint's `call_site`, which it must have. */
void metadata_note_call_site(const struct perf_event_header *record, const struct evsel *event);
/* Works for a few milliseconds. */
enum metadata_state metadata_slice(enum metadata_need need);
/* After METADATA_HAS_MORE: whether nothing is lost if the next slice comes a little later. */
bool metadata_can_wait(void);
/* The CPU time that the slices have taken. */
uint64_t metadata_time_used(void);
