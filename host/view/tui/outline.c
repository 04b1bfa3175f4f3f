#include "host/view/tui/outline.h"

#include "host/view/tui/outline_calls.h"

/* Opening all below a node stops after so many, more than anyone will read. */
enum { OPEN_DEEP_MAX = 2000 };

static struct outline_node *root_at(struct outline *outline, size_t position)
{
    if (position >= outline->entries.count)
        return NULL;
    if (!outline->roots[position]) {
        const struct histogram_entry *entry = outline->entries.items[position];
        struct outline_node *root = arena_new(&outline->arena, struct outline_node);

        *root = (struct outline_node){
            .position = position,
            .entry = entry,
            .frame = entry->frame,
            .total = entry->children,
            .self = entry->self,
            .key = outline_entry_key(&outline->histogram->options.order, entry),
            .can_open = outline->histogram->profile->has_callers,
        };
        outline->roots[position] = root;
    }
    return outline->roots[position];
}

static struct outline_node *sibling_at(struct outline *outline, const struct outline_node *node,
                                       size_t position)
{
    if (!node->parent)
        return root_at(outline, position);
    return position < node->parent->child_count ? node->parent->children[position] : NULL;
}

bool outline_is_open(const struct outline *outline, const struct outline_node *node)
{
    return node->can_open &&
           (outline->all_open || node->sole) != (table_get(&outline->toggled, node->key) != NULL);
}

static size_t shown_children(struct outline *outline, struct outline_node *node)
{
    if (!outline_is_open(outline, node))
        return 0;
    outline_find_children(outline, node);
    return node->child_count;
}

static struct outline_node *last_below(struct outline *outline, struct outline_node *node)
{
    while (node && shown_children(outline, node))
        node = node->children[node->child_count - 1];
    return node;
}

struct outline_node *outline_first(struct outline *outline)
{
    return root_at(outline, 0);
}

struct outline_node *outline_last(struct outline *outline)
{
    return last_below(outline, root_at(outline, outline->entries.count - 1));
}

struct outline_node *outline_next(struct outline *outline, struct outline_node *node)
{
    if (shown_children(outline, node))
        return node->children[0];
    for (; node; node = node->parent) {
        struct outline_node *sibling = sibling_at(outline, node, node->position + 1);

        if (sibling)
            return sibling;
    }
    return NULL;
}

struct outline_node *outline_previous(struct outline *outline, struct outline_node *node)
{
    return node->position ? last_below(outline, sibling_at(outline, node, node->position - 1))
                          : node->parent;
}

static struct outline_node *outline_root(struct outline_node *node)
{
    while (node->parent)
        node = node->parent;
    return node;
}

void outline_set_open(struct outline *outline, struct outline_node *node, bool open)
{
    if (open)
        outline_find_children(outline, node);
    if (node->can_open && open != outline_is_open(outline, node) &&
        !table_remove(&outline->toggled, node->key, NULL))
        table_add(&outline->toggled, node->key, outline);
}

void outline_open_deep(struct outline *outline, struct outline_node *node)
{
    VEC(struct outline_node *) queue = {0};

    vec_push(&queue, node);
    for (size_t i = 0; i < queue.count && i < OPEN_DEEP_MAX; i++) {
        node = queue.items[i];
        outline_set_open(outline, node, true);
        for (size_t j = 0; j < node->child_count; j++)
            vec_push(&queue, node->children[j]);
    }
    vec_deinit(&queue);
}

void outline_set_all_open(struct outline *outline, bool open)
{
    table_deinit(&outline->toggled);
    outline->all_open = open;
    if (outline->cursor && !open)
        outline->cursor = outline_root(outline->cursor);
}

static bool is_shown(const struct outline *outline, const struct histogram_entry *entry,
                     struct buffer *name)
{
    const struct histogram *histogram = outline->histogram;
    const struct sort_order *order = &histogram->options.order;
    const char *search = outline->options.search;
    bool heavy = false;

    for (size_t i = 0; i < histogram->columns.count; i++)
        heavy |= 100.0 * (double)entry->children[i].period >=
                 outline->options.percent_limit * (double)histogram->totals[i].period;
    if (!heavy || !search || !*search)
        return heavy;
    if (entry->frame->symbol && outline->by_symbol)
        return strcasestr(entry->frame->symbol->name, search);
    name->count = 0;
    for (size_t i = outline->by_symbol ? order->count - 1 : 0; i < order->count; i++)
        order->keys[i]->print(name, entry);
    return strcasestr(buffer_text(name), search);
}

static int compare_entries(const void *left, const void *right, void *context)
{
    size_t column = *(size_t *)context;
    uint64_t a = (*(const struct histogram_entry *const *)left)->children[column].period;
    uint64_t b = (*(const struct histogram_entry *const *)right)->children[column].period;

    return (a < b) - (a > b);
}

static void choose_entries(struct outline *outline)
{
    const struct histogram *histogram = outline->histogram;
    struct buffer name = {0};

    outline->row_count = histogram->profile->rows.count;
    outline->by_symbol = sort_order_has(&histogram->options.order, "sym");
    vec_each(entry, &histogram->entries)
        if (is_shown(outline, *entry, &name))
            vec_push(&outline->entries, *entry);
    if (outline->options.sort_column && outline->entries.count)
        qsort_r(outline->entries.items, outline->entries.count, sizeof *outline->entries.items,
                compare_entries, &outline->options.sort_column);
    outline->roots = arena_alloc(&outline->arena, outline->entries.count * sizeof *outline->roots);
    vec_deinit(&name);
}

/* Finds a node again after a rebuild, or its nearest ancestor that is left. `keys` are those of the
 * node and its ancestors, innermost first. */
static struct outline_node *follow(struct outline *outline, const uint64_t *keys, size_t count)
{
    struct outline_node *node = NULL;

    for (size_t i = 0; count && !node && i < outline->entries.count; i++)
        if (outline_entry_key(&outline->histogram->options.order, outline->entries.items[i]) ==
            keys[count - 1])
            node = root_at(outline, i);
    while (node && --count) {
        size_t children = shown_children(outline, node);
        size_t i = 0;

        while (i < children && node->children[i]->key != keys[count - 1])
            i++;
        if (i == children)
            break;
        node = node->children[i];
    }
    return node ? node : outline_first(outline);
}

void outline_show(struct outline *outline, const struct histogram *histogram,
                  const struct outline_options *options)
{
    VEC(uint64_t) keys = {0};

    for (const struct outline_node *node = outline->cursor; node; node = node->parent)
        vec_push(&keys, node->key);
    arena_deinit(&outline->arena);
    outline->entries.count = 0;
    outline->histogram = histogram;
    outline->options = *options;
    if (histogram)
        choose_entries(outline);
    outline->cursor = follow(outline, keys.items, keys.count);
    vec_deinit(&keys);
}

void outline_deinit(struct outline *outline)
{
    vec_deinit(&outline->entries);
    table_deinit(&outline->toggled);
    arena_deinit(&outline->arena);
}
