#include "host/view/tui/outline_calls.h"

#include "host/base/memory.h"
#include "host/profile/data_keys.h"

/* A row that passes through a node, and where. One past the outermost frame is "[incomplete]". */
struct outline_path {
    uint32_t row;
    uint16_t column;
    int32_t at;
};

enum verdict { UNSEEN, SAME, OTHER };

/* Finds an entry's rows. Each task and each frame is compared once. */
struct matcher {
    const struct sort_order *order;
    const struct histogram_entry *entry;
    VEC(uint8_t) tasks, frames;
    bool by_row; /* A task's rows may differ in the keys. */
};

static uint64_t mix_value(uint64_t key, struct sort_value value)
{
    key = hash_mix(hash_mix(key, (uintptr_t)value.owner), value.number);
    return value.text && !value.owner ? hash_mix(key, hash_bytes(value.text, strlen(value.text)))
                                      : key;
}

uint64_t outline_entry_key(const struct sort_order *order, const struct histogram_entry *entry)
{
    uint64_t key = 1;

    for (size_t i = 0; i < order->count; i++)
        key = mix_value(key, order->keys[i]->value(entry));
    return key;
}

static enum verdict compare(const struct matcher *matcher, struct histogram_entry candidate)
{
    for (size_t i = 0; i < matcher->order->count; i++) {
        const struct sort_key *key = matcher->order->keys[i];

        if (key->of_frame == (candidate.frame != NULL) &&
            mix_value(1, key->value(&candidate)) != mix_value(1, key->value(matcher->entry)))
            return OTHER;
    }
    return SAME;
}

static bool task_matches(struct matcher *matcher, const struct profile_row *row)
{
    unsigned id = row->task->id;

    if (id >= matcher->tasks.count)
        vec_resize(&matcher->tasks, 2 * (size_t)id + 1);
    if (matcher->tasks.items[id] == UNSEEN || matcher->by_row)
        matcher->tasks.items[id] = compare(
            matcher,
            (struct histogram_entry){.task = row->task, .cpu = row->cpu, .access = row->access});
    return matcher->tasks.items[id] == SAME;
}

static inline bool frame_matches(struct matcher *matcher, const struct frame *frame)
{
    if (frame->id >= matcher->frames.count)
        vec_resize(&matcher->frames, 2 * (size_t)frame->id + 1);
    if (matcher->frames.items[frame->id] == UNSEEN)
        matcher->frames.items[frame->id] =
            compare(matcher, (struct histogram_entry){.frame = frame});
    return matcher->frames.items[frame->id] == SAME;
}

/* The entry's index in a stack, or -1. Under recursion, the one that leaves the most frames to
 * show. */
static int find_in_stack(struct matcher *matcher, const struct stack *stack, bool anywhere,
                         bool outward)
{
    int depth = (int)stack->depth;

    if (!anywhere && !frame_matches(matcher, stack->leaf))
        return -1;
    for (int i = 0; i < depth; i++) {
        int at = outward ? i : depth - 1 - i;

        if (frame_matches(matcher, stack->frames[at]))
            return at;
    }
    return frame_matches(matcher, stack->leaf) ? 0 : -1;
}

static int column_of(const struct histogram *histogram, const struct profile_row *row)
{
    const struct task *only = histogram->options.only_thread;

    for (size_t i = 0; i < histogram->columns.count; i++)
        if (histogram->columns.events[i] == row->event && (!only || only->tid == row->task->tid))
            return (int)i;
    return -1;
}

/* The frame that a path goes on to, or NULL at its end. */
static inline const struct frame *frame_after(const struct stack *stack, int at, bool outward)
{
    at += outward ? 1 : -1;
    if (at == (int)stack->depth && call_stack_is_incomplete(stack))
        return &call_frame_incomplete;
    return at >= 0 && at < (int)stack->depth ? stack->frames[at] : NULL;
}

/* Returns whether any of them goes on. */
static bool find_paths(struct outline *outline, struct outline_node *root, bool outward)
{
    const struct histogram *histogram = outline->histogram;
    const struct profile *profile = histogram->profile;
    struct matcher matcher = {&histogram->options.order, root->entry,
                              .by_row = sort_order_has(&histogram->options.order, "cpu") ||
                                        sort_order_has_data(&histogram->options.order)};
    VEC(struct outline_path) paths = {0};
    bool goes_on = false;

    for (uint32_t i = 0; i < outline->row_count; i++) {
        const struct profile_row *row = &profile->rows.items[i];
        int column = column_of(histogram, row);
        int at = column >= 0 && task_matches(&matcher, row)
                     ? find_in_stack(&matcher, row->stack, histogram->options.children || !outward,
                                     outward)
                     : -1;

        if (at >= 0 && frame_after(row->stack, at, outward)) {
            vec_push(&paths, (struct outline_path){i, (uint16_t)column, at});
            goes_on = true;
        }
    }
    root->is_caller = outward;
    root->path_count = paths.count;
    root->paths = goes_on
                      ? arena_copy(&outline->arena, paths.items, paths.count * sizeof *paths.items)
                      : NULL;
    vec_deinit(&paths);
    vec_deinit(&matcher.tasks);
    vec_deinit(&matcher.frames);
    return goes_on;
}

