/* Sampled loads and stores, summed by cache line, and within a line by offset and user: which lines
 * CPUs take from each other, and who does it. The counts are those of perf c2c. */
#pragma once

#include "host/profile/data_access.h"
#include "host/profile/sample.h"

/* HITM is a load of a line that another core had modified, and a peer is another core's cache. */
enum access_count {
    ACCESS_RECORDS,
    ACCESS_LOCKED,
    ACCESS_BLOCKED_BY_DATA,
    ACCESS_BLOCKED_BY_ADDRESS,
    ACCESS_UNMAPPED,
    ACCESS_UNPARSED,

    LOADS,
    LOADS_WITHOUT_ADDRESS,
    LOADS_UNCACHED,
    LOADS_IO,
    LOADS_MISSED,
    LOADS_FILL_BUFFER,
    LOADS_L1,
    LOADS_L2,
    LOADS_LAST_LEVEL,
    LOADS_LOCAL_HITM,
    LOADS_REMOTE_HITM,
    LOADS_REMOTE_HIT,
    LOADS_LOCAL_PEER,
    LOADS_REMOTE_PEER,
    LOADS_LOCAL_RAM,
    LOADS_REMOTE_RAM,
    LOADS_EXCLUSIVE,
    LOADS_SHARED,

    STORES,
    STORES_WITHOUT_ADDRESS,
    STORES_UNCACHED,
    STORES_L1_HIT,
    STORES_L1_MISS,
    STORES_UNKNOWN_LEVEL,
    ACCESS_COUNTS,
};

/* A set of counts, which stands for their sum. */
typedef uint64_t access_set;
#define ACCESSES(count) ((access_set)1 << (count))

#define LOADS_HITM (ACCESSES(LOADS_LOCAL_HITM) | ACCESSES(LOADS_REMOTE_HITM))
#define LOADS_PEER (ACCESSES(LOADS_LOCAL_PEER) | ACCESSES(LOADS_REMOTE_PEER))

struct access_counts {
    uint32_t of[ACCESS_COUNTS];
};

/* What a line and each of its uses have in common. */
struct access_tally {
    struct access_counts counts;
    VEC(int) memory_nodes;     /* Sorted. */
    uint64_t physical_address; /* The last one, */
    uint64_t physical_changes; /* and how often it was a new one. */
};

struct cpu_use {
    int32_t cpu;
    uint32_t contended, stores;
};

struct stack_use {
    const struct stack *stack;
    struct weight weight;
};

struct load_latency {
    enum access_count kind; /* The remote and local HITMs and peers; LOADS for all other loads. */
    uint64_t sum, loads;
};

/* The accesses to one offset of a line, by what they are coalesced by. */
struct cacheline_use {
    const struct cacheline *line;
    uint64_t offset;
    const struct task *task; /* These three are of the first sample. */
    const struct frame *frame;
    uint64_t ip;
    struct access_tally tally;
    VEC(struct load_latency) latencies;
    VEC(struct cpu_use) cpus; /* Sorted. */
    VEC(struct stack_use) stacks;
};

struct cacheline {
    struct cacheline_id id;
    uint64_t address; /* In the process of the first sample. */
    struct access_tally tally;
    uint64_t contended;
    VEC(struct cacheline_use *) uses;
};

enum { COALESCE_PID = 1, COALESCE_TID = 2, COALESCE_IADDR = 4, COALESCE_DSO = 8 };

struct cacheline_options {
    access_set contention; /* What lines are sorted and chosen by. */
    unsigned coalesce;     /* COALESCE_* */
    bool pairs;            /* Two neighbouring lines count as one, as a prefetcher makes them. */
    bool shows_all;        /* Also the lines with under a thousandth of the contention. */
};

/* Set the first two members, and zero the rest. */
struct cachelines {
    const struct recording *recording;
    struct cacheline_options options;
    struct access_counts all;

    /* Set by cachelines_finish(). A line is shared if a load found it in another core's cache. */
    struct access_counts of_shared;
    uint64_t shared_count;
    /* Most contended first. Their uses are by offset, and only those that store or contend. */
    VEC(struct cacheline *) shown;

    struct arena arena;
    struct table lines, uses;
};

uint64_t access_counts_sum(const struct access_counts *counts, access_set set);

void cachelines_add(struct cachelines *lines, const struct resolved_sample *sample,
                    const struct data_access *access);
void cachelines_finish(struct cachelines *lines);
void cachelines_deinit(struct cachelines *lines);
