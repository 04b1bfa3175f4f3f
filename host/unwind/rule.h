/* How to get from a frame to its caller's. Every method of unwinding produces one of these.
 *
 * Registers go by their DWARF numbers. The CFA is the caller's stack pointer. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "host/base/arena.h"

enum {
    REGISTER_SPECIAL = 32, /* PowerPC's link register, or ARM's saved status. */
    REGISTERS,
    REGISTER_CFA = REGISTERS, /* As the base of a place. */
    REGISTER_NONE = 255,
};

enum place_kind {
    PLACE_UNKNOWN,
    PLACE_VALUE,  /* base + offset */
    PLACE_MEMORY, /* The word at base + offset. */
    PLACE_EXPRESSION_VALUE,
    PLACE_EXPRESSION_MEMORY,
};

struct place {
    uint8_t kind, base;
    uint8_t saved;  /* In rule.saves: the register that it holds. */
    int32_t offset; /* Or the expression's length. */
    const uint8_t *expression;
};

enum method {
    METHOD_NONE,
    METHOD_TRAMPOLINE,
    METHOD_CFI,
    METHOD_EXIDX,
    METHOD_FORWARD,
    METHOD_LOOK_BACK,
    METHOD_GUESS,
};

struct rule {
    uint8_t method;
    bool outermost; /* It has no caller, and the rest means nothing. */
    bool signal;    /* The caller made no call: it was interrupted. */
    uint8_t save_count;
    struct place cfa, return_address;
    struct place saves[REGISTERS]; /* Any other register keeps its value. */
};

#define PLACE_IS(register, plus)                                  \
    {                                                             \
        .kind = PLACE_VALUE, .base = (register), .offset = (plus) \
    }
#define PLACE_AT(register, plus)                                   \
    {                                                              \
        .kind = PLACE_MEMORY, .base = (register), .offset = (plus) \
    }

static inline struct place place_is(unsigned base, int64_t offset)
{
    return (struct place)PLACE_IS(base, (int32_t)offset);
}

static inline struct place place_at(unsigned base, int64_t offset)
{
    return (struct place)PLACE_AT(base, (int32_t)offset);
}

static inline bool place_equal(const struct place *a, const struct place *b)
{
    return a->kind == b->kind && a->base == b->base && a->offset == b->offset &&
           a->expression == b->expression;
}

static inline void rule_start(struct rule *rule, enum method method)
{
    rule->method = method;
    rule->outermost = rule->signal = false;
    rule->save_count = 0;
    rule->cfa = rule->return_address = (struct place){0};
}

/* At most once for each register. */
static inline void rule_save(struct rule *rule, unsigned number, struct place place)
{
    place.saved = number;
    rule->saves[rule->save_count++] = place;
}

/* Where a register was saved, or NULL. */
static inline const struct place *rule_saved(const struct rule *rule, unsigned number)
{
    for (unsigned i = 0; i < rule->save_count; i++)
        if (rule->saves[i].saved == number)
            return &rule->saves[i];
    return NULL;
}

static inline bool rule_equal(const struct rule *a, const struct rule *b)
{
    bool equal = a->save_count == b->save_count && place_equal(&a->cfa, &b->cfa) &&
                 place_equal(&a->return_address, &b->return_address);

    for (unsigned i = 0; equal && i < a->save_count; i++)
        equal = a->saves[i].saved == b->saves[i].saved && place_equal(&a->saves[i], &b->saves[i]);
    return equal;
}

/* The bytes in use. A kept rule has no more, so it can't be copied by assignment. */
static inline size_t rule_size(const struct rule *rule)
{
    return offsetof(struct rule, saves) + rule->save_count * sizeof(struct place);
}

static inline const struct rule *rule_keep(struct arena *arena, const struct rule *rule)
{
    return arena_copy(arena, rule, rule_size(rule));
}
