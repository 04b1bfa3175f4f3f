#include "host/rotation/counter_bases.h"

#include "host/base/memory.h"
#include "host/perfdata/record_edit.h"

struct counter_base {
    uint64_t base, last;
};

const uint8_t *counter_bases_apply(struct counter_bases *bases, const struct recording *recording,
                                   const struct record *sample)
{
    if (!sample->sample.read)
        return sample->bytes;
    bases->copy.count = 0;
    buffer_add(&bases->copy, sample->bytes, sample->size);
    for (size_t i = 0; i < record_read_count(recording, sample); i++) {
        struct read_value value = record_read_value(recording, sample, i);
        uint64_t key = value.id ^ (sample->event->attr.inherit ? (uint64_t)sample->tid << 40 : 0);
        struct counter_base *counter = table_get(&bases->counters, key);

        if (!counter) {
            counter = memory_alloc(1, sizeof *counter);
            table_add(&bases->counters, key, counter);
        }
        /* A lower value is that of a new thread with an old tid. */
        if (value.value < counter->last)
            counter->base = 0;
        counter->last = value.value;
        record_edit_counter(recording, sample, (uint8_t *)bases->copy.items, i,
                            value.value - counter->base);
    }
    return (const uint8_t *)bases->copy.items;
}

void counter_bases_start_file(struct counter_bases *bases)
{
    table_each(slot, &bases->counters) {
        struct counter_base *counter = slot->value;

        counter->base = counter->last;
    }
}

void counter_bases_deinit(struct counter_bases *bases)
{
    table_each(slot, &bases->counters)
        free(slot->value);
    table_deinit(&bases->counters);
    vec_deinit(&bases->copy);
}
