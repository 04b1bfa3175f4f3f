/* What the decoders of ARM and Thumb code share. Their `address` has no mode bit.
 *
 * Bit fields and group names are those of the ARM Architecture Reference Manual. The PC reads as
 * the instruction's address plus 8 in ARM code, and plus 4 in Thumb code. A target in Thumb code
 * gets its mode bit, which is why 5 or 9 is added for some. */
#pragma once

#include "host/cpu/arm/arm.h"
#include "host/unwind/code_analysis/decoder.h"

/* How many bytes before a table jump we look for its bounds check. */
enum { CHECK_DISTANCE = 20 };

/* A load or store of one register or two. */
struct arm_access {
    bool is_load, is_indexed, writes_back; /* Indexed means pre-indexed, not post-indexed. */
    unsigned size, first, second, base;    /* In bytes; then Rt, Rt2 and Rn. */
    int32_t offset;
};

/* `pc` is what the PC reads as. */
void arm_emit_access(const struct code *code, uint64_t pc, const struct arm_access *access,
                     struct instruction *out);
/* LDM and STM, with PUSH and POP. ARM and Thumb-2 encode their fields alike. */
void arm_emit_multiple(uint32_t word, struct instruction *out);
/* Coprocessor, floating-point and vector instructions, which both also encode alike. */
void arm_emit_coprocessor(uint32_t word, uint64_t pc, struct instruction *out);
/* Makes `out` a jump through a table of words, at the first aligned address from `after`. They are
 * addresses, or with `is_relative` offsets from the table. */
void arm_emit_word_table(uint64_t after, bool is_relative, struct instruction *out);

bool decode_thumb(const struct code *code, uint64_t address, struct instruction *out);
/* `word` has the first halfword in its upper half. */
bool decode_thumb2(const struct code *code, uint64_t address, uint32_t word,
                   struct instruction *out);

/* Turns a decoded BL into a jump through the table at `after`, if it calls a switch helper. */
void thumb_find_switch_helper(const struct code *code, uint64_t after, struct instruction *out);
/* Whether the BL at `address` leads into the body of a function. Neither has its mode bit. */
bool thumb_is_far_jump(const struct code *code, uint64_t address, uint64_t target);

/* The constant of a Thumb-2 data-processing instruction. */
int32_t thumb_expand_immediate(uint32_t word);

/* A write to the PC is a jump. */
static inline unsigned arm_target(unsigned number)
{
    return number == ARM_PC ? REGISTER_DESTINATION : number;
}
