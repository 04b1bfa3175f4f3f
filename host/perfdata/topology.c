#include "host/perfdata/topology.h"

#include "host/perfdata/sections.h"
#include "shared/record_options.h"

enum {
    SECTION_VERSION = 1,
    USUAL_CACHELINE_SIZE = 64,
    CACHELINE_SIZE_MAX = 4096,
    RANGES_MAX = 4096, /* They are searched for each sample. */
};

void topology_deinit(struct topology *topology)
{
    vec_deinit(&topology->cpus);
    vec_deinit(&topology->memory);
}

static int find_node(const struct node_ranges *ranges, uint64_t value, int otherwise)
{
    vec_each(range, ranges)
        if (range->first <= value && value <= range->last)
            return range->node;
    return otherwise;
}

int topology_node_of_cpu(const struct topology *topology, int32_t cpu)
{
    return find_node(&topology->cpus, (uint64_t)cpu, 0);
}

int topology_node_of_memory(const struct topology *topology, uint64_t physical_address)
{
    return find_node(&topology->memory, physical_address, NO_NODE);
}

unsigned topology_cacheline_size(const struct topology *topology)
{
    return topology->cacheline_size ? topology->cacheline_size : USUAL_CACHELINE_SIZE;
}

static void add_range(struct node_ranges *ranges, uint64_t first, uint64_t last, uint64_t node)
{
    if (node >= NODES_MAX)
        return;
    if (ranges->count && vec_last(ranges)->node == (int)node && vec_last(ranges)->last + 1 == first)
        vec_last(ranges)->last = last;
    else if (ranges->count < RANGES_MAX)
        vec_push(ranges, (struct node_range){first, last, (int)node});
}

void topology_read_cpus(struct recording *recording, struct cursor *in)
{
    for (uint32_t count = cursor_u32(in); count && !in->failed; count--) {
        uint32_t node = cursor_u32(in), first, last;

        cursor_take(in, 2 * sizeof(uint64_t)); /* Its memory, and how much of that was free. */
        for (const char *list = section_string(recording, in);
             *list && (list = record_options_range(list, &first, &last));)
            add_range(&recording->topology.cpus, first, last, node);
    }
}

/* Memory is divided into blocks of one size, and each node has a bit for each block. */
void topology_read_memory(struct recording *recording, struct cursor *in)
{
    if (cursor_u64(in) != SECTION_VERSION)
        return;

    uint64_t block_size = cursor_u64(in);

    for (uint64_t count = cursor_u64(in); count && !in->failed; count--) {
        uint64_t node = cursor_u64(in), word = 0;

        cursor_u64(in); /* The number of blocks, which the bitmap states again. */
        for (uint64_t block = 0, blocks = cursor_u64(in); block < blocks && !in->failed; block++) {
            word = block % 64 ? word >> 1 : cursor_u64(in);
            if (word & 1)
                add_range(&recording->topology.memory, block * block_size,
                          (block + 1) * block_size - 1, node);
        }
    }
}

/* The first cache that is listed is the first CPU's nearest. */
void topology_read_caches(struct recording *recording, struct cursor *in)
{
    if (cursor_u32(in) != SECTION_VERSION || !cursor_u32(in))
        return;
    cursor_u32(in); /* Its level. */

    uint32_t size = cursor_u32(in);

    if (size <= CACHELINE_SIZE_MAX && !(size & (size - 1)))
        recording->topology.cacheline_size = size;
}
