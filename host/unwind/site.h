/* An address that a stack passes through, and the choice of method for it. */
#pragma once

#include "host/unwind/code.h"
#include "host/unwind/unwind.h"

enum site_kind {
    SITE_RETURN,      /* The mode bit is right. */
    SITE_INTERRUPTED, /* The mode bit is right. */
    SITE_SAMPLED,     /* Interrupted, in an unknown mode. */
};

struct site {
    struct code *code; /* NULL without a file. */
    uint64_t address;  /* With its mode bit. */
    const struct rule *rule;
    enum stack_end end; /* Why there is no rule. */
    bool after_call;    /* Or at a signal trampoline: a place to return to. */
};

/* Worked out once, and valid as long as the code. */
const struct site *site_find(struct code *code, uint64_t address, enum site_kind kind);
/* Whether the function never returns, as the first of a process or a thread doesn't. */
bool site_never_returns(const struct site *site);

enum call_match { CALL_ELSEWHERE, CALL_POSSIBLE, CALL_CERTAIN };

/* Whether the call before `caller` leads to the function that `callee` is in. */
enum call_match site_calls(const struct site *caller, const struct site *callee);
