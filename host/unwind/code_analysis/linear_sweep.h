/* A linear sweep: decodes the code between two symbols from end to end, which in a stripped file is
 * most of it. It tells instructions from the literal pools and jump tables among them, one
 * instruction set from the other, and where functions might start.
 *
 * A load comes before its literal pool, so data is marked before the sweep gets there. */
#pragma once

#include "host/unwind/code_analysis/instruction.h"

enum {
    MARK_INSTRUCTION = 1, /* One starts here. */
    MARK_MODE_BIT = 2,    /* The code here has the mode bit. */
    MARK_DATA = 4,
    MARK_AFTER_JUMP = 8,  /* What comes before doesn't fall through to here. */
    MARK_AFTER_CALL = 16, /* It follows a call, which may never return. */
    MARK_CALLED = 32,     /* A direct call leads here, or the code is surely an entry. */
    /* function_bounds.c sets these two. */
    MARK_FUNCTION = 64, /* A function starts here. */
    MARK_SPLIT = 128,   /* The search for function starts has covered this. */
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

/* The sweep of the range between two symbols that holds an address. NULL if that isn't in code. */
struct linear_sweep *linear_sweep_find(struct code *code, uint64_t address);
/* The mode in which the sweep passed an address that no symbol covers. */
bool linear_sweep_mode_at(struct code *code, uint64_t address);

static inline uint8_t *linear_sweep_mark(const struct linear_sweep *sweep, uint64_t address)
{
    return &sweep->marks[(address - sweep->range.start) / sweep->unit];
}

static inline bool range_holds(struct address_range range, uint64_t address)
{
    return address >= range.start && address < range.end;
}
