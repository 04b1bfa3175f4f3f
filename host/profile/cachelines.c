#include "host/profile/cachelines.h"

#include "host/base/memory.h"
#include "host/perfdata/data_source.h"
#include "host/profile/call_tree.h"

enum { LEAST_SHARE = 1000 };

uint64_t access_counts_sum(const struct access_counts *counts, access_set set)
{
    uint64_t sum = 0;

    for (; set; set &= set - 1)
        sum += counts->of[__builtin_ctzll(set)];
    return sum;
}

static void add_counts(struct access_counts *sum, const struct access_counts *more)
{
    for (size_t i = 0; i < ACCESS_COUNTS; i++)
        sum->of[i] += more->of[i];
}

static void count_hit(uint32_t *count, struct data_source source, bool is_remote)
{
    bool by_peer = source.snoop & MEM_SNOOP_PEER;
    bool in_l2 = source.level & MEM_LEVEL_L2, in_l3 = source.level & MEM_LEVEL_L3;

    count[LOADS_UNCACHED] = !!(source.level & MEM_LEVEL_UNCACHED);
    count[LOADS_IO] = !!(source.level & MEM_LEVEL_IO);
    count[LOADS_FILL_BUFFER] = !!(source.level & MEM_LEVEL_FILL_BUFFER);
    count[LOADS_L1] = !!(source.level & MEM_LEVEL_L1);
    count[LOADS_L2] = in_l2;
    count[source.snoop & MEM_SNOOP_HIT_MODIFIED ? LOADS_LOCAL_HITM : LOADS_LAST_LEVEL] = in_l3;
    count[LOADS_LOCAL_PEER] = by_peer ? in_l2 + in_l3 : 0;
    count[LOADS_LOCAL_RAM] = !!(source.level & MEM_LEVEL_LOCAL_RAM);
    count[LOADS_REMOTE_RAM] = source.level & MEM_LEVEL_REMOTE_RAM || is_remote;
    count[source.snoop & MEM_SNOOP_HIT ? LOADS_SHARED : LOADS_EXCLUSIVE] =
        count[LOADS_LOCAL_RAM] + count[LOADS_REMOTE_RAM];
}

static void count_load(uint32_t *count, struct data_source source)
{
    /* With a number of hops, "remote" may be no further than the next core. */
    bool is_remote = source.is_remote && !source.hops;

    count[LOADS_MISSED] = !!(source.level & MEM_LEVEL_MISS);
    if (source.level & MEM_LEVEL_HIT)
        count_hit(count, source, is_remote);
    if (!is_remote && !(source.level & MEM_LEVEL_REMOTE_CACHE))
        return;
    if (source.snoop & MEM_SNOOP_HIT)
        count[LOADS_REMOTE_HIT] = 1;
    else if (source.snoop & MEM_SNOOP_HIT_MODIFIED)
        count[LOADS_REMOTE_HITM] = 1;
    else if (source.snoop & MEM_SNOOP_PEER)
        count[LOADS_REMOTE_HIT] = count[LOADS_REMOTE_PEER] = 1;
}

static void count_store(uint32_t *count, struct data_source source)
{
    bool hit = source.level & MEM_LEVEL_HIT, at_l1 = source.level & MEM_LEVEL_L1;

    count[STORES_UNCACHED] = hit && source.level & MEM_LEVEL_UNCACHED;
    count[STORES_L1_HIT] = hit && at_l1;
    count[STORES_L1_MISS] = source.level & MEM_LEVEL_MISS && at_l1;
    count[STORES_UNKNOWN_LEVEL] = !!(source.level & MEM_LEVEL_UNKNOWN);
}

static struct access_counts classify(const struct data_access *access, const struct frame *code)
{
    struct data_source source = data_source_decode(access->fields.data_source);
    struct access_counts counts = {.of[ACCESS_RECORDS] = 1};
    uint32_t *count = counts.of;
    bool is_load = source.operation & MEM_OP_LOAD;

    count[ACCESS_LOCKED] = !!(source.lock & MEM_LOCK_LOCKED);
    count[ACCESS_BLOCKED_BY_DATA] = !!(source.blocked & MEM_BLOCKED_DATA);
    count[ACCESS_BLOCKED_BY_ADDRESS] = !!(source.blocked & MEM_BLOCKED_ADDRESS);
    if (!is_load && !(source.operation & MEM_OP_STORE)) {
        count[ACCESS_UNPARSED] = 1;
        return counts;
    }
    count[is_load ? LOADS : STORES] = 1;
    if (!access->address) {
        count[is_load ? LOADS_WITHOUT_ADDRESS : STORES_WITHOUT_ADDRESS] = 1;
        return counts;
    }
    (is_load ? count_load : count_store)(count, source);

