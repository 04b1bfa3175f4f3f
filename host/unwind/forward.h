/* Finds a rule by following the code forward to a return: the epilogue says where everything is.
 * It needs no function start, and is right in prologues and epilogues too. */
#pragma once

#include "host/unwind/code.h"

enum forward_result {
    FORWARD_NEVER_RETURNS,
    FORWARD_UNDECIDED,
    /* From here on there is a rule. */
    FORWARD_DOUBTFUL, /* It ends in a jump that may be a tail call, or a switch. */
    FORWARD_LIKELY,   /* It trusts a call to return. */
    FORWARD_EXACT,
};

enum forward_reach {
    REACH_NO_CALLS,  /* Only an exact result is wanted. */
    REACH_ANY_CALLS, /* Each call is taken to return. */
    REACH_CHECKED,   /* Each direct call is looked into. */
};

enum forward_result forward_rule(struct code *code, uint64_t address, bool after_call,
                                 enum forward_reach reach, struct rule *rule);
/* False only if it is sure not to. */
bool forward_function_returns(struct code *code, uint64_t start);
/* Whether the code after a call does nothing but end the thread, as it does in clone(). */
bool forward_exits(struct code *code, uint64_t address);
/* Whether a rule is that of a function's first instruction. */
bool rule_is_entry(const struct code *code, const struct rule *rule);
