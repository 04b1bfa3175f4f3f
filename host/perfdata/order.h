/* Puts records in order of time. A recorder drains its rings one after another, in rounds, so no
 * record is older than the newest of the round before the last. Ending a round therefore releases
 * all of the round before, and at most two rounds are ever held. A zeroed queue is empty. */
#pragma once

#include "host/base/arena.h"
#include "host/perfdata/queued_record.h"

struct ordered_records {
    record_list queue, spare;
    VEC(size_t) run_starts; /* Where time goes back in `queue`. */
    uint64_t newest_of_last_round;
    struct arena rounds[2]; /* This round's and the last one's copies. */
};

typedef void order_release_fn(void *context, const struct queued_record *records, size_t count);

static inline void order_add(struct ordered_records *order, struct queued_record record)
{
    if (order->queue.count && record.time < vec_last(&order->queue)->time)
        vec_push(&order->run_starts, order->queue.count);
    vec_push(&order->queue, record);
}

/* What is allocated here lives until the records added in this round have been released. */
static inline struct arena *order_arena(struct ordered_records *order)
{
    return &order->rounds[0];
}

/* Records of equal time keep their order. Ending two rounds in a row releases everything. Returns
 * the arena that the records released so far needed, for the caller to free. */
struct arena order_end_round(struct ordered_records *order, order_release_fn *release,
                             void *context);
void order_deinit(struct ordered_records *order);
