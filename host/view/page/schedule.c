/* A page's schedule: the delays as JSON, and rows of slices in the columns. schedule_model.js
 * describes both. */
#include <inttypes.h>
#include <sys/param.h>

#include "host/profile/call_tree.h"
#include "host/view/common/delays_json.h"
#include "host/view/common/json.h"
#include "host/view/page/content.h"

enum { LATE_CYCLES_MAX = 5000, NANOSECONDS_A_TICK = 1000, FRAMES_MAX = 48 };
enum { SLICE_IDLE = SPAN_UNKNOWN + 1 };
enum { WOKEN_BY_INTERRUPT = 1, FIRST_WAKER };

struct schedule_writer {
    struct page_content *content;
    const struct schedule *schedule;
    const struct filter *filter;
    uint64_t last_end; /* Of the row's last slice, in ticks. */
    size_t count;      /* Of the row's slices. */
    /* To their numbers, from 1. */
    struct table stacks, names;
    VEC(const char *) name_list;
    struct arena arena;
};

struct page_slice {
    uint64_t start, end;
    unsigned kind;
    int cpu;
    uint64_t other;
    const struct stack *stack;
};

static void put(struct schedule_writer *writer, enum page_column column, uint64_t number)
{
    buffer_add_uleb(&writer->content->columns[column], number);
}

static uintptr_t number_of_name(struct schedule_writer *writer, const char *name)
{
    uintptr_t key = (uintptr_t)arena_intern(&writer->arena, name);
    uintptr_t number = (uintptr_t)table_get(&writer->names, key);

    if (!number) {
        vec_push(&writer->name_list, (const char *)key);
        number = writer->name_list.count;
        table_add(&writer->names, key, (void *)number);
    }
    return number;
}

static uintptr_t number_of_stack(struct schedule_writer *writer, const struct stack *stack)
{
    uintptr_t number = stack ? (uintptr_t)table_get(&writer->stacks, stack->id) : 0;
    char spare[24];

    if (number || !stack)
        return number;

    unsigned depth = MIN(stack->depth, FRAMES_MAX);
    bool is_cut = depth < stack->depth || call_stack_is_incomplete(stack);

    put(writer, COLUMN_STACK_DEPTH, depth + is_cut);
    for (unsigned i = 0; i < depth; i++)
        put(writer, COLUMN_STACK_NAME, number_of_name(writer, frame_name(stack->frames[i], spare)));
    if (is_cut)
        put(writer, COLUMN_STACK_NAME,
            number_of_name(writer, depth < stack->depth ? "..." : CALL_INCOMPLETE_NAME));
    number = writer->stacks.count + 1;
    table_add(&writer->stacks, stack->id, (void *)number);
    return number;
}

static void put_slice(struct schedule_writer *writer, struct page_slice slice)
{
    uint64_t origin = writer->schedule->start;
    uint64_t start =
        MAX((MAX(slice.start, origin) - origin) / NANOSECONDS_A_TICK, writer->last_end);
    uint64_t end = MAX((MAX(slice.end, origin) - origin) / NANOSECONDS_A_TICK, start);

    if (writer->filter && !filter_covers_any_of(writer->filter, slice.start, slice.end))
        return;
    put(writer, COLUMN_SLICE_SKIP, start - writer->last_end);
    put(writer, COLUMN_SLICE_LENGTH, end - start);
    put(writer, COLUMN_SLICE_KIND, slice.kind);
    put(writer, COLUMN_SLICE_CPU, (uint64_t)slice.cpu + 1);
    put(writer, COLUMN_SLICE_OTHER, slice.other);
    put(writer, COLUMN_SLICE_STACK, number_of_stack(writer, slice.stack));
    writer->last_end = end;
    writer->count++;
}

static void end_row(struct schedule_writer *writer, const char *key)
{
    json_value(&writer->content->json, key, "%zu", writer->count);
    writer->last_end = writer->count = 0;
}

static void add_cpu(struct schedule_writer *writer, int number, const struct sched_cpu *cpu)
{
    json_open(&writer->content->json, NULL, '{');
    json_bool(&writer->content->json, "isShown",
              cpu->runs.count && (!writer->filter || filter_covers_cpu(writer->filter, number)));
    vec_each(run, &cpu->runs)
        put_slice(writer,
                  (struct page_slice){run->start, run->end, run->thread ? SPAN_RUNNING : SLICE_IDLE,
                                      number, .other = run->thread ? run->thread->index : 0});
    end_row(writer, "runCount");
    vec_each(interrupt, &cpu->interrupts)
        put_slice(writer,
                  (struct page_slice){interrupt->start, interrupt->end, SPAN_RUNNING, number,
                                      .other = number_of_name(writer, interrupt->name)});
    end_row(writer, "interruptCount");
    json_close(&writer->content->json, '}');
}

static void add_thread(struct schedule_writer *writer, const struct sched_thread *thread)
{
    struct buffer *json = &writer->content->json;

    json_open(json, NULL, '{');
    json_text(json, "comm", thread->comm);
    json_value(json, "tid", "%d", thread->tid);
    json_bool(json, "isShown", delays_filter_shows(writer->filter, thread));
    vec_each(span, &thread->spans) {
        uint64_t waker = span->waker                         ? FIRST_WAKER + span->waker->index
                         : span->woken_by == WAKER_INTERRUPT ? WOKEN_BY_INTERRUPT
                                                             : 0;

        if (!span->may_be_ready)
            put_slice(writer, (struct page_slice){span->start, span->end, span->state, span->cpu,
                                                  waker, span->stack});
    }
    end_row(writer, "spanCount");
    vec_each(sample, &thread->samples)
        put_slice(writer, (struct page_slice){sample->time, sample->time, SPAN_RUNNING, NO_CPU,
                                              .stack = sample->stack});
    end_row(writer, "sampleCount");
    json_close(json, '}');
}

void page_add_schedule(struct page_content *content, const struct delays *delays,
                       const struct filter *filter)
{
    const struct schedule *schedule = delays->schedule;
    struct schedule_writer writer = {content, schedule, .filter = filter};
    struct buffer *json = &content->json;

    json_open(json, "schedule", '{');
    json_value(json, "startNs", "%" PRIu64, schedule->start);
    json_bool(json, "hasWakeups", schedule->contents.has_wakeups);
    json_open(json, "delays", '{');
    delays_add_json(json, delays, LATE_CYCLES_MAX);
    json_close(json, '}');
    json_open(json, "cpus", '[');
    vec_each(cpu, &schedule->cpus)
        add_cpu(&writer, (int)(cpu - schedule->cpus.items), cpu);
    json_close(json, ']');
    json_open(json, "threads", '[');
    vec_each(thread, &schedule->threads)
        add_thread(&writer, *thread);
    json_close(json, ']');
    json_value(json, "stackCount", "%zu", writer.stacks.count);
    json_open(json, "names", '[');
    vec_each(name, &writer.name_list)
        json_text(json, NULL, *name);
    json_close(json, ']');
    json_close(json, '}');
    table_deinit(&writer.stacks);
    table_deinit(&writer.names);
    vec_deinit(&writer.name_list);
    arena_deinit(&writer.arena);
}
