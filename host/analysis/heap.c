#include "host/analysis/heap.h"

#include "host/analysis/heap_coverage.h"
#include "host/analysis/heap_history.h"
#include "host/base/memory.h"
#include "host/perfdata/heap_events.h"
#include "host/perfdata/record_edit.h"

/* Processes that end this close to the recording's end are taken to have ended with it. */
static const uint64_t wind_down = 1000000000;
/* A damaged file may claim any size, and sums of sizes must not overflow. */
static const uint64_t block_size_max = UINT64_C(1) << 48;

struct heap {
    const struct analysis_services *services;
    const struct event *blocks_event, *live_event, *peak_event, *allocated_event;
    struct heap_blocks blocks;
    struct heap_history history;
    struct heap_coverage coverage;
    struct heap_summary summary;
    struct heap_moment now;
    /* By pid: processes that we ended ahead of the agent, which still confirms their blocks. */
    struct table ended_early;
    uint64_t next_serial;
    bool is_over; /* The time that was asked for has passed. */
};

static struct filter *filter_of(const struct heap *heap)
{
    return heap->services->provenance->filter;
}

static const struct event *find_blocks_event(const struct recording *recording)
{
    vec_each(event, &recording->events)
        if (heap_event_has_blocks(*event))
            return *event;
    return NULL;
}

static void *heap_create(struct recording *recording, const struct analysis_services *services)
{
    const struct event *source = find_blocks_event(recording);
    struct event_traits traits = {.unit = UNIT_BYTES, .measured = true, .by_caller = true};
    struct event_traits of_moment = traits;

    if (!source)
        return NULL;

    struct heap *heap = memory_alloc(1, sizeof *heap);

    of_moment.repeats = of_moment.is_snapshot = true;
    heap->services = services;
    heap->blocks_event = source;
    heap->live_event = recording_derive_event(recording, source, "heap-live", of_moment);
    heap->peak_event = recording_derive_event(recording, source, "heap-peak", of_moment);
    heap->allocated_event = recording_derive_event(recording, source, "heap-allocated", traits);
    heap->history.interval = source->attr.sample_period;
    services->provenance->heap = &heap->summary;
    return heap;
}

static void heap_destroy(void *state)
{
    struct heap *heap = state;

    heap_blocks_deinit(&heap->blocks);
    heap_history_deinit(&heap->history);
    heap_coverage_deinit(&heap->coverage);
    table_deinit(&heap->ended_early);
    vec_deinit(&heap->summary.not_covered);
    vec_deinit(&heap->summary.suspects);
    vec_deinit(&heap->summary.levelled);
    free(heap);
}

static bool has_begun(const struct heap *heap)
{
    return heap->history.grid.step;
}

static void take_snapshot(struct heap *heap, enum heap_snapshot_kind kind)
{
    heap_blocks_snapshot(&heap->blocks, kind, heap->now, heap->history.resident);
}

/* For a moment that the report shows, which mustn't lie above the peak. */
static void raise_peak(struct heap *heap)
{
    if (heap->blocks.bytes > heap->blocks.snapshots[SNAPSHOT_PEAK].bytes)
        take_snapshot(heap, SNAPSHOT_PEAK);
}

/* The highest of many noisy estimates is too high. So a moment is the peak only if it stands out
 * from the noise of thinning as well. */
static void follow_peak(struct heap *heap)
{
    if (has_begun(heap) &&
        heap_blocks_least_bytes(&heap->blocks) > heap->blocks.snapshots[SNAPSHOT_PEAK].least_bytes)
        raise_peak(heap);
}

/* Moves on to a record's time, as far as --time allows. */
static void advance(struct heap *heap, uint64_t time)
{
    uint64_t first = 0, last = UINT64_MAX;

    if (filter_of(heap))
        filter_time_span(filter_of(heap), &first, &last);
    if (!heap->now.order && time > first)
        first = time;
    time = time > heap->now.time ? time : heap->now.time;
    heap->is_over = time > last;
    if (!has_begun(heap) && time >= first && first <= last) {
        heap->now.time = first;
        heap_history_begin(&heap->history, first);
        take_snapshot(heap, SNAPSHOT_PEAK);
    }
    heap->now.time = heap->is_over ? last : time;
    heap->now.order++;
    heap_history_advance(&heap->history, heap->now.time);
}

static void end_block(struct heap *heap, struct heap_block *block)
{
    if (!block->task)
        return;
    heap_history_end_block(&heap->history, block, heap->now.time);
    heap_blocks_remove(&heap->blocks, block);
}

/* The heap is that of the processes and threads that were asked for, and so is its peak. */
static bool is_wanted(const struct heap *heap, const struct task *task)
{
    return task && (!filter_of(heap) || filter_shows_task(filter_of(heap), task));
}

