/* Epilogue analysis: finds a rule by running the code forward to a return. The stack pointer there
 * is the CFA, and each register that was loaded on the way shows where it was saved.
 * It needs no function start, and is right in the middle of a prologue or an epilogue too. */
#pragma once

#include "host/unwind/core/code.h"

/* From worst to best. */
enum epilogue_result {
    EPILOGUE_NEVER_RETURNS, /* No path leaves, or only by a sure exit with an impossible frame. */
    EPILOGUE_UNDECIDED,     /* A limit was hit, or a jump that may be an exit made no sense. */
    /* The results below come with a rule. */
    EPILOGUE_UNCERTAIN, /* The path ends in a jump that may be a tail call or a switch. */
    EPILOGUE_LIKELY,    /* The path crosses a call, and trusts it to return. */
    EPILOGUE_EXACT,     /* The path assumes nothing. */
};

/* Which calls a path may cross. */
enum epilogue_reach {
    REACH_NO_CALLS,      /* None. */
    REACH_ANY_CALLS,     /* All. */
    REACH_CHECKED,       /* All but those whose callee is seen never to return. */
    REACH_GUESSING_POPS, /* The same, and unknown callees may pop an argument. */
};

/* `after_call` is for a return address, where the caller-saved registers are lost. */
enum epilogue_result epilogue_rule(struct code *code, uint64_t address, bool after_call,
                                   enum epilogue_reach reach, struct unwind_rule *rule);
/* Whether the function at `start` may return. False only if it surely never does. */
bool epilogue_is_reachable(struct code *code, uint64_t start);
/* Whether the code after a call does nothing but end the thread, as it does in clone(). */
bool epilogue_exits_thread(struct code *code, uint64_t address);
/* Whether a rule is that of a function's first instruction. */
bool rule_is_entry(const struct code *code, const struct unwind_rule *rule);
