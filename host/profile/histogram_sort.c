/* Entries are sorted by one criterion at a time, and each run of equals by the next. Most entries
 * of a large profile are equal in weight, and this visits each once a criterion, not once a
 * comparison. */
#include "host/base/memory.h"
#include "host/profile/histogram.h"

enum { PREFETCH_AHEAD = 16 };

struct sort_item {
    const char *text;
    uint64_t number;
    struct histogram_entry *entry;
};

/* The criteria are each column's period, the depth, each column's own period, and the keys. */
static struct sort_value criterion_value(const struct histogram *histogram, size_t criterion,
                                         const struct histogram_entry *entry)
{
    const struct histogram_options *options = &histogram->options;
    size_t columns = histogram->columns.count;

    if (criterion < columns)
        return (struct sort_value){.number = ~entry->children[criterion].period};
    /* Either way, callers stand before their callees. */
    if (criterion == columns)
        return (struct sort_value){.number = options->callers_first ? ~entry->depth : entry->depth};
    if (criterion <= 2 * columns)
        return (struct sort_value){.number = ~entry->self[criterion - columns - 1].period};
    return options->order.keys[criterion - 2 * columns - 1]->value(entry);
}

static inline int compare_items(const struct sort_item *a, const struct sort_item *b)
{
    return sort_value_compare((struct sort_value){.text = a->text, .number = a->number},
                              (struct sort_value){.text = b->text, .number = b->number});
}

/* A stable merge sort with the comparison inlined. `spare` holds half the items. */
static void sort_items(struct sort_item *items, size_t count, struct sort_item *spare)
{
    size_t half = count / 2;

    if (!half)
        return;
    sort_items(items, half, spare);
    sort_items(items + half, count - half, spare);
    if (compare_items(&items[half - 1], &items[half]) <= 0)
        return;
    for (size_t i = 0; i < half; i++)
        spare[i] = items[i];

    const struct sort_item *left = spare, *right = items + half, *end = items + count;

    while (left < spare + half) {
        bool from_right = right < end && compare_items(right, left) < 0;

        *items++ = *(from_right ? right : left);
        right += from_right;
        left += !from_right;
    }
}

static void sort_run(const struct histogram *histogram, size_t criterion, struct sort_item *items,
                     size_t count, struct sort_item *spare)
{
    size_t columns = histogram->columns.count;
    bool in_order = true;

    if (criterion == columns && !histogram->options.children)
        criterion += columns + 1;
    if (count < 2 || criterion > 2 * columns + histogram->options.order.count)
        return;
    for (size_t i = 0; i < count; i++) {
        if (i + PREFETCH_AHEAD < count) {
            __builtin_prefetch(items[i + PREFETCH_AHEAD].entry);
            __builtin_prefetch(items[i + PREFETCH_AHEAD / 2].entry->frame);
            __builtin_prefetch(items[i + PREFETCH_AHEAD / 2].entry->children);
        }

        struct sort_value value = criterion_value(histogram, criterion, items[i].entry);

        items[i].text = value.text;
        items[i].number = value.number;
        in_order = in_order && (!i || compare_items(&items[i - 1], &items[i]) <= 0);
    }
    if (!in_order)
        sort_items(items, count, spare);
    for (size_t start = 0, end = 1; start < count; start = end++) {
        while (end < count && compare_items(&items[start], &items[end]) == 0)
            end++;
        sort_run(histogram, criterion + 1, items + start, end - start, spare);
    }
}

void histogram_sort(struct histogram *histogram)
{
    size_t count = histogram->entries.count;
    struct sort_item *items = memory_alloc(count + count / 2, sizeof *items);

    for (size_t i = 0; i < count; i++)
        items[i].entry = histogram->entries.items[i];
    sort_run(histogram, 0, items, count, items + count);
    for (size_t i = 0; i < count; i++)
        histogram->entries.items[i] = items[i].entry;
    free(items);
}
