/* The file of `stat record`: a perf.data in pipe mode, with the totals of one run. */
#pragma once

#include "shared/stat_sheet.h"
#include "target/events/event.h"

enum { STAT_TITLE_SIZE = 1024 };

struct stat_totals {
    char title[STAT_TITLE_SIZE];
    uint64_t elapsed;
    struct stat_count counts[EVENTS_MAX]; /* Not yet scaled. */
};

/* The counts are those of the events, in order. Sets errno if it fails. */
bool stat_saved_write(int fd, const struct event_list *events, const struct stat_totals *totals);
/* Only what the above wrote on such a CPU; the desk reads any other. Fills in the events' names. */
bool stat_saved_read(int fd, struct event_list *events, struct stat_totals *totals);
