/* What a file's times can tell of when it was written. */
#pragma once

#include <stdint.h>
#include <time.h>

/* How long ago a file's time was, in nanoseconds, and by how much it may have been rounded down. */
struct file_age {
    int64_t since, precision;
};

struct file_age file_age_of(const struct timespec *time);
/* Waits, for a second at most, until another write would give the file other times. */
void file_age_wait_until_distinct(const char *path);
