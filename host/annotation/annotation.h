/* A function's disassembly and source, with each instruction's weight: the data behind the text
 * listing, the browser and the HTML page. All its strings are fit to print, and have no tabs. */
#pragma once

#include "host/profile/profile.h"

struct annotate_options {
    const char *objdump, *style, *prefix;
    uint64_t prefix_strip;
    bool source, asm_raw, print_line, skip_missing;
};

enum annotation_flow { FLOW_ON, FLOW_JUMP, FLOW_CALL, FLOW_RETURN };

struct annotation_line {
    bool is_source;   /* Else an instruction. */
    const char *text; /* "adds   r3, #1", or a line of the source. */
    const char *file; /* As the debug information has it; NULL if unknown. */
    unsigned line;
    bool is_position; /* A source line that wasn't found: its text is "FILE:LINE". */

    /* The rest is of instructions only. */
    uint64_t address; /* As objdump lists it. */
    const char *raw;  /* Its bytes in hexadecimal, grouped as objdump groups them. */
    enum annotation_flow flow;
    bool has_target; /* A jump or call whose destination is known, */
    uint64_t target; /* and that address. */
    int jump_target; /* The index of the line there; -1 if none, or outside the function. */
    bool is_target;
    struct weight *weights; /* By event index; NULL on source lines. */
};

struct annotation {
    const struct symbol *symbol;
    VEC(struct annotation_line) lines; /* Instructions by address, each after its source. */
    size_t event_count;                /* Of `totals` and of each line's `weights`. */
    struct weight *totals;             /* The function's own, which the lines add up to. */
    const char *source_problem;        /* Why source that was asked for is missing, or NULL. */
    uint64_t bias;         /* Makes a listed address the object's. Only a module has one. */
    VEC(int) instructions; /* Their indexes in `lines`. */
    struct arena arena;
};

/* Runs objdump once, on this function only. Of the options it heeds `objdump`, `style`, `source`,
 * `prefix` and `prefix_strip`; the others are for the views. */
struct annotation *annotation_create(const struct profile *profile, const struct symbol *symbol,
                                     const struct annotate_options *options, struct error *error);
void annotation_destroy(struct annotation *annotation);

/* Weighs the lines afresh: after the profile changed, or for one thread (NULL for all). */
void annotation_weigh(struct annotation *annotation, const struct profile *profile,
                      const struct task *only_thread);
/* The index of the instruction that holds a listed address, or -1. */
int annotation_find(const struct annotation *annotation, uint64_t address);

/* The real function that a frame's address lies in, which for an inlined call is not its symbol. */
const struct symbol *annotation_function_of(const struct frame *frame);
