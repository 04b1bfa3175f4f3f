/* The frame rules for the part of one function that lies in one block of its file. */
#pragma once

#include "host/rules/frame_shapes.h"
#include "host/unwind/code_analysis/function_bounds.h"

typedef VEC(struct frame_rule) frame_rule_list;

struct function_block {
    struct code *code;
    struct sampled_registers registers;
    struct function_bounds function;
    uint32_t file;      /* From code_file_key(). */
    uint32_t first;     /* The block's offset in the file. */
    uint64_t to_offset; /* What makes an offset of an address in the code. */
};

/* Appends a rule for each stretch whose calls all have one shape of frame. */
void block_rules_make(const struct function_block *block, frame_rule_list *rules);
/* For an instruction that those leave out, as one of a prologue is. False if there is none. */
bool block_rules_make_narrow(const struct function_block *block, uint32_t offset,
                             struct frame_rule *rule);
