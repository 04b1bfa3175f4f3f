/* A machine instruction, reduced to what matters to the stack frame: where control goes, and a few
 * operations on whole words. "pop {r4, pc}" becomes two loads, an addition to SP and FLOW_RETURN.
 * Each CPU's decoder produces these, so code analysis is the same for all CPUs.
 * Code addresses have their mode bit. */
#pragma once

#include "host/unwind/core/code.h"

/* Pseudo-registers that last for one instruction: where an indirect jump goes, and a temporary. */
enum { REGISTER_DESTINATION = REGISTERS, REGISTER_SCRATCH, REGISTERS_TRACKED };

enum operation_kind {
    /* target = a OP b. If `b` is REGISTER_NONE it stands for `number`; if `a` is, for zero. */
    OPERATION_ADD,
    OPERATION_SUBTRACT,
    OPERATION_OR,
    OPERATION_AND,
    OPERATION_SHIFT_LEFT,
    OPERATION_LOAD,    /* target = [a + number] */
    OPERATION_STORE,   /* [a + number] = b */
    OPERATION_CLOBBER, /* target = an unknown value */
    OPERATION_REALIGN, /* target, which is SP, moves down to a multiple of some size */
};

struct operation {
    uint8_t kind, target, a, b;
    int64_t number;
};

enum flow {
    FLOW_NEXT,
    FLOW_SYSCALL,
    FLOW_BRANCH, /* Conditional: to the target or to the next instruction. */
    FLOW_CALL,   /* The target is 0 if it isn't known. */
    /* The flows below don't go on to the next instruction. */
    FLOW_JUMP,
    FLOW_TABLE,
    FLOW_TRAP,
    /* The flows below go to the address in REGISTER_DESTINATION. */
    FLOW_RETURN,
    FLOW_TAIL_CALL,
    FLOW_INDIRECT, /* A return, a tail call or a jump within the function. */
};

/* A jump table among the code. An entry leads to base + (entry << shift). */
struct jump_table {
    uint64_t start, base;
    uint8_t entry_size, shift;
    bool is_signed;
    uint16_t count;     /* From the bounds check before the jump; 0 if none was found. */
    bool has_mode_bits; /* Each entry is odd. */
};

/* Conditions below 14 come in pairs that differ in bit 0 and are opposites, as on ARM.
 * CONDITION_OTHER is related to no other. */
enum { CONDITION_ALWAYS = 14, CONDITION_OTHER = 16 };
enum { OPERATIONS_MAX = 36 };

struct instruction {
    uint8_t size; /* With its delay slot. */
    uint8_t flow;
    uint8_t condition;   /* Unless it holds, the instruction does nothing. */
    uint8_t predication; /* If not 0, makes the next instructions conditional: Thumb's IT. */
    bool is_padding;
    /* A jump to a shared prologue routine that comes back, as with RISC-V's -msave-restore. */
    bool is_millicode;
    /* A call that does nothing but this instruction's operations, as i386's get_pc_thunk does. */
    bool is_thunk_call;
    uint16_t popped; /* The bytes of arguments that a return pops, after its operations. */
    uint8_t literal_size, operation_count;
    uint64_t target;
    uint64_t literal; /* The address of a constant in the code that it loads. */
    struct jump_table table;
    struct operation operations[OPERATIONS_MAX];
};

/* Where decoding goes on, with any predication that an earlier instruction began. */
struct code_position {
    uint64_t address;
    uint8_t predication;
};

/* Decodes the instruction at a position, and moves past it. */
bool instruction_next(const struct code *code, struct code_position *position,
                      struct instruction *instruction);

static inline bool instruction_falls_through(const struct instruction *instruction)
{
    return instruction->flow < FLOW_JUMP || instruction->condition != CONDITION_ALWAYS ||
           instruction->is_millicode;
}

/* Whether it is a call that may change the caller-saved registers, or never return. */
static inline bool instruction_enters_callee(const struct instruction *instruction)
{
    return instruction->flow == FLOW_CALL && !instruction->is_thunk_call;
}

/* Whether it calls a switch helper, `target`, such as libgcc's __gnu_thumb1_case_uqi. The jump
 * table follows the call, and the helper returns to one of its cases. */
static inline bool instruction_is_switch_call(const struct instruction *instruction)
{
    return instruction->flow == FLOW_TABLE && instruction->target;
}

/* Reads a jump table. Without a count, the table ends where its first case begins, or at an entry
 * that leads nowhere. */
struct jump_table_reader {
    struct jump_table table;
    uint64_t at, end, mode;
};

struct jump_table_reader jump_table_start(const struct code *code, const struct instruction *jump,
                                          uint64_t address);
/* After the last entry, `at` is the table's end. */
bool jump_table_next(const struct code *code, struct jump_table_reader *reader, uint64_t *target);

/* Finds the call that a return address follows, if there is one. */
bool instruction_call_before(const struct code *code, uint64_t address, struct instruction *call);
/* Whether a thread whose saved PC is `address` may be in a system call. */
bool instruction_is_at_syscall(const struct code *code, uint64_t address);
