#include "host/profile/histogram.h"

#include "host/base/memory.h"

/* An entry's sort keys fall into two sets: those of the task and CPU, and those of the frame. Each
 * set is interned apart, so that keys are computed once for each task and once for each frame.
 * Equal task keys make a task_group. Equal frame keys are represented by the first entry that had
 * them. */
struct task_group {
    struct histogram_entry example;
    struct table
        entries; /* By the first entry with the same frame keys, which itself isn't listed. */
};

struct summed_entry {
    struct histogram_entry public;
    struct task_group *group;
    uint32_t last_row;  /* One more than the last row counted, so that recursion counts once. */
    uint32_t row_count; /* In the first column. */
    uint32_t number;    /* Counts from 1. */
    struct weight weights[];
};

struct task_slot {
    struct task_group *group;
    const struct data_access *access;
    int32_t cpu;
};

struct indexed_histogram {
    struct histogram public;
    struct arena arena;
    struct table task_groups, first_entries;
    VEC(struct task_slot) by_task;       /* The last group found, by task id. */
    VEC(struct summed_entry *) by_frame; /* The first entry, by frame id. */
    VEC(int) column_of;                  /* By event; -1 if it has none. */
    size_t row_count;                    /* The profile may grow afterwards. */
    bool keys_see_frames, keys_see_cpus;
    /* For each row in turn, the numbers of the entries that it counts under in the first column,
     * and a 0. The first tree that is asked for turns this into the index. */
    VEC(uint32_t) entries_of_rows;
    uint32_t *index;    /* Each entry's rows. */
    size_t *index_ends; /* By the entry's number. */
};

/* The values of either the frame's keys or the others. */
struct wanted_keys {
    const struct sort_order *order;
    bool of_frame;
    struct sort_value values[SORT_KEYS_MAX];
};

static uint64_t compute_keys(struct wanted_keys *wanted, const struct histogram_entry *example)
{
    uint64_t hash = 0;

    for (size_t i = 0; i < wanted->order->count; i++) {
        if (wanted->order->keys[i]->of_frame != wanted->of_frame)
            continue;

        struct sort_value value = wanted->order->keys[i]->value(example);

        wanted->values[i] = value;
        hash = hash_mix(hash_mix(hash, (uintptr_t)value.owner), value.number);
        if (value.text && !value.owner)
            hash = hash_mix(hash, hash_bytes(value.text, strlen(value.text)));
    }
    return hash;
}

/* Entries and task groups both begin with a struct histogram_entry. */
static bool is_wanted(const void *candidate, const void *context)
{
    const struct wanted_keys *wanted = context;

    for (size_t i = 0; i < wanted->order->count; i++) {
        if (wanted->order->keys[i]->of_frame != wanted->of_frame)
            continue;

        struct sort_value value = wanted->order->keys[i]->value(candidate);

        if (value.owner != wanted->values[i].owner || sort_value_compare(value, wanted->values[i]))
            return false;
    }
    return true;
}

/* A process is shown with its main thread's name, and a thread with its latest name. */
static bool names_better(const struct task *task, const struct task *than)
{
    bool is_main = task->pid == task->tid;

    return is_main != (than->pid == than->tid) ? is_main : task->id > than->id;
}

static struct task_group *find_task_group(struct indexed_histogram *indexed,
                                          const struct profile_row *row)
{
    if (row->task->id >= indexed->by_task.count)
        vec_resize(&indexed->by_task, (size_t)row->task->id + 1);

    struct task_slot *slot = &indexed->by_task.items[row->task->id];

    if (slot->group && slot->access == row->access &&
        (slot->cpu == row->cpu || !indexed->keys_see_cpus))
        return slot->group;

    struct histogram_entry example = {.task = row->task, .cpu = row->cpu, .access = row->access};
    struct wanted_keys wanted = {.order = &indexed->public.options.order};
    uint64_t hash = compute_keys(&wanted, &example);
    struct task_group *group = table_find(&indexed->task_groups, hash, is_wanted, &wanted);

    if (!group) {
        group = arena_new(&indexed->arena, struct task_group);
        group->example = example;
        table_add(&indexed->task_groups, hash, group);
    } else if (names_better(row->task, group->example.task)) {
        group->example.task = row->task;
    }
    *slot = (struct task_slot){group, row->access, row->cpu};
    return group;
}

