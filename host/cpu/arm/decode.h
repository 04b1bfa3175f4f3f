/* What the decoders of ARM and Thumb code share. Their addresses have no mode bit. */
#pragma once

#include "host/cpu/arm/arm.h"
#include "host/unwind/code_analysis/decoder.h"

/* How far before a jump through a table the check of its index may be. */
enum { CHECK_DISTANCE = 20 };

/* A load or store of one register or two. */
struct arm_access {
    bool is_load, is_indexed, writes_back; /* Indexed: the offset applies before the access. */
    unsigned size, first, second, base;
    int32_t offset;
};

/* `pc` is what the PC reads as. */
void arm_emit_access(const struct code *code, uint64_t pc, const struct arm_access *access,
                     struct instruction *out);
/* LDM and STM, whose P, U, W and L bits and base are at the same places in ARM and Thumb-2. */
void arm_emit_multiple(uint32_t word, struct instruction *out);
/* Coprocessor, floating-point and vector instructions: the same goes for these. */
void arm_emit_coprocessor(uint32_t word, uint64_t pc, struct instruction *out);
/* A table of words that follows the jump. */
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
int32_t thumb2_number(uint32_t word);

/* A write to the PC is a jump. */
static inline unsigned arm_target(unsigned number)
{
    return number == ARM_PC ? REGISTER_DESTINATION : number;
}