    const struct data_region *region = access->location.region;

    count[ACCESS_UNMAPPED] =
        !code->object || !region || region->is_kernel != access->line.in_kernel;
    return counts;
}

/* Makes room in a sorted array, and gives the new item. */
#define insert_at(vec, index)                                      \
    (vec_resize(vec, (vec)->count + 1),                            \
     memmove((vec)->items + (index) + 1, (vec)->items + (index),   \
             ((vec)->count - 1 - (index)) * sizeof *(vec)->items), \
     (vec)->items + (index))

static void add_to_tally(struct access_tally *tally, const struct access_counts *counts,
                         uint64_t physical_address, int node)
{
    size_t at = 0;

    add_counts(&tally->counts, counts);
    if (node == NO_NODE)
        return;
    tally->physical_changes += physical_address != tally->physical_address;
    tally->physical_address = physical_address;
    while (at < tally->memory_nodes.count && tally->memory_nodes.items[at] < node)
        at++;
    if (at == tally->memory_nodes.count || tally->memory_nodes.items[at] != node)
        *insert_at(&tally->memory_nodes, at) = node;
}

static void add_latency(struct cacheline_use *use, const struct access_counts *counts,
                        uint64_t latency)
{
    /* A load counts as the first of these that it is. */
    static const enum access_count kinds[] = {LOADS_REMOTE_HITM, LOADS_LOCAL_HITM,
                                              LOADS_REMOTE_PEER, LOADS_LOCAL_PEER, LOADS};
    const enum access_count *kind = kinds;
    size_t at = 0;

    if (!counts->of[LOADS])
        return;
    while (!counts->of[*kind])
        kind++;
    while (at < use->latencies.count && use->latencies.items[at].kind != *kind)
        at++;
    if (at == use->latencies.count)
        vec_push(&use->latencies, (struct load_latency){.kind = *kind});
    use->latencies.items[at].sum += latency;
    use->latencies.items[at].loads++;
}

static struct cpu_use *cpu_of(struct cacheline_use *use, int32_t cpu)
{
    size_t at = 0;

    while (at < use->cpus.count && use->cpus.items[at].cpu < cpu)
        at++;
    if (at == use->cpus.count || use->cpus.items[at].cpu != cpu)
        *insert_at(&use->cpus, at) = (struct cpu_use){.cpu = cpu};
    return &use->cpus.items[at];
}

static bool is_line(const void *value, const void *id)
{
    return cacheline_id_compare(&((const struct cacheline *)value)->id, id) == 0;
}

static struct cacheline *find_line(struct cachelines *lines, const struct data_access *access,
                                   uint64_t size)
{
    struct cacheline_id id = access->line;

    id.start &= -size;

    struct cacheline *line = table_find(&lines->lines, cacheline_id_hash(&id), is_line, &id);

    if (!line) {
        line = arena_new(&lines->arena, struct cacheline);
        line->id = id;
        line->address = access->address & -size;
        table_add(&lines->lines, cacheline_id_hash(&id), line);
    }
    return line;
}

/* What tells uses apart. The words that aren't coalesced by are 0. */
struct use_key {
    unsigned coalesce;
    uint64_t words[6];
};

static struct use_key key_of(const struct cacheline_use *use, unsigned coalesce)
{
    return (struct use_key){coalesce,
                            {(uintptr_t)use->line, use->offset,
                             coalesce & COALESCE_PID ? (uint32_t)use->task->pid : 0,
                             coalesce & COALESCE_TID ? (uint32_t)use->task->tid : 0,
                             coalesce & COALESCE_IADDR ? use->ip : 0,
                             coalesce & COALESCE_DSO ? (uintptr_t)use->frame->object : 0}};
}

static bool is_use(const void *value, const void *wanted)
{
    const struct use_key *key = wanted;
    struct use_key own = key_of(value, key->coalesce);

    return memcmp(own.words, key->words, sizeof own.words) == 0;
}

static struct cacheline_use *find_use(struct cachelines *lines, struct cacheline *line,
                                      const struct cacheline_use *example)
{
    struct use_key key = key_of(example, lines->options.coalesce);
    uint64_t hash = hash_bytes(key.words, sizeof key.words);
    struct cacheline_use *use = table_find(&lines->uses, hash, is_use, &key);

    if (!use) {
        use = arena_copy(&lines->arena, example, sizeof *example);
        table_add(&lines->uses, hash, use);
        vec_push(&line->uses, use);
    }
    return use;
}