static struct summed_entry *add_entry(struct indexed_histogram *indexed, struct task_group *group,
                                      const struct profile_row *row, const struct frame *frame)
{
    size_t columns = indexed->public.columns.count;
    bool children = indexed->public.options.children;
    size_t weights = columns * (1 + children + indexed->public.options.by_mode);
    struct summed_entry *entry =
        arena_alloc(&indexed->arena, sizeof *entry + weights * sizeof(struct weight));

    entry->public = (struct histogram_entry){
        .task = row->task, .frame = frame, .cpu = row->cpu, .access = row->access};
    entry->public.self = entry->weights;
    entry->public.children = entry->weights + (children ? columns : 0);
    entry->group = group;
    vec_push(&indexed->public.entries, &entry->public);
    entry->number = (uint32_t)indexed->public.entries.count;
    return entry;
}

struct weight *histogram_self_in_kernel(const struct histogram *histogram,
                                        const struct histogram_entry *entry)
{
    return entry->children + histogram->columns.count;
}

static struct summed_entry *intern_first_entry(struct indexed_histogram *indexed,
                                               struct task_group *group,
                                               const struct profile_row *row,
                                               const struct frame *frame)
{
    struct wanted_keys wanted;

    wanted.order = &indexed->public.options.order;
    wanted.of_frame = true;

    uint64_t hash = compute_keys(&wanted, &(struct histogram_entry){.frame = frame});
    struct summed_entry *first = table_find(&indexed->first_entries, hash, is_wanted, &wanted);

    if (!first) {
        first = add_entry(indexed, group, row, frame);
        table_add(&indexed->first_entries, hash, first);
    }
    return first;
}

static inline struct summed_entry *entry_at(const struct task_group *group,
                                            struct summed_entry *first)
{
    return first->group == group ? first : table_get(&group->entries, (uintptr_t)first);
}

/* NULL if the frame is outside the zoom. */
static inline struct summed_entry *find_entry(struct indexed_histogram *indexed,
                                              struct task_group *group,
                                              const struct profile_row *row,
                                              const struct frame *frame)
{
    const struct object *only = indexed->public.options.only_object;

    if (only && frame->object != only)
        return NULL;
    if (frame->id >= indexed->by_frame.count)
        vec_resize(&indexed->by_frame, 2 * (size_t)frame->id + 1);

    struct summed_entry **first = &indexed->by_frame.items[frame->id];

    if (!*first)
        *first = intern_first_entry(indexed, group, row, frame);

    struct summed_entry *entry = entry_at(group, *first);

    if (!entry) {
        entry = add_entry(indexed, group, row, frame);
        table_add(&group->entries, (uintptr_t)*first, entry);
    }
    return entry;
}

/* -1 if the row has no part in the histogram. */
static int column_of(const struct indexed_histogram *indexed, const struct profile_row *row)
{
    const struct task *only = indexed->public.options.only_thread;

    if (only && (row->task->tid != only->tid || row->task->pid != only->pid))
        return -1;
    return indexed->column_of.items[row->event->index];
}

/* How many of a stack's frames, from the innermost, get the row as children. */
static unsigned caller_count(const struct indexed_histogram *indexed, const struct stack *stack)
{
    return indexed->public.options.children && indexed->keys_see_frames ? stack->depth : 0;
}

/* Whether the row is new to the entry. */
static bool count_row_once(struct summed_entry *entry, uint32_t row_number)
{
    if (!entry || entry->last_row == row_number + 1)
        return false;
    entry->last_row = row_number + 1;
    return true;
}

static void count_path(struct indexed_histogram *indexed, struct summed_entry *entry, int column,
                       unsigned depth)
{
    if (column != 0)
        return;
    vec_push(&indexed->entries_of_rows, entry->number);
    entry->row_count++;
    if (depth > entry->public.depth)
        entry->public.depth = depth;
}

