/* Which NUMA node a CPU or a physical address belongs to, as far as a recording says. */
#pragma once

#include <stdint.h>

#include "host/base/vec.h"

enum { NO_NODE = -1, NODES_MAX = 1024 };

/* A run of CPUs or of physical addresses, with both ends. */
struct node_range {
    uint64_t first, last;
    int node;
};

struct node_ranges {
    struct node_range *items;
    size_t count, capacity;
};

struct topology {
    struct node_ranges cpus, memory;
    unsigned cacheline_size; /* A power of two; 0 if unknown. */
};

void topology_deinit(struct topology *topology);
/* Where that isn't known, it is node 0. */
int topology_node_of_cpu(const struct topology *topology, int32_t cpu);
/* Or NO_NODE. */
int topology_node_of_memory(const struct topology *topology, uint64_t physical_address);
/* Where that isn't known, it is the usual one. */
unsigned topology_cacheline_size(const struct topology *topology);
