/* A profile's rows, summed by sort keys: the lines of a report. It is a snapshot, for one event or
 * for the members of a group. */
#pragma once

#include "host/profile/call_tree.h"
#include "host/profile/source_line.h"

enum { SORT_KEYS_MAX = 24 };

struct histogram_entry {
    const struct task *task;          /* These three are examples: only */
    const struct frame *frame;        /* what the sort keys say of them */
    int32_t cpu;                      /* holds for the whole entry. */
    unsigned depth;                   /* Of its call tree. */
    struct weight *self, *children;   /* One for each column. `children` includes `self`. */
    const struct data_access *access; /* An example too; or NULL. */
};

/* What a key says of an entry. Entries are ordered by `text`, then by `number`, and `owner` tells
 * apart things of one name. */
struct sort_value {
    const char *text;
    uint64_t number;
    const void *owner;
};

static inline int sort_value_compare(struct sort_value a, struct sort_value b)
{
    if (a.text != b.text) {
        int order = a.text && b.text ? strcmp(a.text, b.text) : a.text ? -1 : 1;

        if (order)
            return order;
    }
    return (a.number > b.number) - (a.number < b.number);
}

struct sort_key {
    const char *name, *heading;
    void (*print)(struct buffer *out, const struct histogram_entry *entry);
    struct sort_value (*value)(const struct histogram_entry *entry);
    bool of_frame;     /* Else of the task, the CPU and the data access. */
    bool names_thread; /* It shows a command, but doesn't tell entries apart by it. */
    const char *alias;
    uint64_t needs; /* Of a key of data: any of these PERF_SAMPLE_* bits. */
    bool is_number; /* Of such a key: what it prints is one. */
    unsigned least_width;
};

struct sort_order {
    const struct sort_key *keys[SORT_KEYS_MAX];
    size_t count;
};

struct event_set {
    const struct event **events; /* One for each column; the first is sorted by. */
    size_t count;
};

/* Whether the other columns are parts of the first. */
static inline bool event_set_is_split(struct event_set set)
{
    return set.count > 1 && event_is_part(set.events[1]);
}

enum call_order {
    CALLS_CALLEES, /* perf's `caller` order: down from the entry, or from the root to it. */
    CALLS_CALLERS, /* perf's `callee` order: from the entry up to the root. */
};

struct histogram_options {
    struct sort_order order;
    bool by_mode; /* For histogram_self_in_kernel(). */
    bool children;
    const struct task *only_thread; /* Zooms; NULL for all. */
    const struct object *only_object;
    bool relative;          /* Shares are of what the filters and zooms left, not of all. */
    enum call_key call_key; /* Of the trees. */
    /* The trees will start at the callers. As in perf, this affects the order of equal entries. */
    bool callers_first;
};

struct histogram {
    const struct profile *profile;
    struct histogram_options options;
    struct event_set columns;
    struct weight *sums;                   /* Of each column's event. */
    struct weight *totals;                 /* What each column's shares are of. */
    VEC(struct histogram_entry *) entries; /* Heaviest first. */
};

/* NULL gives comm,dso,sym, and a leading '+' adds to those. */
bool sort_order_parse(struct sort_order *order, const char *text, struct error *error);
bool sort_order_has(const struct sort_order *order, const char *name);
/* Unless the order has it already. */
void sort_order_add(struct sort_order *order, const struct sort_key *key);
/* NULL if no key has that name. */
const struct sort_key *sort_key_find(const char *word, size_t length);

/* Returns row `index`, or with `numbers` row numbers[index], and fetches what the next ones point
 * to. Stacks and frames are all over the heap, so a loop over a million rows otherwise mostly
 * waits. */
static inline const struct profile_row *
profile_row_at(const struct profile *profile, const uint32_t *numbers, size_t index, size_t count)
{
    enum { NEAR = 6, FAR = 12, FARTHEST = 18, FRAMES_IN_A_LINE = 8 };
    const struct profile_row *rows = profile->rows.items;

    if (index + FARTHEST < count) {
        const struct stack *near = rows[numbers ? numbers[index + NEAR] : index + NEAR].stack;
        const struct stack *far = rows[numbers ? numbers[index + FAR] : index + FAR].stack;
        const struct profile_row *farthest =
            &rows[numbers ? numbers[index + FARTHEST] : index + FARTHEST];

        __builtin_prefetch(&farthest->stack);
        __builtin_prefetch(&farthest->weight.period);
        __builtin_prefetch(far);
        __builtin_prefetch(far->frames + 1);
        /* Callers are fewer than leaves, and so more often in the cache. */
        __builtin_prefetch(near->leaf);
        __builtin_prefetch(near->frames[near->depth > 1]);
        __builtin_prefetch(&near->frames[near->depth - 1]);
        for (unsigned i = FRAMES_IN_A_LINE; i < near->depth; i += FRAMES_IN_A_LINE)
            __builtin_prefetch(&near->frames[i]);
    }
    return &rows[numbers ? numbers[index] : index];
}

/* The tables of a report: each event that has samples, or with `group` each group. Returns how
 * many. One free() of `*sets` releases them. */
size_t histogram_event_sets(const struct profile *profile, bool group, struct event_set **sets);

struct histogram *histogram_create(const struct profile *profile, struct event_set columns,
                                   const struct histogram_options *options);
/* histogram_create() has done this. */
void histogram_sort(struct histogram *histogram);
void histogram_destroy(struct histogram *histogram);
/* The part of each of an entry's `self` that was the kernel's. It needs the option `by_mode`. */
struct weight *histogram_self_in_kernel(const struct histogram *histogram,
                                        const struct histogram_entry *entry);
/* The entry that the sort keys don't tell apart from `example`, or NULL. */
const struct histogram_entry *histogram_find(const struct histogram *histogram,
                                             const struct histogram_entry *example);
/* After this, histogram_calls() changes nothing, and may run on several threads. */
void histogram_index_calls(struct histogram *histogram);
/* How many of the profile's rows histogram_calls() takes in. */
size_t histogram_row_count(const struct histogram_entry *entry);
/* The first column's calls under an entry, not yet grown. It costs only that entry's rows. Stacks
 * that stop early end in call_frame_incomplete. */
struct call_tree *histogram_calls(struct histogram *histogram, const struct histogram_entry *entry,
                                  enum call_order order);
