#include "host/analysis/analyses.h"

#include "host/analysis/calls.h"
#include "host/analysis/heap.h"
#include "host/analysis/kmem.h"
#include "host/analysis/lock_waits.h"
#include "host/analysis/off_cpu.h"
#include "host/analysis/sched_waits.h"
#include "host/base/memory.h"
#include "host/perfdata/derived.h"

static const struct analysis_type *const types[] = {
    &off_cpu_analysis, &sched_waits_analysis, &kmem_analysis,
    &heap_analysis,    &lock_waits_analysis,  &calls_analysis,
};

void analyses_init(struct analyses *analyses, struct recording *recording,
                   const struct analysis_services *services)
{
    *analyses = (struct analyses){0};
    if (derived_events_restore(recording))
        return;
    for (size_t i = 0; i < COUNT_OF(types); i++) {
        void *state = types[i]->create(recording, services);

        if (state)
            vec_push(&analyses->running, (struct running_analysis){types[i], state});
    }
}

void analyses_deinit(struct analyses *analyses)
{
    vec_each(analysis, &analyses->running)
        analysis->type->destroy(analysis->state);
    vec_deinit(&analyses->running);
}

void analyses_take_sample(struct analyses *analyses, const struct resolved_sample *sample,
                          const struct thread *thread)
{
    vec_each(analysis, &analyses->running)
        analysis->type->take_sample(analysis->state, sample, thread);
}

void analyses_take_record(struct analyses *analyses, const struct record *record)
{
    vec_each(analysis, &analyses->running)
        analysis->type->take_record(analysis->state, record);
}

void analyses_flush(struct analyses *analyses)
{
    vec_each(analysis, &analyses->running)
        analysis->type->flush(analysis->state);
}

void analyses_move(struct analyses *analyses, struct stack_store *store)
{
    vec_each(analysis, &analyses->running)
        analysis->type->move(analysis->state, store);
}
