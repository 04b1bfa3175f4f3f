/* The walk up one sample's stack. Each step applies the rule of the current site, or guesses where
 * there is none, and checks that the result is a plausible caller. */
#pragma once

#include "host/unwind/site.h"
#include "host/unwind/thread.h"

enum { SITE_CACHE_SIZE = 1 << 14 };

struct unwinder {
    const struct recording *recording;
    struct table codes;     /* By object id. */
    struct table jit_rules; /* By a hash of the code and the place in it. */
    struct arena arena;
    /* A lean stack with its words at their offsets. All zeros between samples. */
    VEC(uint8_t) expanded_stack;
    /* The sites that are in use, by file and offset, so that they serve all processes. */
    struct cached_site {
        uint64_t offset, key; /* The key holds the object, the CPU and the kind. */
        struct unwind_site *site;
    } cache[SITE_CACHE_SIZE];
};

struct stack_walk {
    struct unwinder *unwinder;
    const struct address_space *space;
    const struct mapping *mapping; /* The last that was hit, or NULL. */
    uint64_t time;
    struct thread_state thread;
    struct unwind_site *site; /* Of thread.pc. */
    bool interrupted;         /* The frame made no call, so its link register is its own. */
    bool sp_is_lower_bound;   /* After a guess, the real SP may be higher. */
    bool left_stack;          /* The frame is on another stack than the one that was copied. */
    bool is_by_frame_rules;   /* The agent may have left out return addresses. */
    uint64_t missed_address;  /* After STACK_COPY_TOO_SHORT: about where the word lies. */
};

/* NULL if the object has no usable file. */
struct code *unwinder_code(struct unwinder *unwinder, struct object *object);
/* Never NULL: an address outside every file has a site that says so. */
struct unwind_site *walk_site(struct stack_walk *walk, uint64_t ip, enum site_kind kind);
/* Whether the frame is in code that was made at run time. */
bool walk_is_in_jit(const struct stack_walk *walk);
/* Moves to the caller and returns STACK_NOT_UNWOUND, or stays and returns why. */
enum stack_end walk_step(struct stack_walk *walk, const struct unwind_rule *rule);
/* For a sampled frame whose rule has failed. In a prologue or an epilogue the return address is
 * both in a register and in its slot, and frame rules from other files than ours may have sent the
 * one that our rule doesn't read. False unless it moves to the caller by that. */
bool walk_step_by_sent_address(struct stack_walk *walk, const struct unwind_rule *rule);
/* Moves to the caller by the link register or a frame pointer. False if neither gives a plausible
 * one. */
bool walk_guess(struct stack_walk *walk);

/* Whether the function has the frame record that the kernel follows. */
bool rule_has_frame_record(const struct code *code, const struct unwind_rule *rule);

/* For a rule to apply after a guess: finds the stack pointer again, by way of the frame record. */
void walk_recover_sp(struct stack_walk *walk, const struct unwind_rule *rule);
