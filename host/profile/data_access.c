#include "host/profile/data_access.h"

#include "host/base/memory.h"

struct data_access data_access_of(struct data_maps *maps, const struct recording *recording,
                                  const struct thread *thread, const struct record *sample)
{
    bool in_kernel = (sample->misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_KERNEL;
    uint64_t line_size = topology_cacheline_size(&recording->topology);
    struct data_access access = {
        .address = sample->sample.address,
        .fields = record_memory_fields(recording, sample),
        .location = data_maps_locate(maps, thread, sample->sample.address, in_kernel),
    };
    const struct data_region *region = access.location.region;

    access.line.start = access.location.offset & -line_size;
    access.line.in_kernel = in_kernel;
    if (region && region->inode) {
        access.line.device = region->device;
        access.line.inode = region->inode;
    } else if (region && !region->is_shared && !region->is_kernel) {
        access.line.pid = thread->pid;
    }
    return access;
}

uint64_t cacheline_id_hash(const struct cacheline_id *id)
{
    return hash_mix(hash_mix(id->inode, id->start), (uint32_t)id->pid);
}

int cacheline_id_compare(const struct cacheline_id *a, const struct cacheline_id *b)
{
    const uint64_t pairs[][2] = {
        {a->in_kernel, b->in_kernel},         {a->device, b->device}, {a->inode, b->inode},
        {(uint32_t)a->pid, (uint32_t)b->pid}, {a->start, b->start},
    };

    for (size_t i = 0; i < COUNT_OF(pairs); i++)
        if (pairs[i][0] != pairs[i][1])
            return pairs[i][0] < pairs[i][1] ? -1 : 1;
    return 0;
}

static bool same_access(const void *value, const void *wanted)
{
    const struct data_access *a = value, *b = wanted;

    return a->address == b->address && a->fields.weight == b->fields.weight &&
           a->fields.data_source == b->fields.data_source &&
           a->fields.physical_address == b->fields.physical_address &&
           a->fields.instruction_latency == b->fields.instruction_latency &&
           a->location.region == b->location.region &&
           a->location.symbol.name == b->location.symbol.name &&
           cacheline_id_compare(&a->line, &b->line) == 0;
}

const struct data_access *data_access_intern(struct data_access_store *store,
                                             const struct data_access *access)
{
    const struct memory_fields *fields = &access->fields;
    uint64_t key = hash_mix(cacheline_id_hash(&access->line), access->address);

    key = hash_mix(hash_mix(key, fields->weight), fields->data_source);
    key = hash_mix(hash_mix(key, fields->physical_address), fields->instruction_latency);

    struct data_access *interned = table_find(&store->accesses, key, same_access, access);

    if (!interned) {
        interned = arena_copy(&store->arena, access, sizeof *access);
        table_add(&store->accesses, key, interned);
    }
    return interned;
}

void data_access_store_deinit(struct data_access_store *store)
{
    table_deinit(&store->accesses);
    arena_deinit(&store->arena);
}
