#include "host/analysis/kmem_blocks.h"

#include "host/base/memory.h"

enum { CPUS_FOLLOWED = 4096 };

static void free_values(struct table *table)
{
    table_each(slot, table)
        free(slot->value);
    table_deinit(table);
}

void kmem_blocks_deinit(struct kmem_blocks *blocks)
{
    for (size_t i = 0; i < KMEM_ALLOCATORS; i++)
        free_values(&blocks->by_address[i]);
    free_values(&blocks->untraced);
    vec_deinit(&blocks->cpus);
}

static void note_whole(struct kmem_gaps *gaps, uint64_t from, uint64_t to)
{
    if (from && to > from && to - from > gaps->whole_to - gaps->whole_from) {
        gaps->whole_from = from;
        gaps->whole_to = to;
    }
}

/* A free that was lost doesn't show that its call site's frees go untraced. */
static void forget_untraced_since(struct kmem_blocks *blocks, uint64_t time)
{
    VEC(uint64_t) sites = {0};

    table_each(slot, &blocks->untraced)
        if (*(const uint64_t *)slot->value >= time)
            vec_push(&sites, slot->key);
    vec_each(site, &sites)
        free(table_remove(&blocks->untraced, *site, NULL));
    vec_deinit(&sites);
}

static void open_gap(struct kmem_blocks *blocks, uint64_t began, uint64_t ended)
{
    note_whole(&blocks->gaps, blocks->whole_since, began);
    forget_untraced_since(blocks, began);
    blocks->first_confirmed = blocks->serial;
    blocks->whole_since = 0;
    blocks->gap_is_due = false;
    blocks->gap_end = ended;
    if (ended >= blocks->from) {
        blocks->gaps.count++;
        blocks->gaps.last_time = ended;
    }
}

bool kmem_blocks_advance(struct kmem_blocks *blocks, uint64_t time, int32_t cpu)
{
    if (cpu >= 0 && cpu < CPUS_FOLLOWED) {
        if ((size_t)cpu >= blocks->cpus.count)
            vec_resize(&blocks->cpus, (size_t)cpu + 1);
        blocks->cpus.items[cpu] = (struct cpu_times){time, blocks->cpus.items[cpu].last};
    }
    blocks->last_seen = time;
    if (time > blocks->to)
        return false;
    if (blocks->gap_is_due)
        open_gap(blocks, blocks->last_taken, blocks->gap_end);
    if (!blocks->whole_since && time >= blocks->from && time > blocks->gap_end)
        blocks->whole_since = time;
    blocks->last_taken = time;
    return true;
}

/* What was known before a loss began stays true, unless later samples have added to it. */
void kmem_blocks_lose(struct kmem_blocks *blocks, uint64_t time, int32_t cpu)
{
    uint64_t began = blocks->last_seen;

    if (cpu != NO_CPU)
        began = (size_t)cpu < blocks->cpus.count ? blocks->cpus.items[cpu].before_last : 0;
    if (began < blocks->last_taken) {
        open_gap(blocks, began, time);
    } else if (blocks->last_taken) {
        blocks->gap_is_due = true;
        blocks->gap_end = time;
    }
}

void kmem_blocks_add(struct kmem_blocks *blocks, struct kmem_block block)
{
    struct table *table = &blocks->by_address[block.allocation.allocator];
    struct kmem_block *held = table_get(table, block.allocation.address);

    if (!held) {
        held = memory_alloc(1, sizeof *held);
        table_add(table, block.allocation.address, held);
    } else if (held->serial >= blocks->first_confirmed && held->allocation.call_site &&
               !table_get(&blocks->untraced, held->allocation.call_site)) {
        uint64_t *when = memory_alloc(1, sizeof *when);

        *when = block.time;
        table_add(&blocks->untraced, held->allocation.call_site, when);
    }
    block.serial = blocks->serial++;
    *held = block;
}

void kmem_blocks_remove(struct kmem_blocks *blocks, const struct kmem_record *record)
{
    free(table_remove(&blocks->by_address[record->allocator], record->address, NULL));
}

/* Nothing says whose ring it was, so the loss may have begun after any CPU's last sample. */
static uint64_t earliest_last_sample(const struct kmem_blocks *blocks)
{
    uint64_t earliest = blocks->last_seen;

    vec_each(cpu, &blocks->cpus)
        if (cpu->last && cpu->last < earliest)
            earliest = cpu->last;
    return earliest;
}

struct kmem_verdict kmem_blocks_judge(const struct kmem_blocks *blocks, bool ended_full)
{
    struct kmem_verdict verdict = {blocks->gaps, blocks->first_confirmed};
    uint64_t whole_until = blocks->last_taken;

    if (ended_full && earliest_last_sample(blocks) < whole_until) {
        whole_until = earliest_last_sample(blocks);
        verdict.first_confirmed = blocks->serial;
        verdict.gaps.count++;
        verdict.gaps.last_time = blocks->last_seen;
    }
    note_whole(&verdict.gaps, blocks->whole_since, whole_until);
    verdict.gaps.untraced_sites = blocks->untraced.count;
    return verdict;
}

bool kmem_block_is_confirmed(const struct kmem_blocks *blocks, const struct kmem_verdict *verdict,
                             const struct kmem_block *block)
{
    return !verdict->gaps.is_sampled && block->serial >= verdict->first_confirmed &&
           !table_get(&blocks->untraced, block->allocation.call_site);
}
