/* Codes a list of pointers at rising positions: a call chain, a sample's registers, or the words of
 * a lean stack. What followed a pointer before will mostly follow it again, so only the wrong
 * guesses cost bits.
 *
 * Each entry becomes a *step* of 32 bits: its kind, its operand, and its distance from the last
 * entry. A *context* is a hash of what is known just before a step, such as the step before it. One
 * table of fixed size, for all threads, remembers the last few steps that followed each context.
 * They are the guesses, the most recent first.
 *
 * The contexts are tried from the most exact (level 0) to the least, with one flag for each guess.
 * If none is right, the step is coded in full. A step that the first guess missed is a *surprise*.
 */
#pragma once

#include "shared/stream/address_table.h"

enum {
    PREDICTOR_BUCKETS = 2048, /* At first: it doubles with address_table.doublings. */
    PREDICTOR_WAYS = 5,
    PREDICTOR_CONTEXTS = 3,
    PREDICTOR_GAP_BITS = 6,
    PREDICTOR_TARGETS = 7, /* How many recent pointers into the stack a list remembers. */
    /* A pointer into the stack is at most this far above the word that holds it. */
    STACK_POINTER_REACH = 1 << 20,
    /* In a register, it may be this far below the stack pointer. */
    REACH_BELOW_SP = 256,
};

enum pointer_list_kind {
    LIST_CHAIN,
    /* A stack as the filter left it, from the leaf upwards. */
    LIST_STACK_POINTER,
    LIST_REGISTERS,
    LIST_STACK,
    /* A stack that was walked by frame rules, from the root downwards. */
    LIST_STACK_TOP,
    LIST_FRAMES,
    LIST_LEAF_REGISTERS,
    LIST_LEAF_BLOCK,
    LIST_KINDS,
};

/* Zeroed at a key packet. */
struct predictor_table {
    uint32_t surprises;      /* A recent count: see grow_if_crowded() in codec.c. */
    uint8_t last_gaps[2048]; /* By a hash of the step's other fields. */
    struct list_model {
        /* By the context's level, the guesses that have failed, the trust in this one, and whether
         * the step before was a surprise. */
        probability is_right[PREDICTOR_CONTEXTS][4][4][2];
        probability kinds[2][8], has_last_gap[2], gaps[2][1 << PREDICTOR_GAP_BITS];
        probability targets[PREDICTOR_TARGETS + 1];
        struct number_model distances, lengths;
    } models[LIST_KINDS];
    struct predictor_bucket {
        uint32_t steps[PREDICTOR_WAYS]; /* The most recent first. */
        /* Which context each step followed: see tag_of(). The spare one pads to 32 bytes. */
        uint16_t tags[PREDICTOR_WAYS + 1];
    } buckets[PREDICTOR_BUCKETS << TABLE_DOUBLINGS_MAX];
};

/* codec_start_list() makes one. It sets the first group of fields, and `last_address` to
 * ADDRESS_ID_NONE; the rest start as zero. */
struct pointer_predictor {
    struct predictor_table *table;
    struct address_table *addresses;
    struct coder *coder;
    enum pointer_list_kind kind;
    uint64_t ip;        /* The sample's. */
    uint64_t sp;        /* Where positions count from; 0 where it isn't known. */
    unsigned word_size; /* Positions on a stack count these. */
    /* These two go into the contexts. `clue` is what predicts the list's start: the address id of
     * the IP or of the last return address, or for LIST_STACK_TOP the pid. `depth` refines the most
     * exact context of a walked stack's lists, and codec_frames.c says what it is for each. */
    uint32_t clue;
    uint32_t depth;

    uint32_t next;         /* The least position that may come next. */
    uint32_t previous;     /* The last step. */
    uint32_t last_address; /* The id of the last pointer to code. */
    bool was_surprised;
    uint32_t targets[PREDICTOR_TARGETS]; /* Of the last pointers into the stack: their low bits. */
};

/* Codes the next pointer, or with `more` false the end. Returns false at the end. Decoding fills in
 * the position and the value. In LIST_STACK, the value 0 says that all positions since the last
 * entry are as in the previous stack. In LIST_FRAMES the end has a position too. */
bool predictor_code(struct pointer_predictor *predictor, bool more, uint32_t *position,
                    uint64_t *value);
/* A list that always has one address. Returns its id. */
uint32_t predictor_code_single(struct pointer_predictor *predictor, uint64_t address);
