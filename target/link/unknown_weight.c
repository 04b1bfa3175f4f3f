#include "target/link/unknown_weight.h"

#include "shared/stream/stream.h"
#include "shared/thread_time.h"

static struct event_weight {
    uint64_t unknown, in_batch;
    uint64_t id, cpu; /* Of its last sample. */
    bool has_samples;
} weights[STREAM_EVENTS_MAX];

static uint64_t latest_time;

void unknown_weight_note(unsigned event, const struct sample_parts *parts)
{
    weights[event].id = parts->words[WORD_ID];
    weights[event].cpu = parts->words[WORD_CPU];
    /* The counts of :S span a hole by themselves, and a tracepoint's fields can't be synthesized.
     */
    weights[event].has_samples = !parts->read.size && !parts->raw.size;
    latest_time = parts->words[WORD_TIME];
}

void unknown_weight_add(unsigned event, uint64_t weight)
{
    weights[event].unknown += weight;
}

void unknown_weight_add_to_batch(unsigned event, uint64_t weight)
{
    weights[event].in_batch += weight;
}

void unknown_weight_end_batch(bool was_dropped)
{
    for (struct event_weight *entry = weights; entry < weights + STREAM_EVENTS_MAX; entry++) {
        if (was_dropped)
            entry->unknown += entry->in_batch;
        entry->in_batch = 0;
    }
}

bool unknown_weight_take(unsigned event, struct sample_parts *parts)
{
    struct event_weight *entry = &weights[event];

    if (!entry->unknown || !entry->has_samples)
        return false;
    *parts = (struct sample_parts){0};
    parts->words[WORD_IP] = UNKNOWN_WEIGHT_ADDRESS;
    parts->words[WORD_TID] = UINT64_MAX;
    parts->words[WORD_TIME] = latest_time;
    parts->words[WORD_ID] = entry->id;
    parts->words[WORD_CPU] = entry->cpu;
    parts->words[WORD_PERIOD] = entry->unknown;
    entry->unknown = 0;
    return true;
}
