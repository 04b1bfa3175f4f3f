/* The function caches of a frame store. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "host/profile/frame_lookup.h"

enum {
    REGION_SIZE = 1 << FUNCTION_REGION_BITS,
    CODE_SIZE = 48 << 20, /* Of each object. Two fit in the caches, and three don't. */
    CACHES_SIZE_MAX = 32 << 20,
};

static size_t size_of_caches(const struct frame_store *store)
{
    size_t regions = 0;

    vec_each(index, &store->indexes)
        regions += index->functions.regions.count;
    return regions * GRANULES_IN_REGION * sizeof(struct granule);
}

/* The first look-up of an address names it, the second caches it, and the third finds it cached. */
static void hit_each_region(struct frame_store *store, struct resolver *resolver, const char *name)
{
    const struct mapping mapping = {.placement.length = CODE_SIZE,
                                    .object = resolver_object(resolver, name, NULL, false, -1),
                                    .path = name};

    assert_null(object_symbol(mapping.object, 0));
    object_add_symbol(mapping.object, 0, CODE_SIZE, name);
    for (uint64_t ip = 0; ip < CODE_SIZE; ip += REGION_SIZE) {
        for (unsigned i = 0; i < 3; i++) {
            const struct frame *frame =
                frame_from_interned(frame_lookup_address(store, &mapping, ip, false, false));

            assert_string_equal(frame->symbol->name, name);
            assert_int_equal(frame->address, 0);
        }
    }
}

static void the_caches_of_all_objects_share_one_bound(void **state)
{
    struct error error;
    struct resolver *resolver = resolver_create(&(struct resolver_options){.quiet = true}, &error);
    struct frame_store store;

    (void)state;
    assert_non_null(resolver);
    frame_store_init(&store, NULL, (struct stack_style){.by_function = true});
    hit_each_region(&store, resolver, "[first]");
    hit_each_region(&store, resolver, "[second]");
    assert_int_equal(size_of_caches(&store), 24 << 20);
    hit_each_region(&store, resolver, "[third]");
    hit_each_region(&store, resolver, "[fourth]");
    assert_int_equal(size_of_caches(&store), CACHES_SIZE_MAX);
    frame_store_deinit(&store);
    resolver_destroy(resolver);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_caches_of_all_objects_share_one_bound),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
