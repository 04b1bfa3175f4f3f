#include "host/pipeline/pipeline.h"

#include "host/analysis/off_cpu.h"
#include "host/base/memory.h"
#include "host/machine/kuser.h"
#include "host/perfdata/derived.h"
#include "host/perfdata/rechain.h"
#include "host/pipeline/chain_limit.h"
#include "host/profile/filter.h"
#include "host/profile/unknown_time.h"
#include "shared/bytes.h"

/* In a LOST_SAMPLES record: a filter dropped them, as it was asked to. */
enum { MISC_DROPPED_BY_FILTER = 1 << 15 };

enum { RECENT_THREADS = 16, CATCH_UP_INTERVAL = 256 };

/* What was last looked up for a thread. It holds until the next record that is no sample. */
struct recent {
    uint64_t epoch;
    int32_t pid, tid;
    struct thread *thread;
    const struct task *task;
    const struct mapping *mapping; /* Or NULL. */
};

struct pipeline {
    const struct recording *recording;
    bool leaf_only, by_command, joins_strays;
    struct stack_style style;
    size_t max_stack;
    struct machine *machine;
    struct unwinder *unwinder;
    struct stack_store *store;
    struct off_cpu *off_cpu; /* Or NULL. */
    const struct pipeline_sink *sink;
    struct provenance provenance;
    uint64_t last_time, lost_in_rings, lost_by_events;
    struct table counters; /* Their last values, for leader sampling. */
    struct arena counter_values;
    uint64_t epoch, samples;
    struct recent recent[RECENT_THREADS];
    VEC(struct site *) chain;
    struct chain_limit chain_limit;
    struct mapping kuser; /* Its object is NULL until it is hit. */
    struct unwound_stack user;
};

static inline void emit(void *context, struct resolved_sample *sample, bool lasts)
{
    struct pipeline *pipeline = context;
    unsigned event = sample->event->index;

    sample->lasts = lasts;
    if (pipeline->sink->unfiltered)
        pipeline->sink->unfiltered(pipeline->sink->context, sample);
    if (pipeline->provenance.filter && !filter_covers(pipeline->provenance.filter, sample, lasts))
        return;
    if (event >= pipeline->provenance.counts.unfiltered.count)
        vec_resize(&pipeline->provenance.counts.unfiltered, pipeline->recording->events.count);
    pipeline->provenance.counts.unfiltered.items[event].samples++;
    pipeline->provenance.counts.unfiltered.items[event].period += sample->period;
    if (!pipeline->sink->sample ||
        (pipeline->provenance.filter && !filter_shows(pipeline->provenance.filter, sample)))
        return;

    const struct task *task = sample->task;
    int32_t cpu = sample->cpu;

    if (pipeline->by_command && task) {
        sample->task = task->command;
        sample->cpu = NO_CPU;
    }
    pipeline->sink->sample(pipeline->sink->context, sample);
    sample->task = task;
    sample->cpu = cpu;
}

static off_cpu_resolve_fn resolve_made_up;

struct pipeline *pipeline_create(struct recording *recording,
                                 const struct pipeline_options *options, struct error *error)
{
    struct pipeline *pipeline = memory_alloc(1, sizeof *pipeline);

    pipeline->recording = recording;
    pipeline->epoch = 1;
    pipeline->leaf_only = options->leaf_only;
    pipeline->by_command = options->by_command;
    pipeline->joins_strays = options->joins_strays;
    pipeline->max_stack = options->max_stack ? options->max_stack : SIZE_MAX;
    pipeline->provenance.keeps_callers = !pipeline->leaf_only && pipeline->max_stack > 1;
    if (!derived_events_restore(recording))
        pipeline->off_cpu = off_cpu_create(recording, emit, resolve_made_up, pipeline);
    /* A wait keeps its stack until it ends. */
    pipeline->style = (struct stack_style){options->inlines, options->by_function,
                                           options->passing && !pipeline->off_cpu};
    if (!(pipeline->provenance.filter = filter_create(&options->filter, recording, error)) ||
        (options->inlines && !resolver_require_source("--inline", error)) ||
        !(pipeline->provenance.resolver = resolver_create(&options->symbols, error))) {
        pipeline_destroy(pipeline);
        return NULL;
    }
    if (!filter_is_set(pipeline->provenance.filter)) {
        filter_destroy(pipeline->provenance.filter);
        pipeline->provenance.filter = NULL;
    }
    pipeline->machine = machine_create(recording, pipeline->provenance.resolver);
    pipeline->unwinder = unwinder_create(recording);
    pipeline->store = stack_store_create(pipeline->unwinder, pipeline->style);
    vec_resize(&pipeline->provenance.counts.unfiltered, recording->events.count);
    return pipeline;
}

