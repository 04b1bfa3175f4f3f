/* The hash table: 64-bit keys to non-NULL pointers, which it doesn't own. A zeroed one is empty.
 *
 * A key that fits in 64 bits uses table_get() and table_put(). A longer one is hashed by the
 * caller, and uses table_find() and table_add(), under which several values may share a key. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct table_slot {
    uint64_t key;
    void *value;
};

struct table {
    struct table_slot *slots;
    size_t count, capacity; /* The capacity is zero or a power of two. */
};

typedef bool table_match_fn(const void *value, const void *wanted);

static inline uint64_t hash_mix(uint64_t hash, uint64_t word)
{
    hash = (hash ^ word) * 0x9e3779b97f4a7c15U;
    return hash ^ (hash >> 32);
}

uint64_t hash_bytes(const void *bytes, size_t size);

static inline size_t table_home(const struct table *table, uint64_t key)
{
    return hash_mix(0, key ^ (key >> 32)) & (table->capacity - 1);
}

/* The first value under `key` that `match` accepts, or NULL. */
static inline void *table_find(const struct table *table, uint64_t key, table_match_fn *match,
                               const void *wanted)
{
    if (!table->capacity)
        return NULL;
    for (size_t i = table_home(table, key);; i = (i + 1) & (table->capacity - 1)) {
        const struct table_slot *slot = &table->slots[i];

        if (!slot->value || (slot->key == key && (!match || match(slot->value, wanted))))
            return slot->value;
    }
}

static inline void *table_get(const struct table *table, uint64_t key)
{
    return table_find(table, key, NULL, NULL);
}

void table_add(struct table *table, uint64_t key, void *value);
/* Adds or replaces. Returns the value replaced, or NULL. */
void *table_put(struct table *table, uint64_t key, void *value);
/* Removes `value`, or with NULL any value, under `key`. Returns what it removed, or NULL. */
void *table_remove(struct table *table, uint64_t key, const void *value);
void table_deinit(struct table *table);

static inline struct table_slot *table_next(const struct table *table, struct table_slot *after)
{
    for (size_t i = after ? (size_t)(after - table->slots) + 1 : 0; i < table->capacity; i++)
        if (table->slots[i].value)
            return &table->slots[i];
    return NULL;
}

/* In no useful order. The table must not change meanwhile. */
/* NOLINTBEGIN(bugprone-macro-parentheses): `slot` is a name to declare. */
#define table_each(slot, table) \
    for (struct table_slot *slot = table_next(table, NULL); slot; slot = table_next(table, slot))
/* NOLINTEND(bugprone-macro-parentheses) */
