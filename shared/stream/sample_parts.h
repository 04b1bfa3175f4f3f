/* A SAMPLE record, taken apart by its event's layout. Only the fields that the agent asks for are
 * known here; the codec carries any other sample as it is. */
#pragma once

#include <stddef.h>

#include "shared/bytes.h"

struct sample_layout {
    uint64_t sample_type, read_format, registers_mask;
    uint8_t sp_register; /* PERF_REG_*, below 64. */
    bool is_clock;       /* Its period is in nanoseconds. */
    bool lean;           /* Its stack copies travel as lean stacks: see lean.h. */
    bool is_at_call;     /* The encoder's: its PCs are return addresses. */
};

/* The fields of one word each, in the order of the record. */
enum sample_word {
    WORD_IDENTIFIER,
    WORD_IP,
    WORD_TID,
    WORD_TIME,
    WORD_ADDRESS,
    WORD_ID,
    WORD_STREAM_ID,
    WORD_CPU,
    WORD_PERIOD,
    SAMPLE_WORDS,
};

struct sample_span {
    const uint8_t *bytes;
    uint32_t size;
};

struct sample_parts {
    uint16_t misc;
    uint64_t words[SAMPLE_WORDS]; /* 0 where absent. */
    /* Each points at a field's contents, past any count, size or ABI word. But `read` is the whole
     * of PERF_SAMPLE_READ, and `raw` includes its padding. */
    struct sample_span read, chain, raw, registers, stack;
    struct sample_span interrupt_registers; /* With their ABI. */
    uint64_t abi, weight, data_source;
    uint32_t stack_room; /* What was asked for; `stack` is what the kernel could copy. */
};

bool sample_has_word(const struct sample_layout *layout, enum sample_word word);
/* False if the record has other fields, or doesn't match the layout. */
bool sample_split(const struct sample_layout *layout, const uint8_t *record, size_t size,
                  bool big_endian, struct sample_parts *parts);
/* By its PERF_REG_* number; 0 if the sample has no registers. */
uint64_t sample_register(const struct sample_layout *layout, const struct sample_parts *parts,
                         unsigned number, bool big_endian);
/* The record, without registers and stack for a lean event. The part of a stack copy that the
 * kernel left unwritten is zeroed. Returns its size; 0 if that is over 65535. */
size_t sample_join(const struct sample_layout *layout, const struct sample_parts *parts,
                   bool big_endian, uint8_t record[static 65536]);