static uint64_t child_key(const struct outline_node *parent, const struct frame *frame)
{
    uint64_t key = hash_mix(parent->key, (uintptr_t)frame->symbol + parent->is_caller);

    return frame->symbol ? key : hash_mix(hash_mix(key, (uintptr_t)frame->object), frame->address);
}

static struct outline_node *add_child(struct outline *outline, struct outline_node *parent,
                                      const struct frame *frame, uint64_t key)
{
    size_t columns = outline->histogram->columns.count;
    struct outline_node *child = arena_new(&outline->arena, struct outline_node);
    struct weight *weights = arena_alloc(&outline->arena, 2 * columns * sizeof *weights);

    *child = (struct outline_node){.parent = parent,
                                   .entry = parent->entry,
                                   .frame = frame,
                                   .total = weights,
                                   .self = weights + columns,
                                   .key = key,
                                   .is_caller = parent->is_caller};
    return child;
}

static int compare_children(const void *left, const void *right, void *context)
{
    const struct outline *outline = context;
    const struct outline_node *a = *(const struct outline_node *const *)left;
    const struct outline_node *b = *(const struct outline_node *const *)right;
    uint64_t x = a->total[outline->options.sort_column].period;
    uint64_t y = b->total[outline->options.sort_column].period;

    if (x != y)
        return x > y ? -1 : 1;
    return (a->frame->address > b->frame->address) - (a->frame->address < b->frame->address);
}

static void arrange_children(struct outline *outline, struct outline_node *node,
                             const struct table *children)
{
    node->children = arena_alloc(&outline->arena, children->count * sizeof *node->children);
    table_each(slot, children)
        node->children[node->child_count++] = slot->value;
    qsort_r(node->children, node->child_count, sizeof *node->children, compare_children, outline);
    for (size_t i = 0; i < node->child_count; i++) {
        struct outline_node *child = node->children[i];

        child->position = i;
        child->sole = node->child_count == 1;
        child->indent = node->parent ? node->indent + !(child->sole && node->sole) : 0;
    }
}

/* Partitions the node's paths among its children, within the same array. */
static void partition_paths(struct outline_node *node, struct outline_node *const *targets)
{
    size_t size = node->path_count * sizeof *node->paths;
    struct outline_path *paths = memcpy(memory_alloc(size, 1), node->paths, size);
    struct outline_path *next = node->paths;

    for (size_t i = 0; i < node->child_count; i++) {
        node->children[i]->paths = next;
        next += node->children[i]->path_count;
        node->children[i]->path_count = 0;
    }
    for (size_t i = 0; i < node->path_count; i++) {
        paths[i].at += node->is_caller ? 1 : -1;
        if (targets[i])
            targets[i]->paths[targets[i]->path_count++] = paths[i];
    }
    free(paths);
}

static void branch(struct outline *outline, struct outline_node *node)
{
    const struct profile_row *rows = outline->histogram->profile->rows.items;
    struct outline_node **targets = memory_alloc(node->path_count, sizeof *targets);
    struct table children = {0};
    bool outward = node->is_caller;

    for (size_t i = 0; i < node->path_count; i++) {
        const struct outline_path *path = &node->paths[i];
        const struct profile_row *row = &rows[path->row];
        const struct frame *frame = frame_after(row->stack, path->at, outward);
        uint64_t key = child_key(node, frame);
        struct outline_node *child = table_get(&children, key);

        if (!child)
            table_add(&children, key, child = add_child(outline, node, frame, key));
        weight_add(&child->total[path->column], row->weight);
        if (frame_after(row->stack, path->at + (outward ? 1 : -1), outward)) {
            targets[i] = child;
            child->path_count++;
            child->can_open = true;
        } else if (!outward) {
            weight_add(&child->self[path->column], row->weight);
        }
    }
    arrange_children(outline, node, &children);
    partition_paths(node, targets);
    table_deinit(&children);
    free(targets);
}

void outline_find_children(struct outline *outline, struct outline_node *node)
{
    bool outward = outline->options.order == CALLS_CALLERS;

    if (node->has_found_children || !node->can_open)
        return;
    node->has_found_children = true;
    if (node->parent || find_paths(outline, node, outward) || find_paths(outline, node, !outward))
        branch(outline, node);
    else
        node->can_open = false;
}