void pipeline_destroy(struct pipeline *pipeline)
{
    if (!pipeline)
        return;
    off_cpu_destroy(pipeline->off_cpu);
    filter_destroy(pipeline->provenance.filter);
    if (pipeline->provenance.resolver) {
        stack_store_destroy(pipeline->store);
        unwinder_destroy(pipeline->unwinder);
        machine_destroy(pipeline->machine);
        resolver_destroy(pipeline->provenance.resolver);
    }
    vec_deinit(&pipeline->provenance.counts.unfiltered);
    table_deinit(&pipeline->counters);
    arena_deinit(&pipeline->counter_values);
    vec_deinit(&pipeline->chain);
    free(pipeline);
}

static struct site *kernel_site(struct pipeline *pipeline, uint64_t ip, bool is_return)
{
    return stack_store_site(pipeline->store, machine_kernel_mapping(pipeline->machine, ip), ip,
                            true, is_return);
}

/* A process that was already running has the helpers' page as a mapping, and a new one doesn't.
 */
static const struct mapping *user_mapping(struct pipeline *pipeline, const struct thread *thread,
                                          uint64_t ip)
{
    const struct mapping *mapping = address_space_find(thread->space, ip);

    if (!kuser_holds(pipeline->recording->cpu->kuser, ip) ||
        (mapping && strcmp(mapping->path, pipeline->recording->cpu->kuser->path) != 0))
        return mapping;
    if (!pipeline->kuser.object)
        pipeline->kuser =
            kuser_mapping(pipeline->recording->cpu->kuser, pipeline->provenance.resolver);
    return &pipeline->kuser;
}

static inline struct site *user_site(struct pipeline *pipeline, struct recent *recent, uint64_t ip,
                                     bool is_return)
{
    const struct mapping *mapping = recent->mapping;

    if (!mapping || ip - mapping->placement.start >= mapping->placement.length) {
        mapping = user_mapping(pipeline, recent->thread, ip);
        recent->mapping = mapping ? mapping : recent->mapping;
        if (!mapping && is_return && pipeline->joins_strays)
            ip = 0;
    }
    return stack_store_site(pipeline->store, mapping, ip, false, is_return);
}

/* Nothing is known of the code of a guest or a hypervisor. */
static inline struct site *site_in_mode(struct pipeline *pipeline, struct recent *recent,
                                        unsigned mode, uint64_t ip, bool is_return)
{
    if (mode == PERF_RECORD_MISC_USER)
        return user_site(pipeline, recent, ip, is_return);
    if (mode == PERF_RECORD_MISC_KERNEL)
        return kernel_site(pipeline, ip, is_return);
    return stack_store_site(pipeline->store, NULL, ip, mode == PERF_RECORD_MISC_GUEST_KERNEL,
                            is_return);
}

static unsigned mode_after(uint64_t marker)
{
    switch (marker) {
    case (uint64_t)PERF_CONTEXT_USER:
        return PERF_RECORD_MISC_USER;
    case (uint64_t)PERF_CONTEXT_KERNEL:
        return PERF_RECORD_MISC_KERNEL;
    case (uint64_t)PERF_CONTEXT_GUEST_KERNEL:
        return PERF_RECORD_MISC_GUEST_KERNEL;
    default:
        return PERF_RECORD_MISC_CPUMODE_UNKNOWN;
    }
}

/* Puts the user's part of the kernel's chain into `user`, and the part before it into `chain`.
 * Sets `user->end` if the chain is known to stop early. */
