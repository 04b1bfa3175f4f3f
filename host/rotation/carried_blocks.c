#include "host/rotation/carried_blocks.h"

#include "host/base/memory.h"
#include "host/perfdata/heap_events.h"

/* A block, or a process's RSS. */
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

static void forget_process(struct carried_blocks *carried, int32_t pid)
{
    for (unsigned slot = 0; carried->blocks.count && slot < HEAP_SLOTS; slot++) {
        const struct carried_size *block = table_get(&carried->blocks, slot);

        if (block && block->pid == pid)
            destroy_size(table_remove(&carried->blocks, slot, NULL));
    }
    destroy_size(table_remove(&carried->residents, (uint32_t)pid, NULL));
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
}

static void write_sizes(const struct carried_blocks *carried, const struct table *table,
                        const struct recording *recording, struct journal *journal)
{
    table_each(slot, table) {
        const struct carried_size *size = slot->value;

        if (size->gaps == carried->gaps)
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
    carried_sample_deinit(&carried->last);
}
