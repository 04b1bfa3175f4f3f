/* One sweep over a stretch of code that has no symbols. It tells instructions from the constants
 * and tables among them, ARM from Thumb, and where functions might start. */
#pragma once

#include "host/unwind/instruction.h"

enum {
    MARK_INSTRUCTION = 1,
    MARK_THUMB = 2,
    MARK_DATA = 4,
    MARK_RUN = 8,         /* The instruction before it doesn't lead here. */
    MARK_AFTER_CALL = 16, /* It may not. */
    MARK_CALLED = 32,
    /* These two are function.c's. */
    MARK_FUNCTION = 64,
    MARK_DIVIDED = 128,
};

struct survey {
    struct extent extent;
    unsigned unit; /* The bytes that one mark stands for. */
    uint8_t *marks;
};

/* Of the stretch between two symbols that holds an address. NULL if that isn't in code. */
struct survey *survey_find(struct code *code, uint64_t address);

static inline uint8_t *survey_mark(const struct survey *survey, uint64_t address)
{
    return &survey->marks[(address - survey->extent.start) / survey->unit];
}

static inline bool extent_holds(struct extent extent, uint64_t address)
{
    return address >= extent.start && address < extent.end;
}
