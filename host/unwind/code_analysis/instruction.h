/* A machine instruction, reduced to what bears on the stack frame: where control goes, and a few
 * operations on whole words. The decoders in decode/ produce these, and nothing else knows an
 * instruction set. Code addresses have their mode bit. */
#pragma once

#include "host/unwind/core/code.h"

/* Registers that exist only within an instruction. */
enum { REGISTER_DESTINATION = REGISTERS, REGISTER_SCRATCH, REGISTERS_TRACKED };

enum operation_kind {
    /* target = a OP b. Without `b` it is the number; without `a`, zero. */
    OPERATION_ADD,
    OPERATION_SUBTRACT,
    OPERATION_OR,
    OPERATION_AND,
    OPERATION_SHIFT_LEFT,
    OPERATION_LOAD,    /* target = [a + number] */
    OPERATION_STORE,   /* [a + number] = b */
    OPERATION_CLOBBER, /* target = something else */
};

struct operation {
    uint8_t kind, target, a, b;
    int64_t number;
};

enum flow {
    FLOW_NEXT,
    FLOW_SYSCALL,
    FLOW_BRANCH, /* To the target, or not. */
    FLOW_CALL,   /* The target is 0 if it isn't known. */
    /* From here on, the next instruction doesn't follow. */
    FLOW_JUMP,
    FLOW_TABLE,
    FLOW_TRAP,
    /* These go to REGISTER_DESTINATION. */
    FLOW_RETURN,
    FLOW_TAIL_CALL,
    FLOW_INDIRECT, /* A return, a tail call or a jump within the function. */
};

/* A jump table among the code. An entry leads to base + (entry << shift). */
struct jump_table {
    uint64_t start, base;
    uint8_t entry_size, shift;
    bool is_signed;
    uint16_t count; /* From the check of the index before the jump; 0 if none was found. */
};

/* Conditions are ARM's: flipping bit 0 gives the opposite. */
enum { CONDITION_ALWAYS = 14, CONDITION_OTHER = 16 };
enum { OPERATIONS_MAX = 36 };

struct instruction {
    uint8_t size; /* With its delay slot. */
    uint8_t flow;
    uint8_t condition; /* Unless it holds, the instruction does nothing. */
    uint8_t if_then;   /* Thumb's IT: the conditions of the instructions to come. */
    bool is_padding;
    bool is_millicode; /* A jump to a shared prologue, which comes back. */
    uint8_t literal_size, operation_count;
    uint64_t target;
    uint64_t literal; /* A constant among the code, which it reads. */
    struct jump_table table;
    struct operation operations[OPERATIONS_MAX];
};

struct code_position {
    uint64_t address;
    uint8_t if_then;
};

/* Decodes the instruction at a position, and moves past it. */
bool instruction_next(const struct code *code, struct code_position *position,
                      struct instruction *instruction);

static inline bool instruction_falls_through(const struct instruction *instruction)
{
    return instruction->flow < FLOW_JUMP || instruction->condition != CONDITION_ALWAYS ||
           instruction->is_millicode;
}

/* Thumb-1's switch calls a helper, the target, which returns to a case instead of the table. */
static inline bool instruction_is_switch_call(const struct instruction *instruction)
{
    return instruction->flow == FLOW_TABLE && instruction->target;
}

/* Reads a jump table. Without a count, it ends at the first place that an entry leads to. */
struct jump_table_reader {
    struct jump_table table;
    uint64_t at, end, mode;
};

struct jump_table_reader jump_table_start(const struct code *code, const struct instruction *jump,
                                          uint64_t address);
/* After the last entry, `at` is the table's end. */
bool jump_table_next(const struct code *code, struct jump_table_reader *reader, uint64_t *target);

/* The call that ends at a return address. */
bool instruction_call_before(const struct code *code, uint64_t address, struct instruction *call);
/* Whether a thread whose saved PC is `address` may be in a system call. */
bool instruction_is_at_syscall(const struct code *code, uint64_t address);
