#include "host/profile/call_tree.h"

#include <inttypes.h>

#include "host/base/memory.h"
#include "host/profile/source_line.h"

const struct frame call_frame_incomplete = {.id = UINT32_MAX};

enum { PREFETCH_AHEAD = 16 };

struct wanted_child {
    const struct call_node *parent;
    const struct frame *frame;
    enum call_key key;
};

struct call_tree *call_tree_create(void)
{
    return memory_alloc(1, sizeof(struct call_tree));
}

void call_tree_destroy(struct call_tree *tree)
{
    if (!tree)
        return;
    arena_deinit(&tree->arena);
    table_deinit(&tree->children);
    vec_deinit(&tree->paths);
    free(tree);
}

/* What tells apart the frames of one symbol. */
static uint64_t position_of(const struct frame *frame, enum call_key key)
{
    if (!frame->symbol || key == CALLS_BY_ADDRESS)
        return frame->address;
    return key == CALLS_BY_LINE ? frame_source_line(frame, false).line : 0;
}

static inline bool is_child(const void *value, const void *context)
{
    const struct call_node *node = value;
    const struct wanted_child *wanted = context;
    const struct frame *a = node->frame;
    const struct frame *b = wanted->frame;

    if (node->parent != wanted->parent)
        return false;
    if (a == b || a == &call_frame_incomplete || b == &call_frame_incomplete)
        return a == b;
    return a->symbol == b->symbol && a->object == b->object &&
           position_of(a, wanted->key) == position_of(b, wanted->key);
}

/* The child for a frame, made if need be. */
static struct call_node *intern_child(struct call_tree *tree, struct call_node *parent,
                                      const struct frame *frame)
{
    struct wanted_child wanted = {parent, frame, tree->key};
    struct call_node *node = parent->first_child;

    /* Most nodes have one child, so the table holds only the children after the first. */
    if (!node || !is_child(node, &wanted)) {
        uint64_t hash =
            hash_mix(hash_mix((uintptr_t)parent, (uint64_t)(uintptr_t)frame->object << 16),
                     (uintptr_t)frame->symbol + position_of(frame, tree->key));

        node = parent->first_child ? table_find(&tree->children, hash, is_child, &wanted) : NULL;
        if (!node) {
            struct call_node **link =
                parent->first_child ? &parent->first_child->next_sibling : &parent->first_child;

            node = arena_new(&tree->arena, struct call_node);
            *node = (struct call_node){.frame = frame, .parent = parent, .next_sibling = *link};
            if (parent->first_child)
                table_add(&tree->children, hash, node);
            *link = node;
        }
    }
    return node;
}

/* That child, with `weight` added. */
static inline struct call_node *descend(struct call_tree *tree, struct call_node *parent,
                                        const struct frame *frame, struct weight weight)
{
    if (parent->last_frame != frame) {
        parent->last_child = intern_child(tree, parent, frame);
        parent->last_frame = frame;
    }
    weight_add(&parent->last_child->total, weight);
    return parent->last_child;
}

void call_tree_add(struct call_tree *tree, const struct stack *stack, unsigned first, unsigned last,
                   struct weight weight)
{
    weight_add(&tree->root.total, weight);
    vec_push(&tree->paths, (struct call_path){&tree->root, stack->frames + first, weight,
                                              (int)last - (int)first, false});
}

void call_tree_add_marked(struct call_tree *tree, const struct stack *stack, unsigned inner,
                          unsigned outer, bool outward, struct weight weight)
{
    call_tree_add(tree, stack, outward ? inner : outer, outward ? outer : inner, weight);
    if (outer < stack->depth - 1 || !call_stack_is_incomplete(stack))
        return;
    if (outward)
        vec_last(&tree->paths)->ends_marked = true;
    else
        vec_last(&tree->paths)->node = descend(tree, &tree->root, &call_frame_incomplete, weight);
}

/* Takes one frame. False if it was the last. */
static inline bool advance(struct call_tree *tree, struct call_path *path)
{
    int step = path->to_last < 0 ? -1 : 1;

    path->node = descend(tree, path->node, *path->frame, path->weight);
    if (path->to_last) {
        path->frame += step;
        path->to_last -= step;
        return true;
    }
    if (path->ends_marked)
        path->node = descend(tree, path->node, &call_frame_incomplete, path->weight);
    weight_add(&path->node->self, path->weight);
    return false;
}

/* All paths descend one level at a time, so a node has its whole weight before any path goes past
 * it. */
void call_tree_grow(struct call_tree *tree, uint64_t least_period)
{
    while (tree->paths.count) {
        struct call_path *paths = tree->paths.items;
        size_t kept = 0;

        for (size_t i = 0, count = tree->paths.count; i < count; i++) {
            struct call_path path = paths[i];

            if (i + PREFETCH_AHEAD < count)
                __builtin_prefetch(paths[i + PREFETCH_AHEAD].frame);
            if (path.node->total.period >= least_period && advance(tree, &path))
                paths[kept++] = path;
        }
        tree->paths.count = kept;
    }
    vec_deinit(&tree->paths);
}

struct call_node *call_node_next(const struct call_node *node)
{
    if (node->first_child)
        return node->first_child;
    while (node && !node->next_sibling)
        node = node->parent;
    return node ? node->next_sibling : NULL;
}

static int compare_nodes(const void *left, const void *right)
{
    const struct call_node *a = *(const struct call_node *const *)left;
    const struct call_node *b = *(const struct call_node *const *)right;
    const struct symbol *x = a->frame->symbol;
    const struct symbol *y = b->frame->symbol;

    if (a->total.period != b->total.period)
        return a->total.period > b->total.period ? -1 : 1;
    if (!x != !y)
        return x ? -1 : 1;

    int order = x ? strcmp(x->name, y->name) : 0;

    return order
               ? order
               : (a->frame->address > b->frame->address) - (a->frame->address < b->frame->address);
}

void call_tree_sort(struct call_tree *tree)
{
    VEC(struct call_node *) children = {0};

    for (struct call_node *node = &tree->root; node; node = call_node_next(node)) {
        struct call_node **link = &node->first_child;

        children.count = 0;
        for (struct call_node *child = node->first_child; child; child = child->next_sibling)
            vec_push(&children, child);
        vec_sort(&children, compare_nodes);
        vec_each(child, &children) {
            *link = *child;
            link = &(*child)->next_sibling;
        }
        *link = NULL;
    }
    vec_deinit(&children);
}

void call_node_label(struct buffer *out, const struct call_node *node)
{
    const struct frame *frame = node->frame;

    if (frame == &call_frame_incomplete) {
        buffer_add_text(out, CALL_INCOMPLETE_NAME);
    } else if (!frame->symbol) {
        buffer_printf(out, "%#" PRIx64, frame->address);
    } else {
        buffer_add_text(out, frame->symbol->name);
        if (frame->symbol->inlined)
            buffer_add_text(out, " (inlined)");
    }
}
