/* Codes a list of pointers at rising positions: a call chain, a sample's registers, or the words of
 * a lean stack. What followed a pointer before will mostly follow it again, so only the wrong
 * guesses cost bytes.
 *
 * Each entry becomes a *step* of 32 bits: its kind, its operand, and its distance from the last
 * entry. A *context* is a hash of what is known just before a step, such as the step before it. One
 * table of fixed size, for all threads, remembers the last few steps that followed each context.
 * The most recent is the guess. */
#pragma once

#include "shared/stream/address_table.h"

enum {
    PREDICTOR_BUCKETS = 2048,
    PREDICTOR_WAYS = 5,
    /* A pointer into the stack is at most this far above the word that holds it. */
    STACK_POINTER_REACH = 1 << 20,
    /* In a register, it may be this far below the stack pointer. */
    REACH_BELOW_SP = 256,
};

/* Zeroed at a key packet. Each bucket has its most recent entry first. */
struct predictor_table {
    struct predictor_bucket {
        uint32_t steps[PREDICTOR_WAYS];
        uint16_t tags[PREDICTOR_WAYS + 1];
    } buckets[PREDICTOR_BUCKETS];
};

enum pointer_list_kind { LIST_CHAIN, LIST_STACK_POINTER, LIST_REGISTERS, LIST_STACK };

/* Set the first group of fields, and zero the rest. */
struct pointer_predictor {
    struct predictor_table *table;
    struct address_table *addresses;
    struct columns *columns;
    enum pointer_list_kind kind;
    uint64_t ip, sp;    /* The sample's; `sp` is 0 where it isn't known. */
    unsigned word_size; /* Positions on a stack count these. */

    uint32_t next;     /* The least position that may come next. */
    uint32_t previous; /* The last step. */
    uint32_t run;      /* Right guesses: so far when encoding, and still to come when decoding. */
    bool in_run;
};

/* Codes the next pointer, or with `more` false the end. Returns false at the end. Decoding fills in
 * the position and the value. On a stack, the value 0 says that all positions since the last entry
 * are as in the previous stack. */
bool predictor_code(struct pointer_predictor *predictor, bool more, uint32_t *position,
                    uint64_t *value);
/* In place of the end, where both sides know that no more follows. */
void predictor_finish(struct pointer_predictor *predictor);
