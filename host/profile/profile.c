#include "host/profile/profile.h"

#include "host/base/memory.h"
#include "host/profile/stack_store.h"

struct indexed_profile {
    struct profile public;
    struct table index;      /* The rows move, so its values are their numbers, counted from 1. */
    VEC(uint32_t) last_rows; /* The last row of each stack, which is usually the next one's too. */
    uint64_t random_state;
};

struct wanted_row {
    const struct profile_row *rows;
    const struct resolved_sample *sample;
};

struct profile *profile_create(const struct recording *recording,
                               const struct provenance *provenance)
{
    struct indexed_profile *profile = memory_alloc(1, sizeof *profile);

    profile->public.recording = recording;
    profile->public.provenance = provenance;
    vec_resize(&profile->public.totals, recording->events.count);
    return &profile->public;
}

void profile_destroy(struct profile *profile)
{
    if (!profile)
        return;
    table_deinit(&((struct indexed_profile *)profile)->index);
    vec_deinit(&((struct indexed_profile *)profile)->last_rows);
    vec_deinit(&profile->rows);
    vec_deinit(&profile->totals);
    vec_deinit(&profile->timed_samples);
    free(profile);
}

static inline bool is_row_of(const struct profile_row *row, const struct resolved_sample *sample)
{
    return row->stack == sample->stack && row->task == sample->task &&
           row->event == sample->event && row->cpu == sample->cpu && row->access == sample->access;
}

static bool same_row(const void *value, const void *context)
{
    const struct wanted_row *wanted = context;

    return is_row_of(&wanted->rows[(uintptr_t)value - 1], wanted->sample);
}

static __attribute__((noinline)) size_t intern_row(struct profile *profile,
                                                   const struct resolved_sample *sample)
{
    struct table *index = &((struct indexed_profile *)profile)->index;
    const struct event *event = sample->event;
    uint64_t key = hash_mix(hash_mix((uintptr_t)sample->task, (uint64_t)sample->cpu << 48),
                            (uintptr_t)sample->stack + ((uint64_t)event->index << 48));
    struct wanted_row wanted = {profile->rows.items, sample};

    if (sample->access)
        key = hash_mix(key, (uintptr_t)sample->access);

    uintptr_t number = (uintptr_t)table_find(index, key, same_row, &wanted);

    if (number)
        return number - 1;
    vec_push(&profile->rows,
             (struct profile_row){
                 event, sample->task, sample->stack, sample->cpu, {0, 0}, sample->access});
    table_add(index, key, (void *)profile->rows.count); /* NOLINT(performance-no-int-to-ptr) */
    if (event->index >= profile->totals.count)
        vec_resize(&profile->totals, (size_t)event->index + 1);
    profile->has_callers |= event_has_callers(event);
    return profile->rows.count - 1;
}

static inline size_t row_of(struct profile *profile, const struct resolved_sample *sample)
{
    struct indexed_profile *indexed = (struct indexed_profile *)profile;
    size_t stack = sample->stack->id;

    if (stack >= indexed->last_rows.count)
        vec_resize(&indexed->last_rows, 2 * stack + 1);

    uint32_t *last = &indexed->last_rows.items[stack];

    if (!*last || *last > profile->rows.count ||
        !is_row_of(&profile->rows.items[*last - 1], sample))
        *last = (uint32_t)intern_row(profile, sample) + 1;
    return *last - 1;
}

static inline size_t add_weight(struct profile *profile, const struct resolved_sample *sample,
                                struct weight weight)
{
    size_t row = row_of(profile, sample);
    struct weight *total = &profile->totals.items[sample->event->index];

    profile->rows.items[row].weight.samples += weight.samples;
    profile->rows.items[row].weight.period += weight.period;
    total->samples += weight.samples;
    total->period += weight.period;
    return row;
}

static inline void add_sample(struct profile *profile, const struct resolved_sample *sample)
{
    size_t row = add_weight(profile, sample, (struct weight){1, sample->period});

    if (!profile->first_time || sample->time < profile->first_time)
        profile->first_time = sample->time;
    if (sample->time > profile->last_time)
        profile->last_time = sample->time;
    if (profile->keep_timed_samples)
        vec_push(&profile->timed_samples, (struct timed_sample){sample->time, sample->period,
                                                                (uint32_t)row, sample->is_exact});
}

void profile_add(struct profile *profile, const struct resolved_sample *sample)
{
    if (profile->totals.count < profile->recording->events.count)
        vec_resize(&profile->totals, profile->recording->events.count);
    add_sample(profile, sample);
}

/* A sample's stack, the guess at its row and that row are each a cache miss, and each leads to the
 * next. Taken a batch at a time, the misses of many samples overlap. */
void profile_add_batch(struct profile *profile, const struct resolved_sample *samples, size_t count)
{
    const struct indexed_profile *indexed = (struct indexed_profile *)profile;

    for (size_t i = 0; i < count; i++) {
        size_t stack = samples[i].stack->id;
        uint32_t row = stack < indexed->last_rows.count ? indexed->last_rows.items[stack] : 0;

        if (row && row <= profile->rows.count) {
            __builtin_prefetch(&profile->rows.items[row - 1]);
            __builtin_prefetch(&profile->rows.items[row - 1].weight.period);
        }
    }
    for (size_t i = 0; i < count; i++)
        add_sample(profile, &samples[i]);
}

void profile_fade(struct profile *profile, double kept)
{
    uint64_t *random_state = &((struct indexed_profile *)profile)->random_state;

    vec_each(row, &profile->rows) {
        double before = (double)row->weight.samples;

        if (row->event->traits.is_snapshot)
            continue;
        *random_state = hash_mix(*random_state, 1) + 1;
        row->weight.samples = (uint64_t)(before * kept + (uint32_t)*random_state / 0x1p32);
        if (before != (double)row->weight.samples)
            row->weight.period =
                (uint64_t)((double)row->weight.period / before * (double)row->weight.samples);
    }
}

void profile_clear_snapshots(struct profile *profile)
{
    vec_each(row, &profile->rows)
        if (row->event->traits.is_snapshot)
            row->weight = profile->totals.items[row->event->index] = (struct weight){0};
}

void profile_move(struct profile *profile, struct stack_store *store)
{
    struct profile old = *profile;

    table_deinit(&((struct indexed_profile *)profile)->index);
    memset(&profile->rows, 0, sizeof profile->rows);
    vec_each(total, &profile->totals)
        *total = (struct weight){0};
    vec_each(row, &old.rows) {
        if (!row->weight.samples && !row->weight.period)
            continue;

        struct resolved_sample sample = {.event = row->event,
                                         .task = task_store_intern(&store->tasks, row->task->pid,
                                                                   row->task->tid, row->task->comm),
                                         .stack = stack_store_adopt(store, row->stack),
                                         .access = row->access,
                                         .cpu = row->cpu};

        add_weight(profile, &sample, row->weight);
    }
    vec_deinit(&old.rows);
    vec_deinit(&profile->timed_samples);
}
