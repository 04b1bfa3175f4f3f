#include "target/link/unknown_weight.h"

#include "shared/stream.h"
#include "shared/thread_time.h"

static struct account {
    uint64_t unknown, in_batch;
    uint64_t id, cpu; /* Of its last sample. */
    bool has_samples;
} accounts[STREAM_EVENTS_MAX];

static uint64_t latest_time;

void unknown_weight_note(unsigned event, const struct sample_parts *parts)
{
    accounts[event].id = parts->words[WORD_ID];
    accounts[event].cpu = parts->words[WORD_CPU];
    /* The counts of :S span a hole by themselves, and a tracepoint's fields can't be made up. */
    accounts[event].has_samples = !parts->read.size && !parts->raw.size;
    latest_time = parts->words[WORD_TIME];
}

void unknown_weight_add(unsigned event, uint64_t weight)
{
    accounts[event].unknown += weight;
}

void unknown_weight_stake(unsigned event, uint64_t weight)
{
    accounts[event].in_batch += weight;
}

void unknown_weight_end_batch(bool was_dropped)
{
    for (struct account *account = accounts; account < accounts + STREAM_EVENTS_MAX; account++) {
        if (was_dropped)
            account->unknown += account->in_batch;
        account->in_batch = 0;
    }
}

bool unknown_weight_take(unsigned event, struct sample_parts *parts)
{
    struct account *account = &accounts[event];

    if (!account->unknown || !account->has_samples)
        return false;
    *parts = (struct sample_parts){0};
    parts->words[WORD_IP] = UNKNOWN_WEIGHT_ADDRESS;
    parts->words[WORD_TID] = UINT64_MAX;
    parts->words[WORD_TIME] = latest_time;
    parts->words[WORD_ID] = account->id;
    parts->words[WORD_CPU] = account->cpu;
    parts->words[WORD_PERIOD] = account->unknown;
    account->unknown = 0;
    return true;
}
