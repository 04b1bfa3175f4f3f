#include "host/profile/kmem_tally.h"

#include "host/base/memory.h"
#include "host/base/words.h"

static const struct {
    const char *name;
    enum kmem_sort_key key;
} key_names[] = {
    {"ptr", KMEM_SORT_ADDRESS},          {"page", KMEM_SORT_ADDRESS},
    {"callsite", KMEM_SORT_CALL_SITE},   {"hit", KMEM_SORT_HITS},
    {"bytes", KMEM_SORT_BYTES},          {"frag", KMEM_SORT_FRAGMENTATION},
    {"pingpong", KMEM_SORT_PING_PONGS},  {"order", KMEM_SORT_ORDER},
    {"migtype", KMEM_SORT_MIGRATE_TYPE}, {"gfp", KMEM_SORT_FLAGS},
};

void kmem_tally_deinit(struct kmem_tally *tally)
{
    for (size_t i = 0; i < KMEM_GROUPINGS; i++) {
        vec_deinit(&tally->rows[i].list);
        table_deinit(&tally->rows[i].index);
    }
    table_deinit(&tally->held_pages);
    arena_deinit(&tally->arena);
}

static uint64_t key_of(const struct kmem_record *record, enum kmem_grouping grouping)
{
    return grouping == KMEM_BY_CALLER ? record->call_site : record->address;
}

static bool is_same_kind(const void *row, const void *wanted)
{
    const struct kmem_record *a = &((const struct kmem_row *)row)->last, *b = wanted;

    return a->order == b->order && a->migrate_type == b->migrate_type &&
           a->gfp_flags == b->gfp_flags;
}

static struct kmem_row *find_row(const struct kmem_tally *tally, enum kmem_grouping grouping,
                                 const struct kmem_record *record)
{
    return table_find(&tally->rows[grouping].index, key_of(record, grouping), is_same_kind, record);
}

static void add_to_row(struct kmem_tally *tally, enum kmem_grouping grouping,
                       const struct kmem_record *record, int32_t cpu)
{
    struct kmem_row *row = find_row(tally, grouping, record);

    if (!row) {
        row = arena_new(&tally->arena, struct kmem_row);
        table_add(&tally->rows[grouping].index, key_of(record, grouping), row);
        vec_push(&tally->rows[grouping].list, row);
    }
    row->last = *record;
    row->last_cpu = cpu;
    row->hits++;
    row->bytes += record->bytes;
    row->bytes_requested += record->bytes_requested;
}

static void add_amount(struct kmem_amount *amount, uint64_t bytes)
{
    amount->count++;
    amount->bytes += bytes;
}

void kmem_tally_allocate(struct kmem_tally *tally, const struct kmem_record *record, int32_t cpu,
                         int node)
{
    bool of_pages = record->allocator == KMEM_PAGES;

    add_amount(&tally->allocated, record->bytes);
    tally->bytes_requested += record->bytes_requested;
    tally->on_other_node += record->node != NO_NODE && record->node != node;
    if (of_pages && record->has_failed) {
        add_amount(&tally->failed, record->bytes);
        return;
    }
    add_to_row(tally, KMEM_BY_CALLER, record, cpu);
    add_to_row(tally, KMEM_BY_ADDRESS, record, cpu);
    if (!of_pages)
        return;
    table_put(&tally->held_pages, record->address, tally);
    if (record->order < KMEM_ORDERS && record->migrate_type < KMEM_MIGRATE_TYPES)
        tally->by_order[record->order][record->migrate_type]++;
}

/* A slab's free has no size. As in perf, it counts as that of the address's last allocation. */
void kmem_tally_free(struct kmem_tally *tally, const struct kmem_record *record, int32_t cpu)
{
    if (record->allocator == KMEM_PAGES) {
        bool was_held = table_remove(&tally->held_pages, record->address, NULL);

        add_amount(was_held ? &tally->freed : &tally->unmatched, record->bytes);
        return;
    }

    struct kmem_row *row = find_row(tally, KMEM_BY_ADDRESS, record);

    if (!row || row->last.is_free)
        return;
    add_amount(&tally->freed, row->last.bytes);
    if (cpu != row->last_cpu) {
        row->ping_pongs++;
        find_row(tally, KMEM_BY_CALLER, &row->last)->ping_pongs++;
    }
    row->last_cpu = NO_CPU;
}

