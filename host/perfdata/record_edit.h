/* Changes to a copy of a record, for carrying it from one file into the next. `copy` has the same
 * bytes as the decoded `record`, and stays in the recording's byte order. */
#pragma once

#include "host/perfdata/record.h"

static inline bool record_is_carried_over(const struct record *record)
{
    return record->type == PERF_RECORD_SAMPLE && record->misc & MISC_CARRIED_OVER;
}

void record_edit_misc(const struct recording *recording, uint8_t *copy, uint16_t misc);
/* Of a COMM, MMAP or MMAP2. */
void record_edit_task(const struct recording *recording, uint8_t *copy, int32_t pid, int32_t tid);
/* Makes an MMAP2 record that of another part of its file, which can only be read. */
void record_edit_into_data(const struct recording *recording, const struct record *record,
                           uint8_t *copy, uint64_t start, uint64_t length, uint64_t offset);
/* For anonymous memory, which has no device: see `maker` in struct mmap_fields. */
void record_edit_maker(const struct recording *recording, const struct record *record,
                       uint8_t *copy, int32_t maker);
/* Makes a sample one of unknown code: see UNKNOWN_WEIGHT_ADDRESS. */
void record_edit_into_unknown(const struct recording *recording, const struct record *record,
                              uint8_t *copy);
/* These three change nothing in a record that lacks the field. */
void record_edit_time(const struct recording *recording, const struct record *record, uint8_t *copy,
                      uint64_t time);
void record_edit_period(const struct recording *recording, const struct record *record,
                        uint8_t *copy, uint64_t period);
/* `index` is as for record_read_value(). */
void record_edit_counter(const struct recording *recording, const struct record *record,
                         uint8_t *copy, size_t index, uint64_t value);

struct account_fields {
    int32_t pid, tid, cpu;
    uint64_t time;
    struct thread_time account;
};

/* Appends a FORK record with the time 0. The process began, or last called exec, at `birth`. */
void record_add_birth(struct buffer *out, const struct recording *recording, int32_t pid,
                      uint64_t birth);
/* Appends a SWITCH record that holds an account. */
void record_add_account(struct buffer *out, const struct recording *recording,
                        const struct account_fields *fields);
