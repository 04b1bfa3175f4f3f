/* Frame rules: what the desk tells the agent of the functions that it has met, so that the agent
 * can follow their frames and send only the words that the desk's unwinder will read.
 *
 * A rule says nothing but which words to send. So a wrong or hostile one can shorten a stack, and
 * can't invent one. The table has a fixed size, and forgets the rules that were used longest ago.
 */
#pragma once

#include "shared/cursor.h"

enum {
    NO_REGISTER = 127,
    SHAPE_SAVES = 3,
    SHAPE_SIZE_VARIES = -1,
    /* A wide rule's range lies within one aligned block of its file. A narrow rule is tried where
     * that is missing or fails, as in a prologue, and lies within one "line" of a block. */
    RULE_BLOCK_SIZE = 1024,
    RULE_LINE_SIZE = 128,
    RULE_CHUNKS = 32,
    /* A return address has the rule of the byte this far before it, which is in the call. */
    RULE_CALL_DISTANCE = 2,
    RULE_WIRE_MAX = 48,
    /* Only as many are used as the rules need, since memory that is never touched costs nothing. */
    RULE_SETS_FIRST = 64,
    RULE_SETS_MAX = sizeof(long) < sizeof(uint64_t) ? 512 : 2048,
    RULE_WAYS = 12,
    RULE_SHAPES = 1024,
    CALLEE_SETS = 1024,
    CALLEE_WAYS = 4,
};

/* A frame. Distances count words, slots count from the CFA, and registers have the kernel's
 * PERF_REG_* numbers. */
struct frame_shape {
    int16_t size;        /* From SP to the CFA, or SHAPE_SIZE_VARIES. */
    int16_t base_offset; /* From `base` to the CFA. */
    int16_t return_slot, saved_slots[SHAPE_SAVES];
    uint8_t base;               /* What the desk counts from; NO_REGISTER for SP. */
    uint8_t return_register;    /* NO_REGISTER if the return address is in its slot. */
    uint8_t saved[SHAPE_SAVES]; /* The frame pointers or SP that it saves; then NO_REGISTER. */
    uint8_t is_root;
};

/* Where a rule holds. */
struct rule_range {
    uint32_t tag; /* From frame_rule_tag(). */
    /* The range is cut into at most RULE_CHUNKS chunks, of the least power of two that will do. A
     * bit is set for those in which the rule holds at every instruction. */
    uint32_t chunks;
    unsigned first : 10, last : 10; /* Bytes of the block. */
    unsigned has_calls : 1;         /* It holds at every call in the range. */
    unsigned shape : 11;            /* The agent's: an index. */
};

struct frame_rule {
    struct rule_range range;
    struct frame_shape shape;
};

/* Zeroed, it is empty. */
struct frame_rules {
    unsigned shape_count;
    unsigned set_mask, taken;
    struct frame_shape shapes[RULE_SHAPES];
    /* What the walks have shown of each return address: the shapes of the frames below it. */
    struct known_callee {
        uint16_t check, shape;
    } callees[CALLEE_SETS][CALLEE_WAYS];
    struct rule_range sets[RULE_SETS_MAX][RULE_WAYS]; /* The most recent first. */
};

/* `file` is from code_file_key(). */
uint32_t frame_rule_tag(uint32_t file, uint32_t offset, bool is_narrow);
/* The index of the chunk that holds an offset of the file. */
unsigned frame_rule_chunk(const struct rule_range *range, uint32_t offset);
bool frame_rule_holds(const struct rule_range *range, uint32_t offset, bool is_call);

static inline bool frame_shape_equal(const struct frame_shape *one, const struct frame_shape *other)
{
    return memcmp(one, other, sizeof *one) == 0;
}

/* `previous` is the rule before it in the request, or NULL. Rules take the fewest bytes in the
 * order of their tags. No byte is above 127. Returns its end. */
uint8_t *frame_rule_put(uint8_t *at, const struct frame_rule *rule,
                        const struct frame_rule *previous);
/* Adds the rules of a request. */
void frame_rules_take(struct frame_rules *rules, struct cursor in);
/* NULL if none holds there. */
const struct frame_shape *frame_rules_find(struct frame_rules *rules, uint32_t file,
                                           uint32_t offset, bool is_call, bool is_narrow);
