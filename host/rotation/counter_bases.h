/* Under :S a sample holds its counters' totals, and a reader takes their differences from 0 on. So
 * each file's totals have to count from its own start. A zeroed one is empty. */
#pragma once

#include "host/perfdata/record.h"

struct counter_bases {
    struct table counters; /* By id, and by thread where they are inherited. */
    struct buffer copy;
};

/* The sample's bytes as the current file needs them. Valid until the next call. */
const uint8_t *counter_bases_apply(struct counter_bases *bases, const struct recording *recording,
                                   const struct record *sample);
void counter_bases_start_file(struct counter_bases *bases);
void counter_bases_deinit(struct counter_bases *bases);
