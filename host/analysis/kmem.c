#include "host/analysis/kmem.h"

#include "host/analysis/kmem_blocks.h"
#include "host/analysis/kmem_callers.h"
#include "host/base/memory.h"

static const char *const event_names[KMEM_ALLOCATORS][KMEM_EVENTS] = {
    {"slab-live", "slab-unconfirmed", "slab-allocated"},
    {"pages-live", "pages-unconfirmed", "pages-allocated"},
};

enum { AT_CALL_SITE, AT_ADDRESS, AT_REQUESTED, AT_ORDER = AT_REQUESTED, AT_FLAGS, AT_TYPE, FIELDS };

static const struct event_field slab_fields[] = {
    {"call_site", true}, {"ptr", true}, {"bytes_req", false}};
static const struct event_field page_fields[] = {{"call_site", true},
                                                 {"page", true},
                                                 {"order", false},
                                                 {"gfp_flags", true},
                                                 {"migratetype", false}};

struct kmem {
    const struct recording *recording;
    const struct analysis_services *services;
    struct kmem_reader *reader;
    /* The first two are NULL without the allocator's frees, and all without its allocations. */
    const struct event *events[KMEM_ALLOCATORS][KMEM_EVENTS];
    struct kmem_blocks blocks;
    struct kmem_gaps gaps;
    struct buffer chain;
    /* By LOST records, and by what a recorder sums up at the end. */
    uint64_t lost_in_rings, lost_on_the_way, lost_in_all;
};

static void derive_events(struct kmem *kmem, struct recording *recording,
                          enum kmem_allocator allocator)
{
    const struct event *source = kmem_find_event(recording, allocator, false);
    bool has_frees = kmem_find_event(recording, allocator, true);

    for (enum kmem_event i = has_frees ? 0 : KMEM_ALLOCATED; source && i < KMEM_EVENTS; i++) {
        const struct event_traits traits = {.unit = UNIT_BYTES,
                                            .measured = true,
                                            .repeats = true,
                                            .is_snapshot = i != KMEM_ALLOCATED};
        struct event *event =
            recording_derive_event(recording, source, event_names[allocator][i], traits);

        event->fields = allocator == KMEM_SLAB ? slab_fields : page_fields;
        event->field_count = allocator == KMEM_SLAB ? COUNT_OF(slab_fields) : COUNT_OF(page_fields);
        kmem->events[allocator][i] = event;
    }
}

static void *kmem_create(struct recording *recording, const struct analysis_services *services)
{
    if (!kmem_find_event(recording, KMEM_SLAB, false) &&
        !kmem_find_event(recording, KMEM_PAGES, false))
        return NULL;

    struct kmem *kmem = memory_alloc(1, sizeof *kmem);

    kmem->recording = recording;
    kmem->services = services;
    kmem->reader = kmem_reader_create(recording);
    kmem->blocks.to = UINT64_MAX;
    derive_events(kmem, recording, KMEM_SLAB);
    derive_events(kmem, recording, KMEM_PAGES);
    services->provenance->kmem = &kmem->gaps;
    return kmem;
}

static void kmem_destroy(void *state)
{
    struct kmem *kmem = state;

    kmem_reader_destroy(kmem->reader);
    kmem_blocks_deinit(&kmem->blocks);
    vec_deinit(&kmem->chain);
    free(kmem);
}

static void emit(const struct kmem *kmem, enum kmem_event which, const struct kmem_block *block,
                 const struct record *record, uint64_t bytes)
{
    const struct kmem_record *allocation = &block->allocation;
    const uint64_t fields[FIELDS] = {
        allocation->call_site, allocation->address,
        allocation->allocator == KMEM_SLAB ? allocation->bytes_requested : allocation->order,
        allocation->gfp_flags, allocation->migrate_type};

    kmem->services->emit(
        kmem->services->context,
        &(struct resolved_sample){.record = record,
                                  .event = kmem->events[allocation->allocator][which],
                                  .task = block->task,
                                  .stack = block->stack,
                                  .fields = fields,
                                  .time = block->time,
                                  .period = bytes,
                                  .cpu = block->cpu});
}

bool kmem_sample_read(const struct resolved_sample *sample, enum kmem_event *event,
                      struct kmem_record *allocation)
{
    bool of_slab = sample->event->fields == slab_fields;
    const uint64_t *fields = sample->fields;

    if (!of_slab && sample->event->fields != page_fields)
        return false;
    *allocation = (struct kmem_record){.allocator = of_slab ? KMEM_SLAB : KMEM_PAGES,
                                       .address = fields[AT_ADDRESS],
                                       .call_site = fields[AT_CALL_SITE],
                                       .bytes = sample->period};
    if (of_slab) {
        allocation->bytes_requested = fields[AT_REQUESTED];
    } else {
        allocation->order = (uint32_t)fields[AT_ORDER];
        allocation->gfp_flags = (uint32_t)fields[AT_FLAGS];
        allocation->migrate_type = (uint32_t)fields[AT_TYPE];
    }
    *event = 0;
    while (*event < KMEM_ALLOCATED &&
           strcmp(sample->event->name, event_names[allocation->allocator][*event]) != 0)
        ++*event;
    return true;
}

