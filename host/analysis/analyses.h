/* The analyses that apply to one recording. Each call goes to all of them: see analysis.h. */
#pragma once

#include "host/analysis/analysis.h"

struct running_analysis {
    const struct analysis_type *type;
    void *state;
};

struct analyses {
    VEC(struct running_analysis) running;
};

/* None runs on an export that already holds the samples of derived events. */
void analyses_init(struct analyses *analyses, struct recording *recording,
                   const struct analysis_services *services);
void analyses_deinit(struct analyses *analyses);

static inline bool analyses_any(const struct analyses *analyses)
{
    return analyses->running.count;
}

void analyses_take_sample(struct analyses *analyses, const struct resolved_sample *sample,
                          const struct thread *thread);
void analyses_take_record(struct analyses *analyses, const struct record *record);
void analyses_flush(struct analyses *analyses);
void analyses_move(struct analyses *analyses, struct stack_store *store);
