/* Single records in perf's words, for the dump and for `script`. */
#pragma once

#include "host/perfdata/record.h"

enum register_layout { REGISTERS_IN_A_LINE, REGISTERS_IN_A_COLUMN };

/* "PERF_RECORD_COMM: sh:12/12", with no end of line. */
void record_text_summary(struct buffer *out, const struct recording *recording,
                         const struct record *record);
/* A sample's user registers, if it has any. */
void record_text_registers(struct buffer *out, const struct recording *recording,
                           const struct record *sample, enum register_layout layout);
/* The event that one of a record's counters belongs to, or NULL. */
const struct event *record_counter_event(const struct recording *recording,
                                         const struct record *record, struct read_value counter);
/* The same for those of `record -I`. */
void record_text_interrupt_registers(struct buffer *out, const struct recording *recording,
                                     const struct record *sample, enum register_layout layout);
