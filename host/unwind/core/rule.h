/* How to get from a frame to its caller's, like a row of DWARF's CFI. Every method of unwinding
 * produces one of these.
 *
 * Registers go by their DWARF numbers. The CFA (canonical frame address) is the caller's stack
 * pointer. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "host/base/arena.h"

enum {
    REGISTER_SPECIAL = 32, /* For one with a higher number, such as a link register. */
    REGISTERS,
    REGISTER_CFA = REGISTERS, /* As the base of a location. */
    REGISTER_NONE = 255,
};

enum location_kind {
    LOCATION_UNKNOWN,
    LOCATION_VALUE,  /* base + offset */
    LOCATION_MEMORY, /* The word at base + offset. */
    LOCATION_EXPRESSION_VALUE,
    LOCATION_EXPRESSION_MEMORY,
};

/* Where a value of the caller's is found, given the registers of the callee. */
struct register_location {
    uint8_t kind, base;
    uint8_t saved;  /* In rule.saves: the register that it holds. */
    int32_t offset; /* Or the expression's length. */
    const uint8_t *expression;
};

enum unwind_method {
    METHOD_NONE,
    METHOD_TRAMPOLINE,
    METHOD_GO_TABLE,
    METHOD_CFI,
    METHOD_CPU_TABLE,
    METHOD_EPILOGUE,
    METHOD_PROLOGUE,
    METHOD_GUESS,
};

struct unwind_rule {
    uint8_t method;
    bool outermost; /* The frame has no caller, and the other fields are unset. */
    bool signal;    /* The caller made no call: it was interrupted. */
    uint8_t save_count;
    struct register_location cfa, return_address;
    struct register_location saves[REGISTERS]; /* Any other register keeps its value. */
};

#define LOCATION_VALUE_OF(register, plus)                            \
    {                                                                \
        .kind = LOCATION_VALUE, .base = (register), .offset = (plus) \
    }
#define LOCATION_MEMORY_AT(register, plus)                            \
    {                                                                 \
        .kind = LOCATION_MEMORY, .base = (register), .offset = (plus) \
    }

static inline struct register_location location_value(unsigned base, int64_t offset)
{
    return (struct register_location)LOCATION_VALUE_OF(base, (int32_t)offset);
}

static inline struct register_location location_memory(unsigned base, int64_t offset)
{
    return (struct register_location)LOCATION_MEMORY_AT(base, (int32_t)offset);
}

static inline bool location_equal(const struct register_location *a,
                                  const struct register_location *b)
{
    return a->kind == b->kind && a->base == b->base && a->offset == b->offset &&
           a->expression == b->expression;
}

static inline void rule_init(struct unwind_rule *rule, enum unwind_method method)
{
    rule->method = method;
    rule->outermost = rule->signal = false;
    rule->save_count = 0;
    rule->cfa = rule->return_address = (struct register_location){0};
}

/* At most once for each register. */
static inline void rule_save(struct unwind_rule *rule, unsigned number,
                             struct register_location location)
{
    location.saved = number;
    rule->saves[rule->save_count++] = location;
}

/* Where a register was saved, or NULL. */
static inline const struct register_location *rule_saved(const struct unwind_rule *rule,
                                                         unsigned number)
{
    for (unsigned i = 0; i < rule->save_count; i++)
        if (rule->saves[i].saved == number)
            return &rule->saves[i];
    return NULL;
}

static inline bool rule_equal(const struct unwind_rule *a, const struct unwind_rule *b)
{
    bool equal = a->save_count == b->save_count && location_equal(&a->cfa, &b->cfa) &&
                 location_equal(&a->return_address, &b->return_address);

    for (unsigned i = 0; equal && i < a->save_count; i++)
        equal =
            a->saves[i].saved == b->saves[i].saved && location_equal(&a->saves[i], &b->saves[i]);
    return equal;
}

/* The bytes in use. rule_copy() copies only these, so don't copy its result by assignment. */
static inline size_t rule_size(const struct unwind_rule *rule)
{
    return offsetof(struct unwind_rule, saves) +
           rule->save_count * sizeof(struct register_location);
}

static inline const struct unwind_rule *rule_copy(struct arena *arena,
                                                  const struct unwind_rule *rule)
{
    return arena_copy(arena, rule, rule_size(rule));
}
