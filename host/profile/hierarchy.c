#include "host/profile/hierarchy.h"

static void link_level(struct hierarchy *hierarchy, size_t level, struct table *nodes)
{
    const struct histogram *histogram = hierarchy->levels[level];

    /* Lightest first, since each goes to the front of its parent's list. */
    for (size_t i = histogram->entries.count; i--;) {
        const struct histogram_entry *entry = histogram->entries.items[i];
        struct hierarchy_node *node = arena_new(&hierarchy->arena, struct hierarchy_node);
        struct hierarchy_node *parent =
            level ? table_get(nodes, (uintptr_t)histogram_find(hierarchy->levels[level - 1], entry))
                  : &hierarchy->root;

        *node = (struct hierarchy_node){.entry = entry, .next_sibling = parent->first_child};
        parent->first_child = node;
        if (level + 1 < hierarchy->depth)
            table_add(nodes, (uintptr_t)entry, node);
    }
}

void hierarchy_init(struct hierarchy *hierarchy, const struct profile *profile,
                    struct event_set columns, const struct histogram_options *options)
{
    struct histogram_options partial = *options;
    struct table nodes = {0}; /* By entry. */

    *hierarchy = (struct hierarchy){.depth = options->order.count};
    for (size_t level = 0; level < hierarchy->depth; level++) {
        partial.order.count = level + 1;
        hierarchy->levels[level] = histogram_create(profile, columns, &partial);
        link_level(hierarchy, level, &nodes);
    }
    table_deinit(&nodes);
}

void hierarchy_deinit(struct hierarchy *hierarchy)
{
    for (size_t level = 0; level < hierarchy->depth; level++)
        histogram_destroy(hierarchy->levels[level]);
    arena_deinit(&hierarchy->arena);
}
