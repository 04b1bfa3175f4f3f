#include "host/profile/frame_lookup.h"

#include <sys/param.h>

static bool spans_key(const void *value, const void *key)
{
    const struct interned_frame *interned = value;

    return *(const uint64_t *)key - interned->key < interned->span;
}

struct key_range {
    uint64_t first, last;
};

static bool overlaps_keys(const void *value, const void *wanted)
{
    const struct interned_frame *interned = value;
    const struct key_range *range = wanted;

    return spans_key(interned, &range->first) ||
           interned->key - range->first <= range->last - range->first;
}

/* Caches a function's part of the block of `key`. Where functions overlap, the one that came first
 * has the keys, so a later one stays out. */
static void cache_function(struct frame_store *store, struct frame_index *index,
                           const struct interned_frame *function, uint64_t key)
{
    uint64_t before = key - function->key, after = function->span - 1 - before;
    struct key_range range = {key - MIN(before, key & FRAME_BLOCK_MASK),
                              key + MIN(after, ~key & FRAME_BLOCK_MASK)};

    if (function->number <= FUNCTION_NUMBER_MAX &&
        function_cache_has_room(&index->functions, &store->cache_budget, key) &&
        table_find(&index->by_block, key >> FRAME_BLOCK_BITS, overlaps_keys, &range) == function)
        function_cache_add(&index->functions, &store->cache_budget, range.first, range.last,
                           function->number);
}

/* The start of the ring is still in the CPU's cache. */
void frame_lookup_begin_sample(struct frame_store *store)
{
    store->transient_count = 0;
}

static struct interned_frame *transient_frame(struct frame_store *store, const struct frame *frame,
                                              uint64_t shift)
{
    struct interned_frame *interned =
        &store->transient_frames[store->transient_count++ % TRANSIENT_FRAMES];

    interned->frame = *frame;
    interned->frame.address += shift;
    interned->frame.offset += shift;
    return interned;
}

static inline uint64_t offset_of(const struct mapping *mapping, uint64_t ip)
{
    return mapping && mapping->object && mapping->object->kind != OBJECT_ANONYMOUS
               ? ip - mapping->placement.start + mapping->placement.offset
               : ip;
}

/* The kernel's symbols go by where a module lies, not by its file. */
static inline uint64_t key_of(const struct mapping *mapping, uint64_t ip, bool kernel)
{
    return kernel ? ip : offset_of(mapping, ip);
}

static inline struct interned_frame *frame_at_key(struct frame_store *store,
                                                  struct interned_frame *interned, uint64_t key)
{
    return store->style.transient && interned->span
               ? transient_frame(store, &interned->frame, key - interned->key)
               : interned;
}

static __attribute__((noinline)) struct interned_frame *
find_uncached_frame(struct frame_store *store, const struct mapping *mapping, uint64_t ip,
                    bool kernel, bool is_return)
{
    uint64_t key = key_of(mapping, ip, kernel);
    struct frame unnamed = {.kernel = kernel,
                            .is_return = is_return,
                            .object = mapping ? mapping->object : NULL,
                            .address = ip,
                            .offset = offset_of(mapping, ip)};

    if (store->style.transient && !unnamed.object)
        return transient_frame(store, &unnamed, 0);

    struct frame_index *index = frame_store_index(store, unnamed.object, kernel, is_return);
    struct interned_frame *interned =
        table_find(&index->by_block, key >> FRAME_BLOCK_BITS, spans_key, &key);

    if (interned)
        cache_function(store, index, interned, key);
    else if (!(interned = table_get(&index->by_key, key)))
        interned = frame_store_name_and_intern(store, index, unnamed, mapping, key);
    return frame_at_key(store, interned, key);
}

struct interned_frame *frame_lookup_address(struct frame_store *store,
                                            const struct mapping *mapping, uint64_t ip, bool kernel,
                                            bool is_return)
{
    size_t number = frame_index_number(mapping ? mapping->object : NULL, kernel, is_return);

    if (number < store->indexes.count) {
        const struct frame_index *index = &store->indexes.items[number];
        uint64_t key = key_of(mapping, ip, kernel);
        unsigned function = function_cache_find(&index->functions, key);
        struct interned_frame *exact;

        if (function)
            return frame_at_key(store, frame_store_numbered(store, function), key);
        if (!index->by_block.count && (exact = table_get(&index->by_key, key)))
            return exact;
    }
    return find_uncached_frame(store, mapping, ip, kernel, is_return);
}

/* Returns the granule that it has asked for, or NULL. */
static inline const struct granule *prefetch_key(const struct frame_store *store, size_t number,
                                                 uint64_t key)
{
    if (number >= store->indexes.count)
        return NULL;

    const struct frame_index *index = &store->indexes.items[number];
    const struct granule *granule = function_cache_granule(&index->functions, key);

    if (granule)
        __builtin_prefetch(granule);
    else if (index->by_key.capacity)
        __builtin_prefetch(&index->by_key.slots[table_home(&index->by_key, key)]);
    return granule;
}

void frame_lookup_prefetch(const struct frame_store *store, const struct mapping *mapping,
                           uint64_t ip, bool kernel, bool is_return)
{
    prefetch_key(store, frame_index_number(mapping->object, kernel, is_return),
                 key_of(mapping, ip, kernel));
}

/* An address's granule is one cache miss, and its frame another. Taken a step at a time, the misses
 * of many addresses overlap. */
void frame_lookup_leaves(const struct frame_store *store, struct leaf_lookup *lookups, size_t count)
{
    const struct granule *granules[LEAVES_AT_ONCE];

    for (size_t i = 0; i < count; i++) {
        struct leaf_lookup *lookup = &lookups[i];

        granules[i] = NULL;
        if (!lookup->mapping)
            continue;
        lookup->key = key_of(lookup->mapping, lookup->ip, lookup->kernel);
        granules[i] = prefetch_key(
            store, frame_index_number(lookup->mapping->object, lookup->kernel, false), lookup->key);
    }
    for (size_t i = 0; i < count; i++) {
        unsigned number = granules[i] ? granule_function(*granules[i], lookups[i].key) : 0;
        struct interned_frame *function = number ? frame_store_numbered(store, number) : NULL;

        lookups[i].function = function;
        /* Only a transient frame is a copy. The others are just pointed to. */
        if (function && store->style.transient) {
            __builtin_prefetch(function);
            __builtin_prefetch(&function->span);
        }
    }
}

struct interned_frame *frame_lookup_found_leaf(struct frame_store *store,
                                               const struct leaf_lookup *lookup)
{
    return frame_at_key(store, lookup->function, lookup->key);
}