static void add_block(struct heap *heap, unsigned slot, struct heap_block block)
{
    end_block(heap, &heap->blocks.slots[slot]);
    if (!is_wanted(heap, block.task) || !block.bytes || block.bytes > block_size_max)
        return;
    block.born = heap->now;
    block.is_thinned = !block.is_exact && block.bytes > 2 * heap->history.interval;
    heap_history_process(&heap->history, block.task->pid, heap->now.time);
    heap_blocks_add(&heap->blocks, slot, &block);
}

static void take_block(struct heap *heap, const struct resolved_sample *sample,
                       struct heap_fields fields)
{
    add_block(heap, fields.slot,
              (struct heap_block){.task = sample->task,
                                  .stack = sample->stack,
                                  .ip = sample->record->sample.ip,
                                  .bytes = fields.kind & HEAP_BRIEF ? 0 : sample->period,
                                  .allocated_at = heap->now.time,
                                  .serial = (uint16_t)fields.serial,
                                  .is_exact = fields.kind & HEAP_EXACT});
    if (!is_wanted(heap, sample->task) || fields.kind & HEAP_REMAINDER ||
        record_is_carried_over(sample->record))
        return;
    heap_history_process(&heap->history, sample->task->pid, heap->now.time)->last_active =
        heap->now.time;
    heap->summary.allocated += has_begun(heap) ? sample->period : 0;
    heap->summary.brief += has_begun(heap) && fields.kind & HEAP_BRIEF ? sample->period : 0;
}

/* The agent has a block whose allocation never arrived. */
static struct heap_block block_without_stack(const struct heap *heap, const struct record *update)
{
    struct record record = *update;
    struct resolved_sample sample = {.record = &record, .event = heap->live_event};

    record.misc = PERF_RECORD_MISC_CPUMODE_UNKNOWN;
    record.sample.ip = UNKNOWN_WEIGHT_ADDRESS;
    heap->services->resolve(heap->services->context, &sample);
    return (struct heap_block){.task = sample.task,
                               .stack = sample.stack,
                               .ip = UNKNOWN_WEIGHT_ADDRESS,
                               .allocated_at = heap->now.time};
}

/* The slot may have gone to another block unseen, so the record names the block's serial number. */
static bool confirm(struct heap *heap, const struct record *record, struct heap_fields fields)
{
    struct heap_block *block = &heap->blocks.slots[fields.slot];
    bool is_same = record->sample.period && block->task && block->task->pid == record->pid &&
                   block->serial == fields.block_serial;

    if (is_same)
        heap_blocks_confirm(&heap->blocks, block);
    return is_same;
}

static void take_weight(struct heap *heap, const struct record *record, struct heap_fields fields)
{
    struct heap_block *known = &heap->blocks.slots[fields.slot];

    if (!record->sample.period) {
        end_block(heap, known);
        return;
    }
    if (!known->task && table_get(&heap->ended_early, (uint32_t)record->pid))
        return;

    struct heap_block block =
        confirm(heap, record, fields) ? *known : block_without_stack(heap, record);

    if (block.bytes == record->sample.period)
        return;
    block.bytes = record->sample.period;
    block.serial = fields.block_serial;
    block.is_exact = false;
    add_block(heap, fields.slot, block);
}

static void end_process(struct heap *heap, struct heap_process *process)
{
    const struct heap_snapshot *last = &heap->blocks.snapshots[SNAPSHOT_LAST_EXIT];

    if (!process)
        return;
    if (has_begun(heap) &&
        (heap->blocks.bytes >= last->bytes || heap->now.time - last->moment.time > wind_down)) {
        take_snapshot(heap, SNAPSHOT_LAST_EXIT);
        raise_peak(heap);
    }
    heap_history_end_process(&heap->history, process, &heap->blocks, heap->now.time);
}

static struct heap_process *find_exiting(const struct heap *heap)
{
    table_each(slot, &heap->history.processes)
        if (((struct heap_process *)slot->value)->exiting_since)
            return slot->value;
    return NULL;
}

/* The agent learns of an end only some milliseconds later. Commands that ran one after the other
 * must not add up to a peak. */
static void begin_process(struct heap *heap, int32_t pid)
{
    for (struct heap_process *exiting; (exiting = find_exiting(heap));) {
        table_put(&heap->ended_early, (uint32_t)exiting->pid, heap);
        end_process(heap, exiting);
    }
    table_remove(&heap->ended_early, (uint32_t)pid, NULL);
    end_process(heap, table_get(&heap->history.processes, (uint32_t)pid));
    heap_history_process(&heap->history, pid, heap->now.time);
}

