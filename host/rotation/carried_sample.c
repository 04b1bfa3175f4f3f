#include "host/rotation/carried_sample.h"

#include "host/perfdata/record_edit.h"

void carried_sample_set(struct carried_sample *sample, const struct record *record,
                        const struct lean_stack *lean)
{
    sample->bytes.count = 0;
    buffer_add(&sample->bytes, record->bytes, record->size);
    sample->has_lean = lean;
    if (!lean)
        return;
    sample->words.count = 0;
    for (uint32_t i = 0; i < lean->word_count; i++)
        vec_push(&sample->words, lean->words[i]);
    sample->lean = *lean;
    sample->lean.words = sample->words.items;
}

void carried_sample_write(const struct carried_sample *sample, const struct recording *recording,
                          uint64_t time, uint64_t period, struct journal *journal)
{
    uint8_t copy[UINT16_MAX];
    struct record record;

    record_decode(recording, sample->bytes.items, sample->bytes.count, &record);
    memcpy(copy, record.bytes, record.size);
    record_edit_misc(recording, copy, record.misc | MISC_CARRIED_OVER);
    record_edit_time(recording, &record, copy, time);
    record_edit_period(recording, &record, copy, period);
    journal_add_record(journal, copy, record.size, sample->has_lean ? &sample->lean : NULL);
}

void carried_sample_deinit(struct carried_sample *sample)
{
    vec_deinit(&sample->bytes);
    vec_deinit(&sample->words);
}