static void add_row(struct indexed_histogram *indexed, uint32_t number, int column)
{
    const struct histogram_options *options = &indexed->public.options;
    const struct profile_row *row = &indexed->public.profile->rows.items[number];
    struct task_group *group = find_task_group(indexed, row);
    const struct stack *stack = row->stack;
    struct summed_entry *entry = find_entry(indexed, group, row, stack->leaf);

    if (count_row_once(entry, number)) {
        weight_add(&indexed->public.sums[column], row->weight);
        weight_add(&entry->public.self[column], row->weight);
        if (options->children)
            weight_add(&entry->public.children[column], row->weight);
        if (options->by_mode && stack->leaf->kernel)
            weight_add(&histogram_self_in_kernel(&indexed->public, &entry->public)[column],
                       row->weight);
        count_path(indexed, entry, column, stack->depth);
    }
    for (unsigned i = 0, count = caller_count(indexed, stack); i < count; i++) {
        if (stack->frames[i] == (i ? stack->frames[i - 1] : stack->leaf))
            continue;
        entry = find_entry(indexed, group, row, stack->frames[i]);
        if (count_row_once(entry, number)) {
            weight_add(&entry->public.children[column], row->weight);
            count_path(indexed, entry, column, options->callers_first ? i + 1 : count - i);
        }
    }
}

static void name_threads(struct histogram *histogram)
{
    for (size_t i = 0; i < histogram->options.order.count; i++)
        if (histogram->options.order.keys[i]->names_thread)
            vec_each(entry, &histogram->entries)
                (*entry)->task = ((struct summed_entry *)*entry)->group->example.task;
}

static void set_absolute_sums(struct histogram *histogram)
{
    const struct profile *profile = histogram->profile;
    const struct record_counts *counts = profile->provenance ? &profile->provenance->counts : NULL;

    for (size_t i = 0; i < histogram->columns.count; i++) {
        unsigned event = histogram->columns.events[i]->index;

        if (counts && event < counts->unfiltered.count)
            histogram->sums[i] = counts->unfiltered.items[event];
        else if (event < profile->totals.count)
            histogram->sums[i] = profile->totals.items[event];
    }
}

struct histogram *histogram_create(const struct profile *profile, struct event_set columns,
                                   const struct histogram_options *options)
{
    struct indexed_histogram *indexed = memory_alloc(1, sizeof *indexed);
    struct histogram *histogram = &indexed->public;

    *histogram = (struct histogram){.profile = profile, .options = *options, .columns = columns};
    histogram->columns.events =
        arena_copy(&indexed->arena, columns.events, columns.count * sizeof *columns.events);
    histogram->sums = arena_alloc(&indexed->arena, columns.count * sizeof *histogram->sums);
    histogram->totals = arena_alloc(&indexed->arena, columns.count * sizeof *histogram->totals);
    while (indexed->column_of.count < profile->recording->events.count)
        vec_push(&indexed->column_of, -1);
    for (size_t i = 0; i < columns.count; i++)
        indexed->column_of.items[columns.events[i]->index] = (int)i;
    for (size_t i = 0; i < options->order.count; i++)
        indexed->keys_see_frames |= options->order.keys[i]->of_frame;
    indexed->keys_see_cpus = sort_order_has(&options->order, "cpu");
    indexed->row_count = profile->rows.count;

    for (uint32_t i = 0; i < indexed->row_count; i++) {
        int column = column_of(indexed, profile_row_at(profile, NULL, i, indexed->row_count));
        if (column >= 0)
            add_row(indexed, i, column);
        vec_push(&indexed->entries_of_rows, 0);
    }
    if (!options->relative)
        set_absolute_sums(histogram);
    for (size_t i = 0; i < columns.count; i++)
        histogram->totals[i] = histogram->sums[event_set_is_split(columns) ? 0 : i];
    name_threads(histogram);
    histogram_sort(histogram);
    return histogram;
}