/* The agent tells of a program only once that has had its time, which may be after --time. */
static void follow_coverage(struct heap *heap, const struct resolved_sample *sample,
                            struct heap_fields fields)
{
    uint64_t time = sample->record->time, age = fields.age_ms * UINT64_C(1000000);
    uint64_t since = time > age ? time - age : 0;

    if (fields.kind == HEAP_UNCOVERED && fields.slot < UNCOVERED_REASONS &&
        is_wanted(heap, sample->task) && (!heap->is_over || since <= heap->now.time))
        heap_coverage_add(&heap->coverage, fields.slot, sample->task, since);
    if (fields.kind == HEAP_PROCESS_BEGAN && sample->task)
        heap_coverage_take_back(&heap->coverage, sample->task);
    if (fields.kind == HEAP_PROCESS_BEGAN || fields.kind == HEAP_PROCESS_ENDED)
        heap_coverage_end_process(&heap->coverage, sample->record->pid, has_begun(heap));
}

static void take_update(struct heap *heap, const struct resolved_sample *sample,
                        struct heap_fields fields)
{
    const struct record *record = sample->record;
    struct heap_process *process = table_get(&heap->history.processes, (uint32_t)record->pid);

    follow_coverage(heap, sample, fields);
    if (fields.kind == HEAP_PROCESS_ENDED)
        table_remove(&heap->ended_early, (uint32_t)record->pid, NULL);
    if (fields.kind == HEAP_WEIGHT)
        take_weight(heap, record, fields);
    else if (fields.kind == HEAP_PROCESS_BEGAN)
        begin_process(heap, record->pid);
    else if (fields.kind == HEAP_PROCESS_EXITING && process)
        process->exiting_since = heap->now.time;
    else if (fields.kind == HEAP_PROCESS_ENDED)
        end_process(heap, process);
    else if (fields.kind == HEAP_RESIDENT && process && is_wanted(heap, sample->task) &&
             sample->period <= block_size_max &&
             !heap_coverage_lacks_program(&heap->coverage, record->pid))
        heap_history_set_resident(&heap->history, process, sample->period, heap->now.time);
}

static void emit_allocation(struct heap *heap, const struct resolved_sample *sample, unsigned kind)
{
    struct resolved_sample allocation = *sample;

    allocation.event = heap->allocated_event;
    allocation.is_exact = kind & HEAP_EXACT;
    if (!(kind & HEAP_REMAINDER))
        heap->services->emit(heap->services->context, &allocation);
}

/* From the file before this one, in a long run. One with the period 0 has the last serial number.
 */
static void take_carried(struct heap *heap, const struct resolved_sample *sample,
                         struct heap_fields fields)
{
    advance(heap, sample->record->time);
    if (!sample->period) {
        heap->next_serial = fields.serial + 1;
    } else if (!heap->is_over && sample->event == heap->blocks_event) {
        take_block(heap, sample, fields);
    } else if (!heap->is_over) {
        heap_history_process(&heap->history, sample->record->pid, heap->now.time);
        take_update(heap, sample, fields);
    }
}

static void heap_take_sample(void *state, const struct resolved_sample *sample,
                             const struct thread *thread)
{
    struct heap *heap = state;
    const struct record *record = sample->record;
    bool is_block = sample->event == heap->blocks_event;
    struct heap_fields fields = heap_fields_of(record);

    (void)thread;
    if (!heap_event_is_recorded(sample->event))
        return;
    if (record_is_carried_over(record)) {
        take_carried(heap, sample, fields);
        follow_peak(heap);
        return;
    }
    /* The weight of samples that the agent had to drop has no serial number. */
    if (record->pid == -1) {
        if (is_block)
            emit_allocation(heap, sample, HEAP_ALLOCATED);
        return;
    }
    if (is_block)
        emit_allocation(heap, sample, fields.kind);
    if (fields.serial != heap->next_serial && !heap->is_over) {
        heap_blocks_unconfirm_all(&heap->blocks,
                                  (struct heap_moment){heap->now.order + 1, heap->now.time});
        heap->history.has_gap = true;
    }
    heap->next_serial = fields.serial + 1;
    if (!heap->is_over)
        advance(heap, record->time);
    if (heap->is_over) {
        if (!is_block && fields.kind == HEAP_WEIGHT)
            confirm(heap, record, fields);
        else if (!is_block)
            follow_coverage(heap, sample, fields);
        return;
    }
    if (is_block)
        take_block(heap, sample, fields);
    else
        take_update(heap, sample, fields);
    follow_peak(heap);
}

static void heap_take_record(void *state, const struct record *record)
{
    (void)state;
    (void)record;
}

/* A block's sample has the time of its allocation, so that a timeline shows how old the live bytes
 * are. --time would drop those from before its range, so then it has the moment's. */
