/* An event of a recording: one that the kernel sampled, or one that an analysis derives. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "host/base/vec.h"
#include "shared/perf_abi.h"

enum event_unit { UNIT_COUNT, UNIT_NANOSECONDS, UNIT_BYTES, EVENT_UNITS };

/* What an event's samples mean. Views go by these, never by which event it is. A recorded event has
 * only a unit. */
struct event_traits {
    enum event_unit unit; /* Of its periods. */
    /* A period is an amount that was measured, and not the distance between two samples, so the
     * number of samples says little. */
    bool measured;
    bool lasts;   /* A sample may cover the time from `time` to `time + period`. */
    bool repeats; /* Its samples have the stacks of recorded ones, and must not be added to them. */
    bool is_snapshot; /* Its samples are of one moment, and each flush gives them all anew. */
    bool by_caller;   /* Most stacks end in the same function, so only callers tell them apart. */
};

/* A number that each sample of a derived event carries, such as a waker's tid or a lock's address.
 */
struct event_field {
    const char *name;
    bool is_address;
};

struct event {
    unsigned index;  /* In recording.events. */
    unsigned leader; /* Its own index unless it is a member of a group, or a part. */
    const char *name;
    const char *group_name; /* Of a leader whose group has a name; else "". */
    bool named;             /* The name was recorded, not made from the attributes. */
    struct perf_event_attr attr;
    const uint8_t *raw_attr; /* As the target wrote it. */
    size_t raw_attr_size;
    VEC(uint64_t) ids;
    bool lean;    /* Its samples have lean stacks, kept apart from the records. */
    bool derived; /* An analysis makes its samples; the kernel never counted it. */
    struct event_traits traits;
    const struct event_field *fields; /* Set by the analysis that derives it. */
    size_t field_count;
};

/* Whether its periods are included in those of its leader, which is then called its whole. */
static inline bool event_is_part(const struct event *event)
{
    return event->derived && event->leader != event->index;
}

/* Whether it is a clock, whose mean period is the interval between samples. */
static inline bool event_is_sampled_time(const struct event *event)
{
    return event->traits.unit == UNIT_NANOSECONDS && !event->traits.measured;
}

static inline bool event_has_callers(const struct event *event)
{
    return event->lean ||
           (event->attr.sample_type & (PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_STACK_USER));
}
