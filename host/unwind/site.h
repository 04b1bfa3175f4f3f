/* An unwind site is a code address that stacks pass through, with the rule for leaving its frame.
 * Finding the rule may be slow, so it is done once for each site. */
#pragma once

#include "host/unwind/core/code.h"
#include "host/unwind/unwind.h"

enum site_kind {
    SITE_RETURN,      /* A return address, with its mode bit. */
    SITE_INTERRUPTED, /* An interrupted PC, with its mode bit. */
    SITE_SAMPLED,     /* An interrupted PC whose mode is unknown. */
};

enum call_match { CALL_IMPOSSIBLE, CALL_POSSIBLE, CALL_CERTAIN };

enum { SAVES_ANYWHERE = 0 };

/* What each step of a walk reads comes first, to share a line of the CPU's cache. */
struct unwind_site {
    const struct unwind_rule *rule;
    struct code *code; /* NULL without a file. */
    /* Of a return address: the last caller in the same mapping, and how far that lay from here. */
    struct unwind_site *last_caller;
    int32_t caller_distance;
    /* The rule saves registers only in so many bytes below the CFA; or SAVES_ANYWHERE. */
    uint32_t saves_reach;
    enum stack_end end; /* Why there is no rule. */
    bool is_return;
    bool is_uncertain; /* Check its caller as strictly as a guessed one. */
    bool after_call;   /* Or at a signal trampoline: valid as a return address. */
    bool is_fiber_root, is_kuser;
    bool is_entered;          /* A return address that a runtime made up, at a function's start. */
    bool hides_callers;       /* Outermost only because its callers may be on another stack. */
    bool returns_from_switch; /* The same, at a return address after a switch of stacks. */
    bool returns_to_case;     /* It ends a switch helper, which returns to a case. */
    uint64_t address;         /* With its mode bit, where that was given or needed. */
    uint64_t callee;          /* Where the call before it goes; 0 if it is indirect. */
    /* Cached answers of the functions below. */
    enum { RETURNS_UNKNOWN, RETURNS_NEVER, RETURNS_SOMETIMES } returns;
    enum call_match last_match;
    const struct unwind_site *last_callee;
    const struct unwind_rule *rule_by_sp;
};

/* A signal handler returns to the first instruction of its trampoline, and a fiber to that of its
 * stub. No call comes before those, so the address must not be moved back by one. */
static inline bool site_is_trampoline(const struct unwind_site *site)
{
    return site->is_fiber_root || site->is_entered || (site->rule && site->rule->signal);
}

/* Worked out once, and valid as long as the code. */
struct unwind_site *site_find(struct code *code, uint64_t address, enum site_kind kind);
/* The same for one use, in the caller's storage. */
void site_work_out(struct code *code, uint64_t address, enum site_kind kind,
                   struct unwind_site *site, struct unwind_rule *rule);

/* For when the frame pointer is unknown. NULL if there is no such rule. */
const struct unwind_rule *site_rule_by_sp(struct unwind_site *site);
/* Whether the function aligns the stack before it makes its frame record, as GCC's may where calls
 * push the return address. The record then holds a copy of that, at an unknown distance from the
 * caller's frame. */
bool site_realigns_first(const struct unwind_site *site);
/* Whether the function never returns, as the first of a process or a thread doesn't. */
bool site_never_returns(struct unwind_site *site);
/* Whether the call before `caller` leads to the function that `callee` is in. */
enum call_match site_calls(struct unwind_site *caller, const struct unwind_site *callee);
