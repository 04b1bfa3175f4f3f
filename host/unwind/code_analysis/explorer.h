/* Runs the interpreter down every path from one address, and visits each instruction once. The
 * first path to reach an instruction stands for all, since compilers keep one frame layout there.
 *
 * A call may never return, and then the bytes after it are data or another function. So paths that
 * cross fewer calls are taken first.
 *
 *     while (explorer_fetch(&explorer))
 *         if (explorer_run(&explorer) == STEP_LEAVES)
 *             ...
 */
#pragma once

#include "host/unwind/code_analysis/interpreter.h"

struct code_path {
    struct code_position position;
    uint8_t assumed; /* The condition that this path assumes, or CONDITION_ALWAYS. */
    bool in_millicode;
    unsigned calls;                   /* How many it has trusted to return. */
    struct symbolic_value sp_at_call; /* At the last of them. */
    /* The explorer's user may cache here what it derives from `state`. It is cleared at a call, and
     * at a write to anything in explorer.watched. */
    const void *memo;
    struct symbolic_state state;
};

enum explorer_step {
    STEP_GOES_ON,
    STEP_LEAVES,    /* A return or an indirect jump. The path has the state after it. */
    STEP_JUMPS_OUT, /* A direct jump to outside `bounds`. */
    STEP_EXITS,     /* The system call that ends the thread. */
};

/* Whether a path that crosses a call allows for the arguments that the callee pops. */
enum explorer_pops {
    POPS_KNOWN,   /* Where the callee's code shows them. */
    POPS_GUESSED, /* There, and elsewhere by a guess. */
    POPS_IGNORED,
};

struct explorer {
    struct code *code;
    struct address_range bounds;
    unsigned steps_left, calls_max;
    enum explorer_pops pops;
    uint64_t watched; /* A mask of registers, and perhaps WROTE_SLOT. */
    /* Whether a call to an address may return. If this is NULL, all calls do. */
    bool (*returns)(struct code *code, uint64_t target);

    struct code_path path;
    uint64_t address; /* Of the instruction fetched. */
    struct instruction instruction;
    bool path_continues; /* False once `path` has ended. */
    bool is_incomplete;  /* A limit or an unreadable jump table cut some path short. */
    VEC(struct code_path) paths, paths_after_call; /* The second wait until the first are done. */
    struct table seen; /* A sparse bitmap of the instructions visited and the data among them. */
    struct arena arena;
};

/* The caller may narrow `bounds`, `steps_left` and `calls_max` before the first fetch. */
void explorer_init(struct explorer *explorer, struct code *code, uint64_t address);
void explorer_deinit(struct explorer *explorer);
/* Adds a path to take next. */
void explorer_add(struct explorer *explorer, const struct code_path *path, uint64_t address);
/* Changes a path as a call to `target` does by the time that it returns. */
void explorer_return(struct explorer *explorer, struct code_path *path, uint64_t target);
/* Whether a byte was visited as the start of an instruction, or read as data. */
bool explorer_has_seen(struct explorer *explorer, uint64_t address);

/* Moves to the next instruction. The path has the state before it. */
bool explorer_fetch(struct explorer *explorer);
/* Runs the fetched instruction, and queues the paths that branch off there. */
enum explorer_step explorer_run(struct explorer *explorer);
