#include "host/profile/histogram.h"

#include "host/base/memory.h"

/* An entry is a context and a place: what the keys of tasks and CPUs say of a row, and what the
 * other keys say of a frame. So the keys are asked once for each task and once for each frame. The
 * first entry that is made for a place stands for it. */
struct context {
    struct histogram_entry example;
    struct table entries; /* By place, but for those that stand for theirs. */
};

struct entry {
    struct histogram_entry public;
    struct context *context;
    uint32_t last_row;  /* One more than the last row counted, so that recursion counts once. */
    uint32_t row_count; /* In the first column. */
    size_t index_end;   /* Its rows end here in the index. */
    struct weight weights[];
};

struct task_slot {
    struct context *context;
    int32_t cpu;
};

struct summary {
    struct histogram public;
    struct arena arena;
    struct table contexts, places;
    VEC(struct task_slot) by_task; /* The last answer for each task's id. */
    VEC(struct entry *) by_frame;  /* The place of each frame's id. */
    VEC(int) column_of;            /* By event; -1 if it has none. */
    size_t row_count;              /* The profile may grow afterwards. */
    bool keys_see_frames, keys_see_cpus;
    uint32_t *index; /* Each entry's rows. Made when the first tree is asked for. */
};

/* The values of either the frame's keys or the others. */
struct wanted {
    const struct sort_order *order;
    bool of_frame;
    struct sort_value values[SORT_KEYS_MAX];
};

static uint64_t describe(struct wanted *wanted, const struct histogram_entry *example)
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

/* Entries and contexts both begin with their example. */
static bool is_wanted(const void *candidate, const void *context)
{
    const struct wanted *wanted = context;

    for (size_t i = 0; i < wanted->order->count; i++) {
        if (wanted->order->keys[i]->of_frame != wanted->of_frame)
            continue;

        struct sort_value value = wanted->order->keys[i]->value(candidate);

        if (value.owner != wanted->values[i].owner || sort_value_compare(value, wanted->values[i]))
            return false;
    }
    return true;
}

/* A process goes by its main thread's name, and a thread by its last. */
static bool names_better(const struct task *task, const struct task *than)
{
    bool is_main = task->pid == task->tid;

    return is_main != (than->pid == than->tid) ? is_main : task->id > than->id;
}

static struct context *find_context(struct summary *summary, const struct profile_row *row)
{
    if (row->task->id >= summary->by_task.count)
        vec_resize(&summary->by_task, (size_t)row->task->id + 1);

    struct task_slot *slot = &summary->by_task.items[row->task->id];

    if (slot->context && (slot->cpu == row->cpu || !summary->keys_see_cpus))
        return slot->context;

    struct histogram_entry example = {.task = row->task, .cpu = row->cpu};
    struct wanted wanted = {.order = &summary->public.options.order};
    uint64_t hash = describe(&wanted, &example);
    struct context *context = table_find(&summary->contexts, hash, is_wanted, &wanted);

    if (!context) {
        context = arena_new(&summary->arena, struct context);
        context->example = example;
        table_add(&summary->contexts, hash, context);
    } else if (names_better(row->task, context->example.task)) {
        context->example.task = row->task;
    }
    *slot = (struct task_slot){context, row->cpu};
    return context;
}

static struct entry *add_entry(struct summary *summary, struct context *context,
                               const struct profile_row *row, const struct frame *frame)
{
    size_t columns = summary->public.columns.count;
    bool children = summary->public.options.children;
    struct entry *entry = arena_alloc(
        &summary->arena, sizeof *entry + columns * (children ? 2 : 1) * sizeof(struct weight));

    entry->public = (struct histogram_entry){.task = row->task, .frame = frame, .cpu = row->cpu};
    entry->public.self = entry->weights;
    entry->public.children = entry->weights + (children ? columns : 0);
    entry->context = context;
    vec_push(&summary->public.entries, &entry->public);
    return entry;
}

