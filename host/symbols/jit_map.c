#include "host/symbols/jit_map.h"

#include <string.h>

#include "host/base/memory.h"
#include "host/base/vec.h"

/* A function is listed in each block that it overlaps, at the first level where those are few. */
enum { SMALLEST_BLOCK_BITS = 8, BITS_PER_LEVEL = 4, LEVELS = 14 };

struct jit_block {
    VEC(struct jit_entry *) entries; /* By their latest time, and then in the order of adding. */
};

/* What a look-up has found so far. */
struct jit_candidates {
    struct jit_entry *before;  /* The last that was surely written by then. */
    struct jit_entry *during;  /* One that may have been. */
    struct jit_entry *untimed; /* One that has no time, and may have been there at any. */
    struct jit_entry *after;   /* The first that was written later. */
    bool differ;               /* Several that may have been have different names. */
    bool is_listed;
};

static unsigned block_bits(unsigned level)
{
    return SMALLEST_BLOCK_BITS + level * BITS_PER_LEVEL;
}

static uint64_t block_key(unsigned level, uint64_t number)
{
    return number * LEVELS + level;
}

/* How many entries were surely written by that time. */
static size_t count_written(const struct jit_block *block, uint64_t time)
{
    size_t low = 0, high = block->entries.count;

    while (low < high) {
        size_t middle = (low + high) / 2;

        if (block->entries.items[middle]->function.latest <= time)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static void add_to_block(struct jit_map *map, uint64_t key, struct jit_entry *entry)
{
    struct jit_block *block = table_get(&map->blocks, key);

    if (!block)
        table_add(&map->blocks, key, block = arena_new(&map->arena, struct jit_block));

    size_t at = count_written(block, entry->function.latest);

    vec_push(&block->entries, entry);
    memmove(block->entries.items + at + 1, block->entries.items + at,
            (block->entries.count - 1 - at) * sizeof(struct jit_entry *));
    block->entries.items[at] = entry;
}

/* Takes the name and the code from where a function was before. False if nothing was there. */
static bool complete_move(const struct jit_map *map, struct jit_function *function)
{
    bool is_listed;
    const struct jit_entry *old = jit_map_find(
        map, function->moved_from, (struct jit_moment){.time = function->latest}, &is_listed);

    if (old) {
        function->name = old->function.name;
        function->code = old->function.code;
        function->code_size = old->function.code_size;
    }
    return old;
}

void jit_map_add(struct jit_map *map, const struct jit_function *added)
{
    struct jit_function function = *added;
    uint64_t last = function.start + function.size - 1;
    unsigned level = 0;

    if (!function.size || last < function.start ||
        (function.serial && table_get(&map->serials, function.serial)) ||
        (function.moved_from && !complete_move(map, &function)) || !*function.name)
        return;
    if (function.code_size != function.size || function.size > JIT_CODE_MAX)
        function.code_size = 0;
    function.name = arena_strdup(&map->arena, function.name);
    function.code =
        function.code_size ? arena_copy(&map->arena, function.code, function.code_size) : NULL;

    struct jit_entry *entry = arena_new(&map->arena, struct jit_entry);

    if (function.serial)
        table_add(&map->serials, function.serial, entry);
    entry->function = function;
    /* From here on the serial number is the order of adding. */
    entry->function.serial = map->count++;
    while (level + 1 < LEVELS && function.size >> block_bits(level + 1))
        level++;
    map->levels |= 1U << level;
    for (uint64_t number = function.start >> block_bits(level); number <= last >> block_bits(level);
         number++)
        add_to_block(map, block_key(level, number), entry);
}

static bool covers(const struct jit_entry *entry, uint64_t address)
{
    return address - entry->function.start < entry->function.size;
}

static bool is_later(const struct jit_entry *a, const struct jit_entry *b)
{
    return a->function.latest != b->function.latest ? a->function.latest > b->function.latest
                                                    : a->function.serial > b->function.serial;
}

static bool have_one_name(const struct jit_entry *a, const struct jit_entry *b)
{
    return strcmp(a->function.name, b->function.name) == 0;
}

/* These come first in their block. */
static void search_untimed(const struct jit_block *block, size_t count, uint64_t address,
                           struct jit_candidates *found)
{
    for (size_t at = 0; at < count && !found->differ; at++) {
        struct jit_entry *entry = block->entries.items[at];

        if (!covers(entry, address))
            continue;
        found->differ = found->untimed && !have_one_name(found->untimed, entry);
        found->untimed = entry;
    }
}

static void search_block(const struct jit_block *block, uint64_t address, struct jit_moment moment,
                         struct jit_candidates *found)
{
    struct jit_entry *const *entries = block->entries.items;
    size_t written = count_written(block, moment.time), at = written;

    while (at && !covers(entries[at - 1], address))
        at--;
    if (at) {
        struct jit_entry *entry = entries[at - 1];
        /* An earlier process with the same PID may have left its map behind. */
        bool is_stale = entry->function.latest && entry->function.latest < moment.birth;

        found->is_listed = true;
        if (!is_stale && (!found->before || is_later(entry, found->before)))
            found->before = entry;
        if (!entry->function.latest)
            search_untimed(block, at, address, found);
    }
    for (at = written; at < block->entries.count; at++) {
        struct jit_entry *entry = entries[at];
        bool is_after = entry->function.earliest > moment.time;

        if (is_after && found->before)
            break;
        if (!covers(entry, address))
            continue;
        found->is_listed = true;
        if (is_after) {
            found->after = !found->after || is_later(found->after, entry) ? entry : found->after;
            break;
        }
        found->differ |= found->during && !have_one_name(found->during, entry);
        found->during = entry;
    }
}

struct jit_entry *jit_map_find(const struct jit_map *map, uint64_t address,
                               struct jit_moment moment, bool *is_listed)
{
    struct jit_candidates found = {0};

    for (uint32_t left = map->levels; left; left &= left - 1) {
        unsigned level = __builtin_ctz(left);
        const struct jit_block *block =
            table_get(&map->blocks, block_key(level, address >> block_bits(level)));

        if (block)
            search_block(block, address, moment, &found);
    }
    *is_listed = found.is_listed;
    if (found.differ ||
        (found.before && found.during && !have_one_name(found.before, found.during)))
        return NULL;
    /* A compiler may write its lines long after the code, or only as it exits. */
    return found.before ? found.before : found.during ? found.during : found.after;
}

void jit_map_deinit(struct jit_map *map)
{
    table_each(slot, &map->blocks)
        vec_deinit(&((struct jit_block *)slot->value)->entries);
    table_deinit(&map->blocks);
    table_deinit(&map->serials);
    arena_deinit(&map->arena);
}
