/* Finds a rule by going back to the function's start, and following the code from there: the
 * prologue says where everything is. It serves functions that never return, and those whose
 * returns lie behind a switch. One pass gives the rule for every instruction in the function. */
#pragma once

#include "host/unwind/function.h"

enum look_back_result {
    LOOK_BACK_NOTHING,
    LOOK_BACK_ASSUMED, /* No path was found to it, or the function's returns don't add up. */
    LOOK_BACK_SOUND,
};

enum look_back_result look_back_rule(struct code *code, const struct function *function,
                                     uint64_t address, bool after_call, struct rule *rule);
/* A rule that needs no frame pointer. False unless the frame's size is fixed. */
bool look_back_rule_by_sp(struct code *code, const struct function *function, uint64_t address,
                          bool after_call, struct rule *rule);
/* Whether a function may hand over to another by a jump. */
bool look_back_has_tail_call(struct code *code, const struct function *function);