static struct entry *intern_place(struct summary *summary, struct context *context,
                                  const struct profile_row *row, const struct frame *frame)
{
    struct wanted wanted;

    wanted.order = &summary->public.options.order;
    wanted.of_frame = true;

    uint64_t hash = describe(&wanted, &(struct histogram_entry){.frame = frame});
    struct entry *place = table_find(&summary->places, hash, is_wanted, &wanted);

    if (!place) {
        place = add_entry(summary, context, row, frame);
        table_add(&summary->places, hash, place);
    }
    return place;
}

static inline struct entry *entry_at(const struct context *context, struct entry *place)
{
    return place->context == context ? place : table_get(&context->entries, (uintptr_t)place);
}

/* NULL if the frame is outside the zoom. */
static inline struct entry *find_entry(struct summary *summary, struct context *context,
                                       const struct profile_row *row, const struct frame *frame)
{
    const struct object *only = summary->public.options.only_object;

    if (only && frame->object != only)
        return NULL;
    if (frame->id >= summary->by_frame.count)
        vec_resize(&summary->by_frame, 2 * (size_t)frame->id + 1);

    struct entry **place = &summary->by_frame.items[frame->id];

    if (!*place)
        *place = intern_place(summary, context, row, frame);

    struct entry *entry = entry_at(context, *place);

    if (!entry) {
        entry = add_entry(summary, context, row, frame);
        table_add(&context->entries, (uintptr_t)*place, entry);
    }
    return entry;
}

/* -1 if the row has no part in the histogram. */
static int column_of(const struct summary *summary, const struct profile_row *row)
{
    const struct task *only = summary->public.options.only_thread;

    if (only && (row->task->tid != only->tid || row->task->pid != only->pid))
        return -1;
    return summary->column_of.items[row->event->index];
}

/* How many of a stack's frames, from the innermost, get the row as children. */
static unsigned caller_count(const struct summary *summary, const struct stack *stack)
{
    return summary->public.options.children && summary->keys_see_frames ? stack->depth : 0;
}

/* Whether the row is new to the entry. */
static bool claim(struct entry *entry, uint32_t row_number)
{
    if (!entry || entry->last_row == row_number + 1)
        return false;
    entry->last_row = row_number + 1;
    return true;
}

static void count_path(struct entry *entry, int column, unsigned depth)
{
    if (column != 0)
        return;
    entry->row_count++;
    if (depth > entry->public.depth)
        entry->public.depth = depth;
}

static void add_row(struct summary *summary, uint32_t number, int column)
{
    const struct histogram_options *options = &summary->public.options;
    const struct profile_row *row = &summary->public.profile->rows.items[number];
    struct context *context = find_context(summary, row);
    const struct stack *stack = row->stack;
    struct entry *entry = find_entry(summary, context, row, stack->leaf);

    if (claim(entry, number)) {
        weight_add(&summary->public.sums[column], row->weight);
        weight_add(&entry->public.self[column], row->weight);
        if (options->children)
            weight_add(&entry->public.children[column], row->weight);
        count_path(entry, column, stack->depth);
    }
    for (unsigned i = 0, count = caller_count(summary, stack); i < count; i++) {
        entry = find_entry(summary, context, row, stack->frames[i]);
        if (claim(entry, number)) {
            weight_add(&entry->public.children[column], row->weight);
            count_path(entry, column, options->callers_first ? i + 1 : count - i);
        }
    }
}

