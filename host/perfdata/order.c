#include "host/perfdata/order.h"

#include <string.h>

#include "host/base/rank.h"

/* How many of a run's records are no later than `time`. */
static size_t count_until(const struct queued_record *run, size_t count, uint64_t time)
{
    return rank_by_key(run, count, sizeof *run, time);
}

/* Merges two neighbouring runs in place. Only where they overlap in time does anything move. */
static void merge(record_list *spare, struct queued_record *start, struct queued_record *middle,
                  const struct queued_record *end)
{
    struct queued_record *out = start + count_until(start, (size_t)(middle - start), middle->time);
    size_t moved = (size_t)(middle - out);

    if (!moved)
        return;
    vec_reserve(spare, moved);
    memcpy(spare->items, out, moved * sizeof *out);

    const struct queued_record *left = spare->items, *left_end = left + moved, *right = middle;

    while (left < left_end && right < end) {
        bool from_right = right->time < left->time;

        *out++ = *(from_right ? right : left);
        right += from_right;
        left += !from_right;
    }
    memcpy(out, left, (size_t)(left_end - left) * sizeof *out);
}

/* Each ring's records are in order already, so merging those runs in pairs sorts the queue. */
static void merge_pairs(struct ordered_records *order)
{
    struct queued_record *items = order->queue.items;
    size_t *starts = order->run_starts.items;
    size_t count = order->run_starts.count, total = order->queue.count, kept = 0;

    for (size_t i = 0, start = 0; i < count; i += 2) {
        size_t end = i + 1 < count ? starts[i + 1] : total;

        merge(&order->spare, items + start, items + starts[i], items + end);
        if (end < total)
            starts[kept++] = end;
        start = end;
    }
    order->run_starts.count = kept;
}

struct arena order_end_round(struct ordered_records *order, order_release_fn *release,
                             void *context)
{
    record_list *queue = &order->queue;

    while (order->run_starts.count)
        merge_pairs(order);

    size_t due = count_until(queue->items, queue->count, order->newest_of_last_round);

    if (due) {
        release(context, queue->items, due);
        queue->count -= due;
        memmove(queue->items, queue->items + due, queue->count * sizeof *queue->items);
    }
    /* The limit comes from the records still queued, so one absurd time can't affect all later
     * rounds. */
    order->newest_of_last_round = queue->count ? vec_last(queue)->time : 0;

    struct arena spent = order->rounds[1];

    order->rounds[1] = order->rounds[0];
    order->rounds[0] = (struct arena){0};
    return spent;
}

void order_deinit(struct ordered_records *order)
{
    vec_deinit(&order->queue);
    vec_deinit(&order->spare);
    vec_deinit(&order->run_starts);
    arena_deinit(&order->rounds[0]);
    arena_deinit(&order->rounds[1]);
}
