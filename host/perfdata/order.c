#include "host/perfdata/order.h"

#include <string.h>

static void merge(struct queued_record *out, const struct queued_record *left,
                  const struct queued_record *middle, const struct queued_record *end)
{
    const struct queued_record *right = middle;

    while (left < middle && right < end) {
        bool from_right = right->time < left->time;

        *out++ = *(from_right ? right : left);
        right += from_right;
        left += !from_right;
    }
    memcpy(out, left, (size_t)(middle - left) * sizeof *out);
    memcpy(out + (middle - left), right, (size_t)(end - right) * sizeof *out);
}

/* Each ring's records are in order already, so merging those runs in pairs sorts the queue. */
static void merge_pairs(struct ordered_records *order)
{
    const struct queued_record *items = order->queue.items;
    size_t *starts = order->run_starts.items;
    size_t count = order->run_starts.count, total = order->queue.count, kept = 0;

    vec_reserve(&order->spare, total);
    for (size_t i = 0, start = 0; start < total; i += 2) {
        size_t middle = i < count ? starts[i] : total;
        size_t end = i + 1 < count ? starts[i + 1] : total;

        merge(order->spare.items + start, items + start, items + middle, items + end);
        if (end < total)
            starts[kept++] = end;
        start = end;
    }
    order->run_starts.count = kept;

    record_list merged = order->spare;

    order->spare = order->queue;
    order->queue = merged;
    order->queue.count = total;
}

struct arena order_end_round(struct ordered_records *order, order_release_fn *release,
                             void *context)
{
    record_list *queue = &order->queue;
    size_t due = 0;

    while (order->run_starts.count)
        merge_pairs(order);
    while (due < queue->count && queue->items[due].time <= order->newest_of_last_round)
        due++;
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
