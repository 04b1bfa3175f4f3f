/* The growable array. A zeroed one is empty. Growing moves the items, and the macros evaluate the
 * array argument more than once.
 *
 *     VEC(struct map) maps = {0};
 *     vec_push(&maps, map);
 *     vec_each(m, &maps)
 *         use(m->start);
 *     vec_deinit(&maps);
 */
#pragma once

#include <stddef.h>
#include <stdlib.h>

#define VEC(type)                \
    struct {                     \
        __typeof__(type) *items; \
        size_t count, capacity;  \
    }

void *vec_grow(void *items, size_t *capacity, size_t needed, size_t item_size)
    __attribute__((returns_nonnull));
void *vec_set_count(void *items, size_t *count, size_t *capacity, size_t wanted, size_t item_size);

/* NOLINTBEGIN(bugprone-sizeof-expression): the items may well be pointers. */
#define vec_reserve(v, n)                                                                   \
    ((n) > (v)->capacity                                                                    \
         ? (void)((v)->items = vec_grow((v)->items, &(v)->capacity, n, sizeof *(v)->items)) \
         : (void)0)
/* New items are zeroed. */
#define vec_resize(v, n) \
    ((void)((v)->items = \
                vec_set_count((v)->items, &(v)->count, &(v)->capacity, n, sizeof *(v)->items)))
#define vec_sort(v, compare) \
    ((v)->count > 1 ? qsort((v)->items, (v)->count, sizeof *(v)->items, compare) : (void)0)
/* NOLINTEND(bugprone-sizeof-expression) */

/* The value must not itself change this array. */
#define vec_push(v, ...) \
    (vec_reserve(v, (v)->count + 1), (v)->items[(v)->count] = (__VA_ARGS__), (void)(v)->count++)
#define vec_last(v) (&(v)->items[(v)->count - 1])
/* NOLINTBEGIN(bugprone-macro-parentheses): `item` is a name to declare. */
#define vec_each(item, v) \
    for (__typeof__(&*(v)->items) item = (v)->items; item && item < (v)->items + (v)->count; item++)
/* NOLINTEND(bugprone-macro-parentheses) */
#define vec_deinit(v) (free((v)->items), (v)->items = NULL, (void)((v)->count = (v)->capacity = 0))
