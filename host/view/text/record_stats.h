/* Records counted by type, in all and for each event. A zeroed one is empty. */
#pragma once

#include <stdio.h>

#include "host/perfdata/record.h"

/* Types from here on are counted together with the unknown ones, under type 0. */
enum { RECORD_TYPES_COUNTED = 128 };

struct event_stats {
    uint64_t samples, lost_samples;
};

struct record_stats {
    uint64_t by_type[RECORD_TYPES_COUNTED];
    VEC(struct event_stats) by_event;
    uint64_t unknown_ids;
};

void record_stats_add(struct record_stats *stats, const struct record *record);
void record_stats_print(FILE *file, const struct record_stats *stats,
                        const struct recording *recording);
void record_stats_print_json(FILE *file, const struct record_stats *stats,
                             const struct recording *recording);
void record_stats_deinit(struct record_stats *stats);
