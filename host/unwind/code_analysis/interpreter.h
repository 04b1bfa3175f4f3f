/* Symbolic execution of instructions. A value is known only by where it came from: "what r7 held at
 * the start, plus 8", or "the word that was 12 bytes above the stack pointer at the start". The
 * start is wherever state_init() was called. A result holds for every sample at that address. */
#pragma once

#include "host/unwind/code_analysis/instruction.h"

enum value_kind {
    VALUE_UNKNOWN,
    VALUE_NUMBER, /* The constant `offset`. */
    VALUE_START,  /* What register `base` held at the start, plus `offset`. */
    VALUE_LOADED, /* What memory held at the start, at `base` plus `offset`. */
};

/* As a base, this stands for SP after a realignment, which is no known distance from any other. */
enum { BASE_REALIGNED = REGISTERS_TRACKED };

struct symbolic_value {
    uint8_t kind, base;
    int32_t offset;
};

enum { SLOTS_MAX = 28 };

struct symbolic_state {
    struct symbolic_value registers[REGISTERS_TRACKED];
    unsigned slot_count;
    /* The stores that may have saved a register, oldest first. Others are ignored. */
    struct stack_slot {
        struct symbolic_value address, value;
    } slots[SLOTS_MAX];
};

/* In a mask of the registers written, this bit says that a stack slot changed. */
#define WROTE_SLOT BIT(63)

static inline bool value_equal(struct symbolic_value a, struct symbolic_value b)
{
    return a.kind == b.kind && a.base == b.base && a.offset == b.offset;
}

static inline struct symbolic_value value_at_start(unsigned number, int32_t offset)
{
    return (struct symbolic_value){VALUE_START, number, offset};
}

void state_init(struct symbolic_state *state, const struct code *code);
/* The registers that an instruction's operations write. */
uint64_t instruction_writes(const struct instruction *instruction);
/* Runs an instruction's operations, and returns what they wrote. */
uint64_t state_run(struct symbolic_state *state, const struct code *code,
                   const struct instruction *instruction);
void state_forget(struct symbolic_state *state, uint64_t registers);
/* Forgets the caller-saved registers, as a call must. */
void state_call(struct symbolic_state *state, const struct unwind_cpu *cpu);
/* The word at an address: what was stored there, or else what it held at the start. */
struct symbolic_value state_load(const struct symbolic_state *state, const struct code *code,
                                 struct symbolic_value address);
