#include "host/rotation/carried_blocks.h"

#include "host/base/memory.h"
#include "host/perfdata/heap_events.h"

/* A block, a process's RSS, or a reason why it isn't covered. */
struct carried_size {
    struct carried_sample sample;
    uint64_t bytes;
    uint64_t gaps; /* As of the last news of it. Its release may have been in a later one. */
    int32_t pid;
    uint16_t serial;
};

static void destroy_size(struct carried_size *size)
{
    if (size)
        carried_sample_deinit(&size->sample);
    free(size);
}

static void keep_size(struct carried_blocks *carried, struct table *table, uint64_t key,
                      const struct record *record, const struct lean_stack *lean)
{
    struct carried_size *size = memory_alloc(1, sizeof *size);

    carried_sample_set(&size->sample, record, lean);
    size->bytes = record->sample.period;
    size->gaps = carried->gaps;
    size->pid = record->pid;
    size->serial = (uint16_t)heap_fields_of(record).serial;
    destroy_size(table_put(table, key, size));
}

static void take_weight(struct carried_blocks *carried, const struct record *record,
                        struct heap_fields fields)
{
    struct carried_size *block = table_get(&carried->blocks, fields.slot);

    if (block && record->sample.period && block->pid == record->pid &&
        block->serial == fields.block_serial) {
        block->bytes = record->sample.period;
        block->gaps = carried->gaps;
    } else {
        destroy_size(table_remove(&carried->blocks, fields.slot, NULL));
    }
}

static uint64_t uncovered_key(int32_t pid, unsigned reason)
{
    return (uint64_t)(uint32_t)pid * UNCOVERED_REASONS + reason;
}

static void forget_process(struct carried_blocks *carried, int32_t pid)
{
    for (unsigned slot = 0; carried->blocks.count && slot < HEAP_SLOTS; slot++) {
        const struct carried_size *block = table_get(&carried->blocks, slot);

        if (block && block->pid == pid)
            destroy_size(table_remove(&carried->blocks, slot, NULL));
    }
    destroy_size(table_remove(&carried->residents, (uint32_t)pid, NULL));
    for (unsigned reason = 0; reason < UNCOVERED_REASONS; reason++)
        destroy_size(table_remove(&carried->uncovered, uncovered_key(pid, reason), NULL));
}

void carried_blocks_take(struct carried_blocks *carried, const struct record *record,
                         const struct lean_stack *lean)
{
    if (record->type != PERF_RECORD_SAMPLE || !record->event ||
        !heap_event_is_recorded(record->event) || record->pid == -1)
        return;

    struct heap_fields fields = heap_fields_of(record);

    carried->gaps += fields.serial != carried->next_serial;
    carried->next_serial = fields.serial + 1;
    carried->now = record->time;
    carried_sample_set(&carried->last, record, lean);
    if (heap_event_has_blocks(record->event) && fields.kind & HEAP_BRIEF)
        destroy_size(table_remove(&carried->blocks, fields.slot, NULL));
    else if (heap_event_has_blocks(record->event))
        keep_size(carried, &carried->blocks, fields.slot, record, lean);
    else if (fields.kind == HEAP_WEIGHT)
        take_weight(carried, record, fields);
    else if (fields.kind == HEAP_RESIDENT)
        keep_size(carried, &carried->residents, (uint32_t)record->pid, record, lean);
    else if (fields.kind == HEAP_PROCESS_BEGAN || fields.kind == HEAP_PROCESS_ENDED)
        forget_process(carried, record->pid);
    /* The agent sees no end of a process that it has no room for, and tells of it at each sample.
     */
    else if (fields.kind == HEAP_UNCOVERED && fields.slot < UNCOVERED_REASONS &&
             fields.slot != UNCOVERED_TOO_MANY)
        keep_size(carried, &carried->uncovered, uncovered_key(record->pid, fields.slot), record,
                  lean);
}

void carried_blocks_forget_code(struct carried_blocks *carried, const struct recording *recording,
                                int32_t pid, const range_set *replaced)
{
    table_each(slot, &carried->blocks) {
        struct carried_size *block = slot->value;

        if (block->pid == pid)
            carried_sample_forget_code(&block->sample, recording, replaced);
    }
}

static void write_sizes(const struct carried_blocks *carried, const struct table *table,
                        const struct recording *recording, struct journal *journal)
{
    table_each(slot, table) {
        const struct carried_size *size = slot->value;

        if (size->gaps == carried->gaps || table == &carried->uncovered)
            carried_sample_write(&size->sample, recording, carried->now, size->bytes, journal);
    }
}

void carried_blocks_write(const struct carried_blocks *carried, const struct recording *recording,
                          struct journal *journal)
{
    if (!carried->last.bytes.count)
        return;
    carried_sample_write(&carried->last, recording, carried->now, 0, journal);
    write_sizes(carried, &carried->blocks, recording, journal);
    write_sizes(carried, &carried->uncovered, recording, journal);
    write_sizes(carried, &carried->residents, recording, journal);
}

static void destroy_sizes(struct table *table)
{
    table_each(slot, table)
        destroy_size(slot->value);
    table_deinit(table);
}

void carried_blocks_deinit(struct carried_blocks *carried)
{
    destroy_sizes(&carried->blocks);
    destroy_sizes(&carried->residents);
    destroy_sizes(&carried->uncovered);
    carried_sample_deinit(&carried->last);
}