static void split_chain(struct pipeline *pipeline, struct recent *recent,
                        const struct record *record)
{
    const struct recording *recording = pipeline->recording;
    struct unwound_stack *user = &pipeline->user;

    uint64_t address_bits = recording->cpu->records_mode_bit ? ~UINT64_C(1) : UINT64_MAX;
    unsigned mode = record->misc & PERF_RECORD_MISC_CPUMODE_MASK;
    bool is_return = false;

    for (size_t i = 0; i < record->sample.chain_length; i++) {
        uint64_t ip = bytes_u64(record->sample.chain + 8 * i, recording->big_endian);

        if (ip >= (uint64_t)PERF_CONTEXT_MAX) {
            if (ip == RECHAIN_CUT_MARK && mode == PERF_RECORD_MISC_USER && i &&
                i + 1 == record->sample.chain_length)
                user->end = STACK_CUT_BEFORE_EXPORT;
            mode = mode_after(ip);
            is_return = false;
            continue;
        }
        if (user->count == UNWIND_DEPTH_MAX || pipeline->chain.count == UNWIND_DEPTH_MAX) {
            user->end = STACK_TOO_DEEP;
            break;
        }
        if (mode == PERF_RECORD_MISC_USER || user->count)
            user->frames[user->count++] = (struct unwound_frame){ip & address_bits, is_return};
        else
            vec_push(&pipeline->chain,
                     site_in_mode(pipeline, recent, mode, ip & address_bits, is_return));
        is_return = true;
    }
    if (user->end == STACK_NOT_UNWOUND && record->sample.chain_length &&
        chain_limit_reached(&pipeline->chain_limit, recording, record,
                            pipeline->chain.count + user->count, pipeline->unwinder,
                            recent->thread->space, user))
        user->end = STACK_CHAIN_LIMIT;
}

/* By the kernel's frames, which are in `chain`. */
static bool is_in_fpu_trap(const struct pipeline *pipeline)
{
    if (!pipeline->recording->cpu->is_fpu_trap)
        return false;
    vec_each(site, &pipeline->chain) {
        const struct symbol *symbol = site_frame(*site)->symbol;

        if (symbol && pipeline->recording->cpu->is_fpu_trap(symbol->name))
            return true;
    }
    return false;
}

/* Until an exec has finished, the user's registers are those of a program that has gone: they point
 * to no stack, or to no code. A command's first samples come even before its name. */
static void drop_stale_frames(struct thread *thread, const struct record *record,
                              struct unwound_stack *user)
{
    const struct sample_fields *sample = &record->sample;
    bool has_stack = sample->lean ? sample->lean->size : sample->stack_size;

    thread->in_exec = (thread->in_exec || !thread->named) &&
                      (record->misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_KERNEL &&
                      (!has_stack || (user->count == 1 && user->end == STACK_NO_MAPPING));
    if (thread->in_exec) {
        user->count = 0;
        user->end = STACK_NOT_UNWOUND;
    }
}

static __attribute__((noinline)) const struct stack *resolve_callers(struct pipeline *pipeline,
                                                                     struct recent *recent,
                                                                     const struct record *record,
                                                                     struct site *leaf)
{
    const struct sample_fields *sample = &record->sample;
    struct unwound_stack *user = &pipeline->user;

    pipeline->chain.count = user->count = 0;
    user->end = STACK_NOT_UNWOUND;
    split_chain(pipeline, recent, record);

    bool has_copy = sample->lean ? sample->lean->abi : sample->registers && sample->stack;
    /* On top of the kernel's cut frames, the user's would seem to have called the last of them. */
    bool is_cut_in_kernel = user->end == STACK_CHAIN_LIMIT && !user->count;

    if (has_copy && !is_cut_in_kernel) {
        user->in_fpu_trap = is_in_fpu_trap(pipeline);
        unwind_sample(pipeline->unwinder, recent->thread->space, record, user);
        drop_stale_frames(recent->thread, record, user);
    } else if (sample->registers && user->count) {
        unwind_add_leaf_caller(pipeline->unwinder, recent->thread->space, record, user);
    }
    if (!pipeline->chain.count && (!user->count || site_frame(leaf)->kernel))
        vec_push(&pipeline->chain, leaf);
    vec_reserve(&pipeline->chain, pipeline->chain.count + user->count);
    for (const struct unwound_frame *frame = user->frames; frame < user->frames + user->count;
         frame++)
        pipeline->chain.items[pipeline->chain.count++] =
            user_site(pipeline, recent, frame->ip, frame->is_return);
    if (pipeline->chain.count > pipeline->max_stack)
        pipeline->chain.count = pipeline->max_stack;
    return stack_store_stack(pipeline->store, leaf, pipeline->chain.items, pipeline->chain.count,
                             user->end);
}

static inline void resolve(struct pipeline *pipeline, struct recent *recent,
                           struct resolved_sample *sample)
{
    const struct record *record = sample->record;
    const struct sample_fields *fields = &record->sample;

