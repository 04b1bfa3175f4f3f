/* Prologue analysis: finds a rule by running the code from the function's start, and seeing where
 * it stores the return address and the callee-saved registers. Unlike epilogue analysis it needs
 * that start, but it serves functions that never return, and those that return behind a switch.
 * One pass gives the rule for every instruction in the function. */
#pragma once

#include "host/unwind/code_analysis/function_bounds.h"

enum prologue_result {
    PROLOGUE_NO_RULE,
    PROLOGUE_ASSUMED, /* No path led to the address, or the function's start is in doubt. */
    PROLOGUE_SOUND,
};

enum prologue_result prologue_rule(struct code *code, const struct function_bounds *function,
                                   uint64_t address, bool after_call, struct unwind_rule *rule);
/* A rule that needs no frame pointer. False unless the frame's size is fixed. */
bool prologue_rule_by_sp(struct code *code, const struct function_bounds *function,
                         uint64_t address, bool after_call, struct unwind_rule *rule);
/* Whether a function may hand over to another by a jump. */
bool prologue_has_tail_call(struct code *code, const struct function_bounds *function);
