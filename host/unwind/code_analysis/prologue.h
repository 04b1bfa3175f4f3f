/* Finds a rule by going back to the function's start, and following the code from there: the
 * prologue says where everything is. It serves functions that never return, and those whose
 * returns lie behind a switch. One pass gives the rule for every instruction in the function. */
#pragma once

#include "host/unwind/code_analysis/function_bounds.h"

enum prologue_result {
    PROLOGUE_NOTHING,
    PROLOGUE_ASSUMED, /* No path was found to it, or the function's returns don't add up. */
    PROLOGUE_SOUND,
};

enum prologue_result prologue_rule(struct code *code, const struct function_bounds *function,
                                   uint64_t address, bool after_call, struct unwind_rule *rule);
/* A rule that needs no frame pointer. False unless the frame's size is fixed. */
bool prologue_rule_by_sp(struct code *code, const struct function_bounds *function,
                         uint64_t address, bool after_call, struct unwind_rule *rule);
/* Whether a function may hand over to another by a jump. */
bool prologue_has_tail_call(struct code *code, const struct function_bounds *function);