    sample->task = recent->task;
    if (unknown_time_is_in(record)) {
        sample->stack =
            unknown_time_stack(pipeline->provenance.resolver, pipeline->store, sample->event);
        return;
    }

    struct site *leaf = site_in_mode(pipeline, recent, record->misc & PERF_RECORD_MISC_CPUMODE_MASK,
                                     fields->ip, false);

    if (pipeline->leaf_only || !(fields->chain_length || fields->stack || fields->lean)) {
        sample->stack = stack_store_lone(pipeline->store, leaf);
    } else {
        sample->stack = resolve_callers(pipeline, recent, record, leaf);
        sample->user = fields->registers || fields->lean ? &pipeline->user : NULL;
    }
}

static inline void deliver(struct pipeline *pipeline, struct resolved_sample *sample,
                           const struct thread *thread)
{
    emit(pipeline, sample, derived_sample_lasts(sample->record));
    if (pipeline->off_cpu)
        off_cpu_take_sample(pipeline->off_cpu, sample, thread);
}

/* An inherited counter has a value for each thread. */
static uint64_t *last_value_of(struct pipeline *pipeline, const struct record *record, uint64_t id)
{
    uint64_t key = record->event->attr.inherit ? id ^ (uint64_t)record->tid << 40 : id;
    uint64_t *value = table_get(&pipeline->counters, key);

    if (!value) {
        value = arena_new(&pipeline->counter_values, uint64_t);
        table_add(&pipeline->counters, key, value);
    }
    return value;
}

/* Under leader sampling, each counter's period is what it has gained since the last sample. */
static void deliver_counters(struct pipeline *pipeline, struct resolved_sample *sample,
                             const struct thread *thread)
{
    const struct recording *recording = pipeline->recording;
    size_t count = record_read_count(recording, sample->record);

    for (size_t i = 0; i < count; i++) {
        struct read_value counter = record_read_value(recording, sample->record, i);

        sample->event = table_get(&recording->events_by_id, counter.id);
        if (!sample->event) {
            pipeline->provenance.counts.unknown_ids++;
            continue;
        }

        uint64_t *last = last_value_of(pipeline, sample->record, counter.id);

        /* A lower value is that of a new thread with an old tid. */
        sample->period = counter.value - (counter.value < *last ? 0 : *last);
        *last = counter.value;
        if (sample->period)
            deliver(pipeline, sample, thread);
    }
}

static inline struct recent *recall(struct pipeline *pipeline, int32_t pid, int32_t tid)
{
    struct recent *recent = &pipeline->recent[(uint32_t)tid % RECENT_THREADS];

    if (recent->epoch != pipeline->epoch || recent->tid != tid || recent->pid != pid) {
        /* Only a thread with this tid can be replaced here, and that had this same slot. */
        struct thread *thread = machine_thread(pipeline->machine, pid, tid);
        const char *comm = machine_comm(pipeline->machine, thread);

        *recent = (struct recent){pipeline->epoch,
                                  pid,
                                  tid,
                                  thread,
                                  stack_store_task(pipeline->store, thread->pid, thread->tid, comm),
                                  NULL};
    }
    return recent;
}

static void resolve_made_up(void *context, struct resolved_sample *sample)
{
    struct pipeline *pipeline = context;

    if (pipeline->sink->sample)
        resolve(pipeline, recall(pipeline, sample->record->pid, sample->record->tid), sample);
}

static inline void take_sample(struct pipeline *pipeline, const struct record *record)
{
    if (!record->event) {
        pipeline->provenance.counts.unknown_ids++;
        return;
    }
    pipeline->provenance.counts.out_of_order += record->time < pipeline->last_time;
    pipeline->last_time = record->time;

    struct resolved_sample sample = {.record = record,
                                     .event = record->event,
                                     .time = record->time,
                                     .period = record->sample.period,
                                     .cpu = record->cpu};
    bool has_counters = record->sample.read && (record->event->attr.read_format & PERF_FORMAT_ID);

    /* A sample outside the range is spared its unwinding, unless later ones build on it. */
    if (pipeline->provenance.filter && !has_counters && !pipeline->off_cpu &&
        !record->event->traits.lasts && !filter_covers(pipeline->provenance.filter, &sample, false))
        return;

    struct recent *recent = recall(pipeline, record->pid, record->tid);

    if (pipeline->sink->sample)
        resolve(pipeline, recent, &sample);
    if (has_counters)
        deliver_counters(pipeline, &sample, recent->thread);
    else
        deliver(pipeline, &sample, recent->thread);
}

/* A recorder may sum up at the end, event by event, what the rings had reported already. */
static void count_losses(struct pipeline *pipeline, const struct record *record)
{
    if (record->type == PERF_RECORD_LOST)
        pipeline->lost_in_rings += record->lost;
    else if (!(record->misc & MISC_DROPPED_BY_FILTER))
        pipeline->lost_by_events += record->lost;
    pipeline->provenance.counts.lost_records++;
    pipeline->provenance.counts.lost = pipeline->lost_in_rings > pipeline->lost_by_events
                                           ? pipeline->lost_in_rings
                                           : pipeline->lost_by_events;
}

static void rename_thread(struct pipeline *pipeline, const struct record *record)
{
    const struct thread *thread = machine_thread(pipeline->machine, record->pid, record->tid);
    struct thread before = *thread;

    machine_apply(pipeline->machine, record);
    if (!before.named)
        stack_store_name_task(pipeline->store, &before, thread->comm);
}

static void take_sideband(struct pipeline *pipeline, const struct record *record)
{
    if (record->type == PERF_RECORD_COMM)
        rename_thread(pipeline, record);
    else
        machine_apply(pipeline->machine, record);
    if (record->type == PERF_RECORD_LOST || record->type == PERF_RECORD_LOST_SAMPLES)
        count_losses(pipeline, record);
    pipeline->provenance.counts.throttles += record->type == PERF_RECORD_THROTTLE;
    if (pipeline->off_cpu)
        off_cpu_take_record(pipeline->off_cpu, record);
}

static void catch_up(struct pipeline *pipeline)
{
    pipeline->epoch++;
    if (machine_catch_up(pipeline->machine))
        stack_store_name_again(pipeline->store);
}

void pipeline_feed(struct pipeline *pipeline, const struct record *record,
                   const struct pipeline_sink *sink)
{
    pipeline->sink = sink;
    if (record->type != PERF_RECORD_SAMPLE || pipeline->samples++ % CATCH_UP_INTERVAL == 0)
        catch_up(pipeline);
    if (record->type != PERF_RECORD_SAMPLE)
        take_sideband(pipeline, record);
    if (sink->record)
        sink->record(sink->context, record);
    if (record->type == PERF_RECORD_SAMPLE)
        take_sample(pipeline, record);
}

/* Finding a sample's site is two cache misses in a row. Here those of many samples overlap. */
void pipeline_foresee(struct pipeline *pipeline, const struct record *records, size_t count)
{
    for (unsigned pass = 0; pass < 2; pass++) {
        for (const struct record *record = records; record < records + count; record++) {
            const struct recent *recent = &pipeline->recent[(uint32_t)record->tid % RECENT_THREADS];

            if (record->type == PERF_RECORD_SAMPLE && recent->epoch == pipeline->epoch &&
                recent->mapping)
                stack_store_warm(pipeline->store, recent->mapping, record->sample.ip, pass);
        }
    }
}

void pipeline_count_malformed(struct pipeline *pipeline)
{
    pipeline->provenance.counts.malformed++;
}

void pipeline_flush(struct pipeline *pipeline, const struct pipeline_sink *sink)
{
    pipeline->sink = sink;
    catch_up(pipeline);
    if (pipeline->off_cpu)
        off_cpu_flush(pipeline->off_cpu);
}

void pipeline_sweep(struct pipeline *pipeline, struct profile *profile)
{
    struct stack_store *fresh = stack_store_create(pipeline->unwinder, pipeline->style);

    profile_move(profile, fresh);
    if (pipeline->off_cpu)
        off_cpu_move(pipeline->off_cpu, fresh);
    stack_store_destroy(pipeline->store);
    pipeline->store = fresh;
    pipeline->epoch++;
}

const struct provenance *pipeline_provenance(const struct pipeline *pipeline)
{
    return &pipeline->provenance;
}

const char *pipeline_comm(struct pipeline *pipeline, int32_t pid, int32_t tid)
{
    return recall(pipeline, pid, tid)->thread->comm;
}

const struct frame *pipeline_kernel_frame(struct pipeline *pipeline, uint64_t ip)
{
    return site_frame(kernel_site(pipeline, ip, false));
}
