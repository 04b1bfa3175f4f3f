/* A predictor is a list of pointers at rising positions: a call chain, a sample's registers, or the
 * words of a lean stack. What followed a pointer before will mostly follow it again, so only the
 * surprises are coded. The memory of what followed is one table for all threads, of fixed size. */
#pragma once

#include "shared/stream/address_table.h"

enum {
    PREDICTOR_BUCKETS = 2048,
    PREDICTOR_WAYS = 5,
    STACK_POINTER_REACH =
        1 << 20,          /* A pointer into the stack is at most this far above its own place, */
    REACH_BELOW_SP = 256, /* and a register at most this far under the stack pointer. */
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
    uint32_t run;
    bool in_run;
};

/* Codes the next pointer, or with `more` false the end. Returns false at the end. Decoding fills in
 * the position and the value. On a stack, the value 0 stands for all positions since the last. */
bool predictor_code(struct pointer_predictor *predictor, bool more, uint32_t *position,
                    uint64_t *value);
/* In place of the end, where both sides know that no more follows. */
void predictor_finish(struct pointer_predictor *predictor);
