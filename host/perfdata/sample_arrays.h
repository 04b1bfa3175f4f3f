/* The arrays of a decoded sample. They stay in the record, in the target's byte order, until one of
 * these functions reads them. */
#pragma once

#include "host/perfdata/record.h"
#include "shared/bytes.h"

enum { CHAIN_ENTRY_SIZE = 8, BRANCH_ENTRY_SIZE = 24, REGISTER_ENTRY_SIZE = 8 };

struct branch_entry {
    uint64_t from, to;
};

/* An address or a PERF_CONTEXT_* marker. `index` is below `chain_length`. */
static inline uint64_t sample_chain_entry(const struct recording *recording,
                                          const struct record *record, size_t index)
{
    return bytes_u64(record->sample.chain + CHAIN_ENTRY_SIZE * index, recording->big_endian);
}

/* `index` is below `branch_count`. */
static inline struct branch_entry sample_branch(const struct recording *recording,
                                                const struct record *record, size_t index)
{
    const uint8_t *entry = record->sample.branches + BRANCH_ENTRY_SIZE * index;

    return (struct branch_entry){bytes_u64(entry, recording->big_endian),
                                 bytes_u64(entry + 8, recording->big_endian)};
}

/* PERF_SAMPLE_REGS_ABI_*, which is NONE if the sample has no user registers. */
static inline unsigned sample_registers_abi(const struct record *record)
{
    if (record->sample.lean)
        return record->sample.lean->abi;
    return record->event && record->sample.registers ? record->sample.registers_abi
                                                     : PERF_SAMPLE_REGS_ABI_NONE;
}

/* For a sample that has user registers: a bit for each, by the kernel's PERF_REG_* numbers. */
static inline uint64_t sample_register_mask(const struct record *record)
{
    return record->sample.lean ? record->sample.lean->known : record->event->attr.sample_regs_user;
}

/* Their values by the same numbers, perhaps in `spare`. Only those in the mask are valid. */
static inline const uint64_t *sample_registers(const struct recording *recording,
                                               const struct record *record,
                                               uint64_t spare[static USER_REGISTERS_MAX])
{
    const uint8_t *next = record->sample.registers;

    if (record->sample.lean)
        return record->sample.lean->registers;
    for (uint64_t mask = sample_register_mask(record); mask; mask &= mask - 1) {
        spare[__builtin_ctzll(mask)] = bytes_u64(next, recording->big_endian);
        next += REGISTER_ENTRY_SIZE;
    }
    return spare;
}

/* Where in the record the size field of its stack copy lies, which `perf script -D` prints. */
static inline size_t sample_stack_offset(const struct record *record)
{
    return (size_t)(record->sample.stack - record->bytes) - sizeof(uint64_t);
}
