/* Writes the records that the kernel would have, into the queue. The caller sees to it that
 * queue_has_room(). */
#pragma once

#include "shared/thread_time.h"
#include "target/records.h"
#include "target/sources/ptrace/traced.h"

enum sample_place { PLACE_PROGRAM, PLACE_KERNEL, PLACE_UNKNOWN };

struct sample_request {
    unsigned event;
    enum sample_place place;
    uint16_t flags; /* For `misc`. */
    uint64_t period;
    const struct registers *registers; /* Or NULL. */
    uint32_t stack_limit;              /* No more than this may be read from its stack. */
};

/* On the clock of the records. */
uint64_t output_time(void);
/* The most that a record takes. */
uint32_t output_largest_record(void);

/* Writes the sample, which queue_commit() then makes count. */
void output_draft_sample(const struct traced_thread *thread, const struct sample_request *request);
/* PERF_RECORD_FORK or PERF_RECORD_EXIT. */
void output_task(const struct traced_thread *thread, uint32_t type, int parent);
void output_name(const struct traced_thread *thread, bool is_exec);
void output_mapping(const struct traced_thread *thread, const struct mapping_record *mapping,
                    const char *name);
void output_account(const struct traced_thread *thread, enum thread_time_kind kind,
                    enum run_state state, uint64_t nanoseconds);
