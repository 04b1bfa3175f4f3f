#include "host/rotation/carried_sample.h"

#include "host/perfdata/record_edit.h"
#include "shared/bytes.h"

/* No process maps it. 0 would pass for the end of the stack. */
enum { UNMAPPED_ADDRESS = 0x10 };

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

static bool is_in(const range_set *set, uint64_t address)
{
    return range_set_holds(set, (struct closed_range){address, address});
}

static void forget_in_words(uint8_t *words, size_t size, unsigned word_size, bool big_endian,
                            const range_set *replaced)
{
    for (size_t at = 0; at + word_size <= size; at += word_size)
        if (is_in(replaced, bytes_word(words + at, word_size, big_endian)))
            bytes_store(words + at, UNMAPPED_ADDRESS, word_size, big_endian);
}

void carried_sample_forget_code(struct carried_sample *sample, const struct recording *recording,
                                const range_set *replaced)
{
    uint8_t *bytes = (uint8_t *)sample->bytes.items;
    struct record record;

    if (!record_decode(recording, bytes, sample->bytes.count, &record))
        return;
    if (is_in(replaced, record.sample.ip))
        record_edit_into_unknown(recording, &record, bytes);
    vec_each(word, &sample->words)
        if (is_in(replaced, word->value))
            word->value = UNMAPPED_ADDRESS;
    if (record.sample.stack)
        forget_in_words(bytes + (record.sample.stack - bytes), record.sample.stack_size,
                        record.sample.registers_abi == PERF_SAMPLE_REGS_ABI_32 ? 4 : 8,
                        recording->big_endian, replaced);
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
