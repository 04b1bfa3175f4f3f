/* The samples of derived events, on their way into an exported perf.data. One that lasts is known
 * only when it ends but belongs where it began, so they are kept, and merged with the records
 * afterwards. */
#pragma once

#include "host/pipeline/pipeline.h"

struct derived_sample {
    uint64_t time, period, ip;
    const struct derived_chain *chain; /* Or NULL. */
    int32_t pid, tid, cpu;
    uint16_t event, misc;
};

/* A zeroed one is empty. */
struct derived_samples {
    VEC(struct derived_sample) list;
    struct table chains; /* By stack and process. */
    struct arena arena;
};

/* A derived sample has the stack of a recorded one, but not its addresses. So note those here: the
 * chain of `record` is that of `sample` as the export has it. */
void derived_samples_note_chain(struct derived_samples *samples, const struct recording *recording,
                                const struct resolved_sample *sample, const struct record *record);
void derived_samples_add(struct derived_samples *samples, const struct resolved_sample *sample);
/* In order of time. */
void derived_samples_sort(struct derived_samples *samples);
/* Appends its record. `recording` is the export's. */
void derived_samples_encode(struct buffer *out, const struct recording *recording,
                            const struct derived_sample *sample);
void derived_samples_deinit(struct derived_samples *samples);