void histogram_destroy(struct histogram *histogram)
{
    struct indexed_histogram *indexed = (struct indexed_histogram *)histogram;

    if (!indexed)
        return;
    vec_deinit(&histogram->entries);
    vec_deinit(&indexed->by_task);
    vec_deinit(&indexed->by_frame);
    vec_deinit(&indexed->column_of);
    table_each(slot, &indexed->task_groups)
        table_deinit(&((struct task_group *)slot->value)->entries);
    table_deinit(&indexed->task_groups);
    table_deinit(&indexed->first_entries);
    arena_deinit(&indexed->arena);
    vec_deinit(&indexed->entries_of_rows);
    free(indexed->index);
    free(indexed->index_ends);
    free(indexed);
}

const struct histogram_entry *histogram_find(const struct histogram *histogram,
                                             const struct histogram_entry *example)
{
    const struct indexed_histogram *indexed = (const struct indexed_histogram *)histogram;
    struct wanted_keys wanted = {.order = &histogram->options.order};
    const struct task_group *group =
        table_find(&indexed->task_groups, compute_keys(&wanted, example), is_wanted, &wanted);

    wanted.of_frame = true;

    struct summed_entry *first =
        table_find(&indexed->first_entries, compute_keys(&wanted, example), is_wanted, &wanted);

    return group && first ? (const struct histogram_entry *)entry_at(group, first) : NULL;
}

void histogram_index_calls(struct histogram *histogram)
{
    struct indexed_histogram *indexed = (struct indexed_histogram *)histogram;
    size_t size = 0;
    uint32_t row = 0;

    if (indexed->index)
        return;
    indexed->index_ends = memory_alloc(histogram->entries.count + 1, sizeof *indexed->index_ends);
    vec_each(each, &histogram->entries) {
        const struct summed_entry *entry = (const struct summed_entry *)*each;

        indexed->index_ends[entry->number] = size;
        size += entry->row_count;
    }
    indexed->index = memory_alloc(size + 1, sizeof *indexed->index);
    vec_each(number, &indexed->entries_of_rows) {
        if (*number)
            indexed->index[indexed->index_ends[*number]++] = row;
        else
            row++;
    }
    vec_deinit(&indexed->entries_of_rows);
}

/* The entry that stands for a frame's keys, or NULL outside the zoom. */
static inline const struct summed_entry *first_entry_of(const struct indexed_histogram *indexed,
                                                        const struct frame *frame)
{
    return frame->id < indexed->by_frame.count ? indexed->by_frame.items[frame->id] : NULL;
}

/* A sample in the entry itself gives its whole stack. One in a callee gives the part from the entry
 * on, in the tree's direction. The row is one of the entry's, so only the frame's keys can differ.
 */
static void add_path(const struct indexed_histogram *indexed, struct call_tree *tree,
                     const struct summed_entry *first, const struct profile_row *row,
                     enum call_order order)
{
    const struct stack *stack = row->stack;
    unsigned at = order == CALLS_CALLERS ? 0 : stack->depth - 1;

    if (first_entry_of(indexed, stack->leaf) == first) {
        call_tree_add_marked(tree, stack, 0, stack->depth - 1, order == CALLS_CALLERS, row->weight);
        return;
    }
    while (first_entry_of(indexed, stack->frames[at]) != first)
        at += order == CALLS_CALLERS ? 1 : -1;
    if (order == CALLS_CALLERS)
        call_tree_add_marked(tree, stack, at, stack->depth - 1, true, row->weight);
    else
        call_tree_add(tree, stack, at, 0, row->weight);
}

size_t histogram_row_count(const struct histogram_entry *entry)
{
    return ((const struct summed_entry *)entry)->row_count;
}

struct call_tree *histogram_calls(struct histogram *histogram, const struct histogram_entry *entry,
                                  enum call_order order)
{
    struct indexed_histogram *indexed = (struct indexed_histogram *)histogram;
    const struct summed_entry *own = (const struct summed_entry *)entry;
    struct call_tree *tree = call_tree_create();

    tree->key = histogram->options.call_key;
    histogram_index_calls(histogram);
    vec_reserve(&tree->paths, own->row_count);

    size_t end = indexed->index_ends[own->number];

    for (size_t i = end - own->row_count; i < end; i++)
        add_path(indexed, tree, first_entry_of(indexed, entry->frame),
                 profile_row_at(histogram->profile, indexed->index, i, end), order);
    return tree;
}