void kmem_tally_pass_over(struct kmem_tally *tally, const struct kmem_record *record)
{
    struct kmem_row *row = find_row(tally, KMEM_BY_ADDRESS, record);

    if (row)
        row->last.is_free = true;
    table_remove(&tally->held_pages, record->address, NULL);
}

double kmem_fragmentation(uint64_t requested, uint64_t allocated)
{
    return allocated ? 100 - 100 * (double)requested / (double)allocated : 0;
}

static void add_key(struct kmem_sort_order *order, enum kmem_sort_key key)
{
    for (size_t i = 0; i < order->count; i++)
        if (order->keys[i] == key)
            return;
    order->keys[order->count++] = key;
}

bool kmem_sort_order_parse(struct kmem_sort_order *order, const char *text, struct error *error)
{
    for (size_t length; (length = word_next(&text)); text += length) {
        size_t i = 0;

        while (i < COUNT_OF(key_names) && !word_is(key_names[i].name, text, length))
            i++;
        if (i == COUNT_OF(key_names))
            return error_set(
                error,
                "'%.*s' is not a sort key; the keys are callsite, bytes and hit, for "
                "slabs ptr, frag and pingpong, and for pages page, order, migtype and gfp",
                (int)length, text);
        add_key(order, key_names[i].key);
    }
    return true;
}

static int compare_by(const struct kmem_row *a, const struct kmem_row *b, enum kmem_sort_key key)
{
    if (key == KMEM_SORT_FRAGMENTATION) {
        double left = kmem_fragmentation(a->bytes_requested, a->bytes);
        double right = kmem_fragmentation(b->bytes_requested, b->bytes);

        return (left > right) - (left < right);
    }

    const uint64_t values[KMEM_SORT_KEYS][2] = {
        [KMEM_SORT_ADDRESS] = {a->last.address, b->last.address},
        [KMEM_SORT_CALL_SITE] = {a->last.call_site, b->last.call_site},
        [KMEM_SORT_HITS] = {a->hits, b->hits},
        [KMEM_SORT_BYTES] = {a->bytes, b->bytes},
        [KMEM_SORT_PING_PONGS] = {a->ping_pongs, b->ping_pongs},
        [KMEM_SORT_ORDER] = {a->last.order, b->last.order},
        [KMEM_SORT_MIGRATE_TYPE] = {a->last.migrate_type, b->last.migrate_type},
        [KMEM_SORT_FLAGS] = {a->last.gfp_flags, b->last.gfp_flags},
    };

    return (values[key][0] > values[key][1]) - (values[key][0] < values[key][1]);
}

struct row_ranking {
    const struct kmem_sort_order *order;
    enum kmem_grouping grouping;
};

/* Equal rows are in ascending order of what tells them apart. */
static int compare_rows(const void *left, const void *right, void *context)
{
    const struct kmem_row *a = *(struct kmem_row *const *)left;
    const struct kmem_row *b = *(struct kmem_row *const *)right;
    const struct row_ranking *ranking = context;
    const enum kmem_sort_key identity[] = {
        ranking->grouping == KMEM_BY_CALLER ? KMEM_SORT_CALL_SITE : KMEM_SORT_ADDRESS,
        KMEM_SORT_ORDER, KMEM_SORT_MIGRATE_TYPE, KMEM_SORT_FLAGS};
    int result = 0;

    for (size_t i = 0; !result && i < ranking->order->count; i++)
        result = compare_by(b, a, ranking->order->keys[i]);
    for (size_t i = 0; !result && i < COUNT_OF(identity); i++)
        result = compare_by(a, b, identity[i]);
    return result;
}

void kmem_rows_sort(struct kmem_rows *rows, enum kmem_grouping grouping,
                    const struct kmem_sort_order *order)
{
    if (rows->list.count)
        qsort_r(rows->list.items, rows->list.count, sizeof(void *), compare_rows,
                &(struct row_ranking){order, grouping});
}