static void name_threads(struct histogram *histogram)
{
    for (size_t i = 0; i < histogram->options.order.count; i++)
        if (histogram->options.order.keys[i]->names_thread)
            vec_each(entry, &histogram->entries)
                (*entry)->task = ((struct entry *)*entry)->context->example.task;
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
    struct summary *summary = memory_alloc(1, sizeof *summary);
    struct histogram *histogram = &summary->public;

    *histogram = (struct histogram){.profile = profile, .options = *options, .columns = columns};
    histogram->columns.events =
        arena_copy(&summary->arena, columns.events, columns.count * sizeof *columns.events);
    histogram->sums = arena_alloc(&summary->arena, columns.count * sizeof *histogram->sums);
    histogram->totals = arena_alloc(&summary->arena, columns.count * sizeof *histogram->totals);
    while (summary->column_of.count < profile->recording->events.count)
        vec_push(&summary->column_of, -1);
    for (size_t i = 0; i < columns.count; i++)
        summary->column_of.items[columns.events[i]->index] = (int)i;
    for (size_t i = 0; i < options->order.count; i++)
        summary->keys_see_frames |= options->order.keys[i]->of_frame;
    summary->keys_see_cpus = sort_order_has(&options->order, "cpu");
    summary->row_count = profile->rows.count;

    for (uint32_t i = 0; i < summary->row_count; i++) {
        int column = column_of(summary, profile_row_at(profile, NULL, i, summary->row_count));
        if (column >= 0)
            add_row(summary, i, column);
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
    struct summary *summary = (struct summary *)histogram;

    if (!summary)
        return;
    vec_deinit(&histogram->entries);
    vec_deinit(&summary->by_task);
    vec_deinit(&summary->by_frame);
    vec_deinit(&summary->column_of);
    table_each(slot, &summary->contexts)
        table_deinit(&((struct context *)slot->value)->entries);
    table_deinit(&summary->contexts);
    table_deinit(&summary->places);
    arena_deinit(&summary->arena);
    free(summary->index);
    free(summary);
}

const struct histogram_entry *histogram_find(const struct histogram *histogram,
                                             const struct histogram_entry *example)
{
    const struct summary *summary = (const struct summary *)histogram;
    struct wanted wanted = {.order = &histogram->options.order};
    const struct context *context =
        table_find(&summary->contexts, describe(&wanted, example), is_wanted, &wanted);

    wanted.of_frame = true;

    struct entry *place =
        table_find(&summary->places, describe(&wanted, example), is_wanted, &wanted);

    return context && place ? (const struct histogram_entry *)entry_at(context, place) : NULL;
}

static void index_row(struct summary *summary, struct entry *entry, uint32_t number)
{
    if (claim(entry, number))
        summary->index[entry->index_end++] = number;
}

static void build_index(struct summary *summary)
{
    size_t size = 0;

    vec_each(each, &summary->public.entries) {
        struct entry *entry = (struct entry *)*each;

        entry->last_row = 0;
        entry->index_end = size;
        size += entry->row_count;
    }
    summary->index = memory_alloc(size + 1, sizeof *summary->index);
    for (uint32_t number = 0; number < summary->row_count; number++) {
        const struct profile_row *row =
            profile_row_at(summary->public.profile, NULL, number, summary->row_count);

        if (column_of(summary, row) != 0)
            continue;

        struct context *context = find_context(summary, row);

        index_row(summary, find_entry(summary, context, row, row->stack->leaf), number);
        for (unsigned i = 0, count = caller_count(summary, row->stack); i < count; i++)
            index_row(summary, find_entry(summary, context, row, row->stack->frames[i]), number);
    }
}

/* A sample in the entry itself gives its whole stack. One in a callee gives the part from the entry
 * on, in the tree's direction. */
static void add_path(struct summary *summary, struct call_tree *tree, const struct entry *entry,
                     const struct profile_row *row, enum call_order order)
{
    const struct stack *stack = row->stack;
    unsigned at = order == CALLS_CALLERS ? 0 : stack->depth - 1;

    if (find_entry(summary, entry->context, row, stack->leaf) == entry) {
        call_tree_add_marked(tree, stack, 0, stack->depth - 1, order == CALLS_CALLERS, row->weight);
        return;
    }
    while (find_entry(summary, entry->context, row, stack->frames[at]) != entry)
        at += order == CALLS_CALLERS ? 1 : -1;
    if (order == CALLS_CALLERS)
        call_tree_add_marked(tree, stack, at, stack->depth - 1, true, row->weight);
    else
        call_tree_add(tree, stack, at, 0, row->weight);
}

struct call_tree *histogram_calls(struct histogram *histogram, const struct histogram_entry *entry,
                                  enum call_order order)
{
    struct summary *summary = (struct summary *)histogram;
    const struct entry *own = (const struct entry *)entry;
    struct call_tree *tree = call_tree_create();

    tree->key = histogram->options.call_key;
    if (!summary->index)
        build_index(summary);
    for (size_t i = own->index_end - own->row_count; i < own->index_end; i++)
        add_path(summary, tree, own,
                 profile_row_at(histogram->profile, summary->index, i, own->index_end), order);
    return tree;
}
