/* What a sample says of the memory that its instruction used. */
#pragma once

#include "host/machine/data_maps.h"

/* Tells the lines of a cache apart. Processes share one where they map the same part of a file. */
struct cacheline_id {
    uint64_t device, inode;
    uint64_t start; /* As the location's offset. */
    int32_t pid;    /* Of memory that is one process's own; else 0. */
    bool in_kernel;
};

struct data_access {
    uint64_t address;
    struct memory_fields fields;
    struct data_location location;
    struct cacheline_id line;
};

/* Owns interned accesses. A zeroed one is empty. */
struct data_access_store {
    struct arena arena;
    struct table accesses;
};

struct data_access data_access_of(struct data_maps *maps, const struct recording *recording,
                                  const struct thread *thread, const struct record *sample);
/* Equal accesses give the same pointer. */
const struct data_access *data_access_intern(struct data_access_store *store,
                                             const struct data_access *access);
void data_access_store_deinit(struct data_access_store *store);

uint64_t cacheline_id_hash(const struct cacheline_id *id);
/* Orders them as strcmp() does strings. */
int cacheline_id_compare(const struct cacheline_id *a, const struct cacheline_id *b);
