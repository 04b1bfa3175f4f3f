#include "host/base/table.h"

#include <stdlib.h>
#include <string.h>

#include "host/base/memory.h"

uint64_t hash_bytes(const void *bytes, size_t size)
{
    const uint8_t *at = bytes;
    uint64_t hash = size;
    uint64_t word;

    for (; size >= sizeof word; at += sizeof word, size -= sizeof word) {
        memcpy(&word, at, sizeof word);
        hash = hash_mix(hash, word);
    }
    for (word = 0; size; size--)
        word = word << 8 | *at++;
    return hash_mix(hash, word);
}

static void insert_slot(struct table *table, struct table_slot slot)
{
    size_t i = table_home(table, slot.key);

    while (table->slots[i].value)
        i = (i + 1) & (table->capacity - 1);
    table->slots[i] = slot;
}

static void grow(struct table *table)
{
    struct table old = *table;

    table->capacity = old.capacity ? old.capacity * 2 : 8;
    table->slots = memory_alloc(table->capacity, sizeof *table->slots);
    table_each(slot, &old)
        insert_slot(table, *slot);
    free(old.slots);
}

void table_add(struct table *table, uint64_t key, void *value)
{
    if (++table->count * 3 > table->capacity * 2)
        grow(table);
    insert_slot(table, (struct table_slot){key, value});
}

void *table_put(struct table *table, uint64_t key, void *value)
{
    void *old = table_remove(table, key, NULL);

    table_add(table, key, value);
    return old;
}

/* Moves the later slots of the probe sequence back, so that no look-up stops at the empty slot. */
static void close_hole(struct table *table, size_t hole)
{
    size_t mask = table->capacity - 1;

    for (size_t i = (hole + 1) & mask; table->slots[i].value; i = (i + 1) & mask) {
        size_t home = table_home(table, table->slots[i].key);

        if (((i - home) & mask) >= ((i - hole) & mask)) {
            table->slots[hole] = table->slots[i];
            hole = i;
        }
    }
    table->slots[hole].value = NULL;
}

void *table_remove(struct table *table, uint64_t key, const void *value)
{
    if (!table->capacity)
        return NULL;
    for (size_t i = table_home(table, key);; i = (i + 1) & (table->capacity - 1)) {
        void *found = table->slots[i].value;

        if (!found)
            return NULL;
        if (table->slots[i].key == key && (!value || found == value)) {
            close_hole(table, i);
            table->count--;
            return found;
        }
    }
}

void table_deinit(struct table *table)
{
    free(table->slots);
    *table = (struct table){0};
}
