#include "target/events/arm_callers.h"

#include "shared/bytes.h"

/* The PC reads this far past the instruction. */
enum { ARM_PC_AHEAD = 8, THUMB_PC_AHEAD = 4 };

/* B, under any condition. */
static bool is_arm_jump(uint32_t word, uint32_t at, uint32_t function)
{
    return (word >> 24 & 0xf) == 0xa &&
           ((function - at - ARM_PC_AHEAD) >> 2 & 0xffffff) == (word & 0xffffff);
}

/* BLX with an immediate. Its top bits are left out: a match in the others is close enough. */
static bool is_thumb_call(uint32_t first, uint32_t second, uint32_t at, uint32_t function)
{
    uint32_t distance = function - ((at + THUMB_PC_AHEAD) & ~3U);

    return (first & 0xf800) == 0xf000 && (second & 0xd001) == 0xc000 &&
           (distance & 0x3fffff) == ((first & 0x3ff) << 12 | (second & 0x7ff) << 1);
}

/* MOVW, of the address's low half. */
static bool is_arm_move(uint32_t word, uint32_t function)
{
    return (word & 0x0ff00000) == 0x03000000 &&
           ((word >> 4 & 0xf000) | (word & 0xfff)) == (function & 0xffff);
}

static bool is_thumb_move(uint32_t first, uint32_t second, uint32_t function)
{
    uint32_t value =
        (first & 0xf) << 12 | (first & 0x400) << 1 | (second & 0x7000) >> 4 | (second & 0xff);

    return (first & 0xfbf0) == 0xf240 && value == (function & 0xffff);
}

static uint32_t word_at(const struct arm_segment *segment, uint32_t address)
{
    uint32_t offset = address - segment->address;

    return offset < segment->size && segment->size - offset >= 4
               ? bytes_u32(segment->bytes + offset, false)
               : 0;
}

/* A literal that is the address, or that an instruction makes it by adding the PC. */
static bool is_literal(const struct arm_segment *segment, uint32_t word, uint32_t function)
{
    uint32_t pc = function - word;

    return word == function || (word_at(segment, pc - ARM_PC_AHEAD) & 0x0fff0ff0) == 0x008f0000 ||
           (word_at(segment, pc - THUMB_PC_AHEAD) & 0xff78) == 0x4478;
}

bool arm_segment_may_give_thumb_caller(const struct arm_segment *segment, uint32_t function)
{
    for (uint32_t at = segment->address; at - segment->address < segment->size; at += 2) {
        uint32_t word = word_at(segment, at), first = word & 0xffff, second = word >> 16;

        if (is_thumb_call(first, second, at, function) || is_thumb_move(first, second, function))
            return true;
        if (at % 4 == 0 && (is_arm_jump(word, at, function) || is_arm_move(word, function) ||
                            is_literal(segment, word, function)))
            return true;
    }
    return false;
}