static uint64_t emit_block(struct heap *heap, const struct event *event,
                           const struct heap_block *block, uint64_t moment)
{
    const struct filter *filter = filter_of(heap);
    struct record record = {.type = PERF_RECORD_SAMPLE,
                            .misc = block->ip == UNKNOWN_WEIGHT_ADDRESS ? 0 : PERF_RECORD_MISC_USER,
                            .event = heap->blocks_event,
                            .time = filter && filter_chooses_part(filter)
                                        ? filter_time_within(filter, moment)
                                        : block->allocated_at,
                            .pid = block->task->pid,
                            .tid = block->task->tid,
                            .cpu = NO_CPU,
                            .sample = {.ip = block->ip, .period = block->bytes}};

    heap->services->emit(heap->services->context,
                         &(struct resolved_sample){.record = &record,
                                                   .event = event,
                                                   .task = block->task,
                                                   .stack = block->stack,
                                                   .time = record.time,
                                                   .period = block->bytes,
                                                   .cpu = NO_CPU,
                                                   .is_exact = block->is_exact});
    return block->bytes;
}

/* Returns the sum of its blocks. */
static uint64_t emit_snapshot(struct heap *heap, const struct event *event,
                              const struct heap_snapshot *snapshot)
{
    const struct heap_block *slots = heap->blocks.slots;
    uint64_t bytes = 0;

    vec_each(block, &snapshot->gone)
        bytes += emit_block(heap, event, block, snapshot->moment.time);
    for (const struct heap_block *block = slots; block < slots + HEAP_SLOTS; block++)
        if (heap_block_was_live(block, snapshot->moment))
            bytes += emit_block(heap, event, block, snapshot->moment.time);
    return bytes;
}

/* What a command holds as it exits is of more use than the nothing that is left afterwards. */
static bool has_wound_down(const struct heap *heap)
{
    const struct heap_snapshot *last = &heap->blocks.snapshots[SNAPSHOT_LAST_EXIT];

    return !heap->is_over && last->moment.order && last->bytes >= heap->blocks.bytes &&
           (!heap->history.processes.count || heap->now.time - last->moment.time <= wind_down);
}

static void keep_shown(const struct heap *heap, struct heap_trends *trends)
{
    size_t kept = 0;

    vec_each(trend, trends)
        if (!filter_of(heap) || filter_shows_stack(filter_of(heap), trend->stack))
            trends->items[kept++] = *trend;
    trends->count = kept;
}

static void heap_flush(void *state)
{
    struct heap *heap = state;
    struct heap_summary *summary = &heap->summary;
    const struct heap_snapshot present = {.moment = heap->now, .resident = heap->history.resident};
    const struct heap_snapshot *peak = &heap->blocks.snapshots[SNAPSHOT_PEAK];
    const struct heap_snapshot *live =
        has_wound_down(heap) ? &heap->blocks.snapshots[SNAPSHOT_LAST_EXIT] : &present;

    if (!has_begun(heap))
        return;
    /* Blocks that were confirmed late may make the present the peak. */
    raise_peak(heap);
    summary->live = emit_snapshot(heap, heap->live_event, live);
    summary->live_time = live->moment.time;
    summary->resident = live->resident;
    summary->peak = emit_snapshot(heap, heap->peak_event, peak);
    summary->peak_time = peak->moment.time;
    summary->unconfirmed = 0;
    for (size_t slot = 0; slot < HEAP_SLOTS; slot++)
        if (heap->blocks.slots[slot].lost.order)
            summary->unconfirmed += heap->blocks.slots[slot].bytes;
    heap_history_summarize(&heap->history, &heap->blocks, heap->now.time, summary);
    heap_coverage_summarize(&heap->coverage, &summary->not_covered);
    keep_shown(heap, &summary->suspects);
    keep_shown(heap, &summary->levelled);
}

static void heap_move(void *state, struct stack_store *store)
{
    struct heap *heap = state;
    struct heap_summary *summary = &heap->summary;

    heap_blocks_move(&heap->blocks, store);
    heap_history_move(&heap->history, store);
    vec_each(trend, &summary->suspects)
        stack_store_move(store, &trend->task, &trend->stack);
    vec_each(trend, &summary->levelled)
        stack_store_move(store, &trend->task, &trend->stack);
    for (size_t i = 0; i < summary->curve_count; i++)
        summary->curves[i].stack = stack_store_adopt(store, summary->curves[i].stack);
}

const struct analysis_type heap_analysis = {
    .create = heap_create,
    .destroy = heap_destroy,
    .take_sample = heap_take_sample,
    .take_record = heap_take_record,
    .flush = heap_flush,
    .move = heap_move,
};
