/* One sweep over a stretch of code that has no symbols. It tells instructions from the constants
 * and tables among them, ARM from Thumb, and where functions might start. */
#pragma once

#include "host/unwind/code_analysis/instruction.h"

enum {
    MARK_INSTRUCTION = 1,
    MARK_MODE_BIT = 2,
    MARK_DATA = 4,
    MARK_AFTER_JUMP = 8,  /* The instruction before it doesn't lead here. */
    MARK_AFTER_CALL = 16, /* It may not. */
    MARK_CALLED = 32,
    /* These two are function.c's. */
    MARK_FUNCTION = 64,
    MARK_SPLIT = 128,
};

struct linear_sweep {
    struct address_range range;
    unsigned unit; /* The bytes that one mark stands for. */
    uint8_t *marks;
};

/* An address where the sweep may change its mode, as the code before need not fall through. */
struct sweep_point {
    uint64_t address;
    unsigned marks;  /* Without MARK_AFTER_JUMP, it follows a call. */
    bool mode;       /* The sweep's, so far. */
    bool is_spanned; /* An earlier branch leads here or beyond, so it is within a function. */
};

/* Of the stretch between two symbols that holds an address. NULL if that isn't in code. */
struct linear_sweep *linear_sweep_find(struct code *code, uint64_t address);

static inline uint8_t *linear_sweep_mark(const struct linear_sweep *sweep, uint64_t address)
{
    return &sweep->marks[(address - sweep->range.start) / sweep->unit];
}

static inline bool range_holds(struct address_range range, uint64_t address)
{
    return address >= range.start && address < range.end;
}
