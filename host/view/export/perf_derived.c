#include "host/view/export/perf_derived.h"

#include "host/perfdata/chain_rewrite.h"
#include "host/perfdata/derived.h"
#include "host/perfdata/sample_arrays.h"

struct derived_chain {
    uint64_t first_time; /* From then on, its addresses are known to be mapped. */
    size_t length;
    uint64_t entries[];
};

static uint64_t chain_key(const struct resolved_sample *sample)
{
    return (uint64_t)sample->stack->id << 32 | (uint32_t)sample->task->pid;
}

/* Without the junk at its end that would pass for a mark in a derived event's chain. */
static size_t length_to_store(const struct recording *recording, const struct record *record)
{
    size_t length = record->sample.chain_length;

    while (length && sample_chain_entry(recording, record, length - 1) == CHAIN_CUT_MARK &&
           !chain_is_rewritten(record))
        length--;
    return length;
}

static bool is_chain_of(const struct derived_chain *chain, const struct recording *recording,
                        const struct record *record, size_t length)
{
    if (chain->length != length)
        return false;
    for (size_t i = 0; i < chain->length; i++)
        if (chain->entries[i] != sample_chain_entry(recording, record, i))
            return false;
    return true;
}

void derived_samples_note_chain(struct derived_samples *samples, const struct recording *recording,
                                const struct resolved_sample *sample, const struct record *record)
{
    const struct derived_chain *known = table_get(&samples->chains, chain_key(sample));
    size_t length = length_to_store(recording, record);

    if (!length || (known && is_chain_of(known, recording, record, length)))
        return;

    struct derived_chain *chain =
        arena_alloc(&samples->arena, sizeof *chain + length * sizeof *chain->entries);

    chain->first_time = sample->time;
    chain->length = length;
    for (size_t i = 0; i < length; i++)
        chain->entries[i] = sample_chain_entry(recording, record, i);
    table_put(&samples->chains, chain_key(sample), chain);
}

void derived_samples_add(struct derived_samples *samples, const struct resolved_sample *sample)
{
    uint16_t mode = sample->record->misc & PERF_RECORD_MISC_CPUMODE_MASK;
    const struct derived_chain *chain = table_get(&samples->chains, chain_key(sample));
    /* Time that the agent summed may begin before the sample whose stack it uses, when that stack's
     * addresses may not be mapped yet. */
    uint64_t time = chain && chain->first_time > sample->time ? chain->first_time : sample->time;

    vec_push(&samples->list,
             (struct derived_sample){.time = time,
                                     .period = sample->period,
                                     .ip = sample->record->sample.ip,
                                     .chain = chain,
                                     .pid = sample->task->pid,
                                     .tid = sample->task->tid,
                                     .cpu = sample->cpu,
                                     .event = (uint16_t)sample->event->index,
                                     .misc = mode | (sample->lasts ? MISC_DERIVED_LASTS : 0)});
}

static int compare_samples(const void *left, const void *right)
{
    const struct derived_sample *a = left;
    const struct derived_sample *b = right;

    if (a->time != b->time)
        return a->time < b->time ? -1 : 1;
    if (a->tid != b->tid)
        return a->tid < b->tid ? -1 : 1;
    return a->event - b->event;
}

void derived_samples_sort(struct derived_samples *samples)
{
    vec_sort(&samples->list, compare_samples);
}

void derived_samples_encode(struct buffer *out, const struct recording *recording,
                            const struct derived_sample *sample)
{
    const struct event *event = recording->events.items[sample->event];
    struct record record = {.misc = sample->misc,
                            .event = event,
                            .time = sample->time,
                            .id = event->ids.items[0],
                            .pid = sample->pid,
                            .tid = sample->tid,
                            .cpu = sample->cpu,
                            .sample = {.ip = sample->ip, .period = sample->period}};

    derived_sample_store(out, recording, &record, sample->chain ? sample->chain->entries : NULL,
                         sample->chain ? sample->chain->length : 0);
}

void derived_samples_deinit(struct derived_samples *samples)
{
    vec_deinit(&samples->list);
    table_deinit(&samples->chains);
    arena_deinit(&samples->arena);
}
