/* Takes the interpreter down every path from one place, to each instruction once.
 *
 * A call may never return, and then what follows it is anything. So paths that cross fewer calls
 * come first, and whatever can be reached without trusting a call is reached that way.
 *
 *     while (explorer_fetch(&explorer))
 *         if (explorer_run(&explorer) == STEP_LEAVES)
 *             ...
 */
#pragma once

#include "host/unwind/code_analysis/interpreter.h"

struct code_path {
    struct code_position position;
    uint8_t assumed; /* The condition taken to hold, since a conditional instruction. */
    bool in_millicode;
    unsigned calls;
    struct symbolic_value sp_at_call;
    const void *note; /* The user's. It is cleared when a register in `watched` is written. */
    struct symbolic_state state;
};

enum explorer_step {
    STEP_GOES_ON,
    STEP_LEAVES,    /* By a return or an indirect jump, with the path in the state after it. */
    STEP_JUMPS_OUT, /* Of the bounds. */
    STEP_EXITS,     /* The thread. */
};

struct explorer {
    struct code *code;
    struct address_range bounds;
    unsigned steps_left, calls_max;
    uint64_t watched;
    /* Whether a call to an address comes back. Without it, all do. */
    bool (*returns)(struct code *code, uint64_t target);

    struct code_path path;
    uint64_t address; /* Of the instruction fetched. */
    struct instruction instruction;
    bool is_live; /* The path goes on. */
    bool gave_up; /* Some path was cut by a limit, or ran into a table that can't be read. */
    VEC(struct code_path) now, later;
    struct table seen; /* Blocks of bits for the instructions visited and the data among them. */
    struct arena arena;
};

/* The limits are wide, and may be narrowed before the first fetch. */
void explorer_init(struct explorer *explorer, struct code *code, uint64_t address);
void explorer_deinit(struct explorer *explorer);
/* Adds a path to take next. */
void explorer_add(struct explorer *explorer, const struct code_path *path, uint64_t address);
/* Whether a byte was visited as the start of an instruction, or read as data. */
bool explorer_has_seen(struct explorer *explorer, uint64_t address);

/* Moves to the next instruction. The path has the state before it. */
bool explorer_fetch(struct explorer *explorer);
enum explorer_step explorer_run(struct explorer *explorer);