void cachelines_add(struct cachelines *lines, const struct resolved_sample *sample,
                    const struct data_access *access)
{
    const struct topology *topology = &lines->recording->topology;
    uint64_t size = (uint64_t)topology_cacheline_size(topology) << lines->options.pairs;
    uint64_t physical = access->fields.physical_address;
    int node = physical ? topology_node_of_memory(topology, physical) : NO_NODE;
    struct access_counts counts = classify(access, sample->stack->leaf);
    uint64_t contended = access_counts_sum(&counts, lines->options.contention);
    struct cacheline *line = find_line(lines, access, size);
    struct cacheline_use *use = find_use(lines, line,
                                         &(struct cacheline_use){.line = line,
                                                                 .offset = access->address % size,
                                                                 .task = sample->task,
                                                                 .frame = sample->stack->leaf,
                                                                 .ip = sample->record->sample.ip});

    add_counts(&lines->all, &counts);
    add_to_tally(&line->tally, &counts, physical, node);
    add_to_tally(&use->tally, &counts, physical, node);
    add_latency(use, &counts, access->fields.weight);
    line->contended += contended;
    if (sample->cpu != NO_CPU) {
        struct cpu_use *cpu = cpu_of(use, sample->cpu);

        cpu->contended += (uint32_t)contended;
        cpu->stores += counts.of[STORES];
    }
    if (!event_has_callers(sample->event))
        return;
    if (!use->stacks.count || vec_last(&use->stacks)->stack != sample->stack)
        vec_push(&use->stacks, (struct stack_use){.stack = sample->stack});
    weight_add(&vec_last(&use->stacks)->weight, (struct weight){1, sample->period});
}

static int compare_lines(const void *left, const void *right)
{
    const struct cacheline *a = *(struct cacheline *const *)left;
    const struct cacheline *b = *(struct cacheline *const *)right;

    if (a->contended != b->contended)
        return a->contended > b->contended ? -1 : 1;
    return cacheline_id_compare(&a->id, &b->id);
}

static int compare_uses(const void *left, const void *right, void *context)
{
    const struct cacheline_use *a = *(struct cacheline_use *const *)left;
    const struct cacheline_use *b = *(struct cacheline_use *const *)right;
    const access_set *contention = context;
    /* The counts are the other way round, so that the largest come first. */
    const uint64_t pairs[][2] = {
        {a->offset, b->offset},
        {access_counts_sum(&b->tally.counts, *contention),
         access_counts_sum(&a->tally.counts, *contention)},
        {access_counts_sum(&b->tally.counts, LOADS_HITM),
         access_counts_sum(&a->tally.counts, LOADS_HITM)},
        {a->ip, b->ip},
        {(uint32_t)a->task->tid, (uint32_t)b->task->tid},
    };

    for (size_t i = 0; i < COUNT_OF(pairs); i++)
        if (pairs[i][0] != pairs[i][1])
            return pairs[i][0] < pairs[i][1] ? -1 : 1;
    return 0;
}

static void show_line(struct cachelines *lines, struct cacheline *line)
{
    access_set contention = lines->options.contention;
    size_t kept = 0;

    vec_each(use, &line->uses)
        if (access_counts_sum(&(*use)->tally.counts, contention | ACCESSES(STORES)))
            line->uses.items[kept++] = *use;
    line->uses.count = kept;
    qsort_r(line->uses.items, kept, sizeof(void *), compare_uses, &contention);
    vec_push(&lines->shown, line);
}

void cachelines_finish(struct cachelines *lines)
{
    uint64_t contended = access_counts_sum(&lines->all, lines->options.contention);

    table_each(slot, &lines->lines) {
        struct cacheline *line = slot->value;

        if (access_counts_sum(&line->tally.counts, LOADS_HITM | LOADS_PEER)) {
            lines->shared_count++;
            add_counts(&lines->of_shared, &line->tally.counts);
        }
        if (lines->options.shows_all || (contended && line->contended * LEAST_SHARE >= contended))
            show_line(lines, line);
    }
    vec_sort(&lines->shown, compare_lines);
}

void cachelines_deinit(struct cachelines *lines)
{
    table_each(slot, &lines->uses) {
        struct cacheline_use *use = slot->value;

        vec_deinit(&use->tally.memory_nodes);
        vec_deinit(&use->latencies);
        vec_deinit(&use->cpus);
        vec_deinit(&use->stacks);
    }
    table_each(slot, &lines->lines) {
        struct cacheline *line = slot->value;

        vec_deinit(&line->tally.memory_nodes);
        vec_deinit(&line->uses);
    }
    vec_deinit(&lines->shown);
    table_deinit(&lines->uses);
    table_deinit(&lines->lines);
    arena_deinit(&lines->arena);
}
