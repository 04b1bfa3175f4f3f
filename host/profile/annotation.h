/* A function's disassembly and source, with each instruction's weight. */
#pragma once

#include "host/profile/profile.h"

struct annotate_options {
    const char *objdump, *style, *prefix;
    uint64_t prefix_strip;
    bool source, asm_raw, print_line, skip_missing;
};

struct annotation_line {
    bool is_source;   /* Else an instruction. */
    const char *text; /* Fit to print. */
    const char *file; /* NULL if unknown. */
    unsigned line;
    uint64_t address;
    const char *raw; /* The instruction's bytes, in hexadecimal. */
    int jump_target; /* The index of the line that it jumps to, or -1. */
    bool is_target;
    struct weight *weights; /* One for each of the recording's events; NULL on source lines. */
};

struct annotation {
    const struct symbol *symbol;
    VEC(struct annotation_line) lines;
    struct weight *totals; /* The function's, by event. */
    struct arena arena;
};

/* Runs objdump once, on this function only. */
struct annotation *annotation_create(const struct profile *profile, const struct symbol *symbol,
                                     const struct annotate_options *options, struct error *error);
void annotation_destroy(struct annotation *annotation);
