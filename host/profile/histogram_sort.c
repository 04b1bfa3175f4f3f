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

static int compare_items(const void *left, const void *right)
{
    const struct sort_item *a = left;
    const struct sort_item *b = right;

    return sort_value_compare((struct sort_value){.text = a->text, .number = a->number},
                              (struct sort_value){.text = b->text, .number = b->number});
}

static void sort_run(const struct histogram *histogram, size_t criterion, struct sort_item *items,
                     size_t count)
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
        qsort(items, count, sizeof *items, compare_items);
    for (size_t start = 0, end = 1; start < count; start = end++) {
        while (end < count && compare_items(&items[start], &items[end]) == 0)
            end++;
        sort_run(histogram, criterion + 1, items + start, end - start);
    }
}

void histogram_sort(struct histogram *histogram)
{
    size_t count = histogram->entries.count;
    struct sort_item *items = memory_alloc(count + 1, sizeof *items);

    for (size_t i = 0; i < count; i++)
        items[i].entry = histogram->entries.items[i];
    sort_run(histogram, 0, items, count);
    for (size_t i = 0; i < count; i++)
        histogram->entries.items[i] = items[i].entry;
    free(items);
}
