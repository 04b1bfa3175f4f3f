/* What a file's times can tell of when it was written. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <time.h>

/* In nanoseconds: how long ago a file's time was, and how much later the write may have been. */
struct file_age {
    int64_t since, usual_error, worst_error;
    bool is_before_barrier; /* The write was, for certain. */
};

struct file_age file_age_of(const struct timespec *time);

/* The barrier tells the files that were written before the recording from all later writes. The
 * first of these notes the time, once that is past the time of `command`, which may be empty. The
 * second waits until no write can get so early a time, which is two ticks later at most. */
void file_age_begin_barrier(const char *command);
void file_age_end_barrier(void);
