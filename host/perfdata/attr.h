/* An event's attributes, between the target's layout and the desk's, and the name they imply. */
#pragma once

#include "host/base/buffer.h"
#include "host/perfdata/event.h"
#include "host/perfdata/format.h"

/* Fields that `raw` is too short for are zero, and those past ours are dropped. */
void attr_decode(struct perf_event_attr *attr, const void *raw, size_t size, bool big_endian);
void attr_encode(uint8_t raw[static ATTR_WRITTEN_SIZE], const struct perf_event_attr *attr,
                 bool big_endian);
/* Appends the name that perf gives an event that was recorded without one. */
void attr_describe(const struct perf_event_attr *attr, struct buffer *name);

/* Its periods are nanoseconds. */
static inline bool attr_is_clock(const struct perf_event_attr *attr)
{
    return attr->type == PERF_TYPE_SOFTWARE &&
           (attr->config == PERF_COUNT_SW_CPU_CLOCK || attr->config == PERF_COUNT_SW_TASK_CLOCK);
}

/* The software event that a derived one passes for. Other readers show a clock's periods as time;
 * BPF_OUTPUT is what perf itself uses for samples that the kernel didn't count. */
static inline uint64_t attr_config_for_unit(enum event_unit unit)
{
    return unit == UNIT_NANOSECONDS ? PERF_COUNT_SW_CPU_CLOCK : PERF_COUNT_SW_BPF_OUTPUT;
}

/* On any of a hybrid CPU's PMUs. */
static inline bool attr_is_cycles(const struct perf_event_attr *attr)
{
    return attr->type == PERF_TYPE_HARDWARE && (uint32_t)attr->config == PERF_COUNT_HW_CPU_CYCLES;
}