static void take_allocation(struct kmem *kmem, const struct resolved_sample *sample,
                            struct kmem_record allocation, bool is_in_time)
{
    const struct analysis_services *services = kmem->services;
    const struct event *const *events = kmem->events[allocation.allocator];
    struct record record = *sample->record;
    struct resolved_sample call = {.record = &record, .event = events[KMEM_ALLOCATED]};

    if (allocation.allocator == KMEM_PAGES)
        allocation.call_site = kmem_page_call_site(kmem->recording, &record, services->kernel_frame,
                                                   services->context);
    kmem_start_at_call_site(kmem->recording, &record, allocation.call_site, &kmem->chain);
    services->resolve(services->context, &call);

    const struct kmem_block block = {allocation,   call.task,        call.stack,
                                     sample->time, record.sample.ip, .cpu = sample->cpu};

    emit(kmem, KMEM_ALLOCATED, &block, &record, allocation.bytes * sample->period);
    if (is_in_time && events[KMEM_LIVE] && block.stack)
        kmem_blocks_add(&kmem->blocks, block);
}

static void kmem_take_sample(void *state, const struct resolved_sample *sample,
                             const struct thread *thread)
{
    struct kmem *kmem = state;
    struct kmem_blocks *blocks = &kmem->blocks;
    const struct filter *filter = kmem->services->provenance->filter;
    struct kmem_record record;

    (void)thread;
    if (sample->event != sample->record->event)
        return;
    if (!kmem_read(kmem->reader, sample->record, &record)) {
        if (kmem_kind_of(sample->event))
            kmem_blocks_lose(blocks, sample->time, NO_CPU);
        return;
    }
    if (filter)
        filter_time_span(filter, &blocks->from, &blocks->to);
    blocks->gaps.is_sampled |= sample->period > 1;

    bool is_in_time = kmem_blocks_advance(blocks, sample->time, sample->cpu);

    if (record.is_free && is_in_time)
        kmem_blocks_remove(blocks, &record);
    else if (!record.is_free && !record.has_failed &&
             kmem->events[record.allocator][KMEM_ALLOCATED])
        take_allocation(kmem, sample, record, is_in_time);
}

/* The desk gives no CPU to the LOST records that it makes for the agent and the link. */
static void kmem_take_record(void *state, const struct record *record)
{
    struct kmem *kmem = state;

    if (record->type == PERF_RECORD_LOST_SAMPLES)
        kmem->lost_in_all += record->lost;
    if (record->type != PERF_RECORD_LOST)
        return;
    *(record->cpu == NO_CPU ? &kmem->lost_on_the_way : &kmem->lost_in_rings) += record->lost;
    kmem_blocks_lose(&kmem->blocks, record->time, record->cpu);
}

/* What the agent or the link lost at the very end only makes the recording end sooner. */
static bool has_ring_that_ended_full(const struct kmem *kmem)
{
    const struct losses *losses = &kmem->recording->losses;
    uint64_t told = kmem->lost_in_rings + kmem->lost_on_the_way;

    return kmem->lost_in_all > told || (losses->kernel > kmem->lost_in_rings &&
                                        losses->kernel + losses->agent + losses->link > told);
}

static int compare_blocks(const void *left, const void *right)
{
    const struct kmem_block *a = *(struct kmem_block *const *)left;
    const struct kmem_block *b = *(struct kmem_block *const *)right;

    return (a->serial > b->serial) - (a->serial < b->serial);
}

/* A block's sample has the time of its allocation, so that a timeline shows how old it is. */
static void emit_block(const struct kmem *kmem, enum kmem_event which,
                       const struct kmem_block *block)
{
    const struct record record = {.type = PERF_RECORD_SAMPLE,
                                  .misc = PERF_RECORD_MISC_KERNEL,
                                  .event = kmem->events[block->allocation.allocator][which],
                                  .time = block->time,
                                  .pid = block->task->pid,
                                  .tid = block->task->tid,
                                  .cpu = block->cpu,
                                  .sample = {.ip = block->ip, .period = block->allocation.bytes}};

    emit(kmem, which, block, &record, block->allocation.bytes);
}

static void kmem_flush(void *state)
{
    struct kmem *kmem = state;
    struct kmem_verdict verdict = kmem_blocks_judge(&kmem->blocks, has_ring_that_ended_full(kmem));
    VEC(const struct kmem_block *) held = {0};

    kmem->gaps = verdict.gaps;
    for (size_t i = 0; i < KMEM_ALLOCATORS; i++)
        table_each(slot, &kmem->blocks.by_address[i])
            vec_push(&held, slot->value);
    vec_sort(&held, compare_blocks);
    vec_each(block, &held) {
        bool is_live = kmem_block_is_confirmed(&kmem->blocks, &verdict, *block);

        emit_block(kmem, is_live ? KMEM_LIVE : KMEM_UNCONFIRMED, *block);
    }
    vec_deinit(&held);
}

static void kmem_move(void *state, struct stack_store *store)
{
    struct kmem *kmem = state;

    for (size_t i = 0; i < KMEM_ALLOCATORS; i++) {
        table_each(slot, &kmem->blocks.by_address[i]) {
            struct kmem_block *block = slot->value;

            stack_store_move(store, &block->task, &block->stack);
        }
    }
}

const struct analysis_type kmem_analysis = {
    .create = kmem_create,
    .destroy = kmem_destroy,
    .take_sample = kmem_take_sample,
    .take_record = kmem_take_record,
    .flush = kmem_flush,
    .move = kmem_move,
};
