/* Finds a rule by following the code forward to a return: the epilogue says where everything is.
 * It needs no function start, and is right in prologues and epilogues too. */
#pragma once

#include "host/unwind/core/code.h"

enum epilogue_result {
    EPILOGUE_NEVER_RETURNS,
    EPILOGUE_UNDECIDED,
    /* From here on there is a rule. */
    EPILOGUE_UNCERTAIN, /* It ends in a jump that may be a tail call, or a switch. */
    EPILOGUE_LIKELY,    /* It trusts a call to return. */
    EPILOGUE_EXACT,
};

enum epilogue_reach {
    REACH_NO_CALLS,  /* Only an exact result is wanted. */
    REACH_ANY_CALLS, /* Each call is taken to return. */
    REACH_CHECKED,   /* Each direct call is looked into. */
};

enum epilogue_result epilogue_rule(struct code *code, uint64_t address, bool after_call,
                                   enum epilogue_reach reach, struct unwind_rule *rule);
/* False only if it is sure not to. */
bool epilogue_is_reachable(struct code *code, uint64_t start);
/* Whether the code after a call does nothing but end the thread, as it does in clone(). */
bool epilogue_exits_thread(struct code *code, uint64_t address);
/* Whether a rule is that of a function's first instruction. */
bool rule_is_entry(const struct code *code, const struct unwind_rule *rule);
