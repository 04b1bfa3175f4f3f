/* The kernel's allocations, summed by call site and by address as perf kmem does. */
#pragma once

#include "host/perfdata/kmem_records.h"

enum kmem_grouping { KMEM_BY_CALLER, KMEM_BY_ADDRESS, KMEM_GROUPINGS };

/* Those that perf's table of pages has. */
enum { KMEM_ORDERS = 11, KMEM_MIGRATE_TYPES = 5 };

/* Pages that differ in their order, migrate type or flags have different rows. */
struct kmem_row {
    struct kmem_record last; /* Its latest allocation, */
    int32_t last_cpu;        /* and where that was; NO_CPU once it is freed. */
    uint64_t hits, bytes, bytes_requested;
    uint64_t ping_pongs; /* Frees on another CPU. */
};

struct kmem_rows {
    VEC(struct kmem_row *) list;
    struct table index;
};

struct kmem_amount {
    uint64_t count, bytes;
};

/* Of one allocator. A zeroed one is empty. */
struct kmem_tally {
    struct kmem_rows rows[KMEM_GROUPINGS];
    struct kmem_amount allocated, failed;
    struct kmem_amount freed;     /* What had been allocated in the recording, */
    struct kmem_amount unmatched; /* and for pages, the rest. */
    uint64_t bytes_requested;
    uint64_t on_other_node; /* Allocations that asked for another node than their CPU's. */
    uint64_t by_order[KMEM_ORDERS][KMEM_MIGRATE_TYPES];
    struct table held_pages;
    struct arena arena;
};

enum kmem_sort_key {
    KMEM_SORT_ADDRESS,
    KMEM_SORT_CALL_SITE,
    KMEM_SORT_HITS,
    KMEM_SORT_BYTES,
    KMEM_SORT_FRAGMENTATION,
    KMEM_SORT_PING_PONGS,
    KMEM_SORT_ORDER,
    KMEM_SORT_MIGRATE_TYPE,
    KMEM_SORT_FLAGS,
    KMEM_SORT_KEYS,
};

struct kmem_sort_order {
    enum kmem_sort_key keys[KMEM_SORT_KEYS];
    size_t count;
};

void kmem_tally_deinit(struct kmem_tally *tally);
/* `node` is that of the CPU. */
void kmem_tally_allocate(struct kmem_tally *tally, const struct kmem_record *record, int32_t cpu,
                         int node);
void kmem_tally_free(struct kmem_tally *tally, const struct kmem_record *record, int32_t cpu);
/* For an allocation that isn't counted: the address's next free is not of what it held before. */
void kmem_tally_pass_over(struct kmem_tally *tally, const struct kmem_record *record);

/* The share of the bytes that nobody asked for, in per cent. */
double kmem_fragmentation(uint64_t requested, uint64_t allocated);
/* Adds perf's names for keys, such as "bytes,hit". */
bool kmem_sort_order_parse(struct kmem_sort_order *order, const char *text, struct error *error);
/* Largest first. */
void kmem_rows_sort(struct kmem_rows *rows, enum kmem_grouping grouping,
                    const struct kmem_sort_order *order);
