#include "host/delays/causes.h"

#include "host/base/memory.h"

static const void *function_identity(const struct frame *frame)
{
    if (!frame)
        return NULL;
    return frame->symbol ? (const void *)frame->symbol : frame->object;
}

/* Names are interned, so their pointers will do. */
static const char *task_identity(const struct sched_thread *task)
{
    return task ? task->comm : NULL;
}

uint64_t cause_key(const struct cause *cause)
{
    uint64_t key = hash_mix(cause->kind, (uintptr_t)task_identity(cause->task));

    return hash_mix(hash_mix(key, (uintptr_t)cause->detail),
                    (uintptr_t)function_identity(cause->function));
}

bool cause_is_like(const struct cause *one, const struct cause *other)
{
    return one->kind == other->kind && task_identity(one->task) == task_identity(other->task) &&
           one->detail == other->detail &&
           function_identity(one->function) == function_identity(other->function);
}

static bool matches(const void *value, const void *wanted)
{
    return cause_is_like(value, wanted);
}

struct cause *causes_find(const struct causes *causes, const struct cause *pattern)
{
    return table_find(&causes->by_key, cause_key(pattern), matches, pattern);
}

static void take_doubts(struct cause *into, const struct cause *from)
{
    into->is_last_holder |= from->is_last_holder;
    into->may_be_interrupts |= from->may_be_interrupts;
}

struct cause *causes_find_or_add(struct causes *causes, const struct cause *pattern)
{
    struct cause *cause = causes_find(causes, pattern);

    if (!cause) {
        cause = memory_alloc(1, sizeof *cause);
        *cause = (struct cause){pattern->kind,     pattern->task,
                                pattern->detail,   pattern->function,
                                pattern->priority, .is_inverted = pattern->is_inverted};
        vec_push(&causes->list, cause);
        table_add(&causes->by_key, cause_key(cause), cause);
    }
    take_doubts(cause, pattern);
    return cause;
}

static uint64_t scale(uint64_t time, double factor)
{
    return (uint64_t)((double)time * factor + 0.5);
}

void cause_merge(struct cause *into, const struct cause *from, double factor)
{
    take_doubts(into, from);
    into->time += scale(from->time, factor);
    vec_each(each, &from->stacks)
        vec_push(&into->stacks,
                 (struct stack_time){each->stack, each->activity, scale(each->time, factor)});
    vec_each(inner, &from->inner.list)
        cause_merge(causes_find_or_add(&into->inner, *inner), *inner, factor);
}

static int compare_paths(const void *left, const void *right)
{
    const struct stack_time *a = left, *b = right;

    return (a->activity->path > b->activity->path) - (a->activity->path < b->activity->path);
}

static int compare_stack_times(const void *left, const void *right)
{
    const struct stack_time *a = left, *b = right;

    return a->time != b->time ? (a->time < b->time ? 1 : -1) : compare_paths(left, right);
}

static const struct frame *find_busiest(const struct cause *cause)
{
    struct stack_time *sums = memory_alloc(cause->stacks.count + 1, sizeof *sums), *best = sums;
    struct table by_function = {0};

    vec_each(each, &cause->stacks) {
        uintptr_t key = (uintptr_t)function_identity(each->activity->function);
        struct stack_time *sum = table_get(&by_function, key);

        if (!sum) {
            sum = &sums[by_function.count];
            sum->activity = each->activity;
            table_add(&by_function, key, sum);
        }
        sum->time += each->time;
        best = sum->time > best->time ? sum : best;
    }

    const struct frame *busiest = best->activity ? best->activity->function : NULL;

    table_deinit(&by_function);
    free(sums);
    return busiest;
}

void cause_sort(struct cause *cause)
{
    size_t count = 0;

    vec_sort(&cause->stacks, compare_paths);
    vec_each(each, &cause->stacks) {
        if (count && cause->stacks.items[count - 1].activity->path == each->activity->path)
            cause->stacks.items[count - 1].time += each->time;
        else
            cause->stacks.items[count++] = *each;
    }
    cause->stacks.count = count;
    vec_sort(&cause->stacks, compare_stack_times);
    cause->busiest = find_busiest(cause);
    causes_sort(&cause->inner);
}

static int compare_causes(const void *left, const void *right)
{
    const struct cause *a = *(struct cause *const *)left, *b = *(struct cause *const *)right;

    return a->time != b->time ? (a->time < b->time ? 1 : -1) : (int)a->kind - (int)b->kind;
}

void causes_sort(struct causes *causes)
{
    vec_each(cause, &causes->list)
        cause_sort(*cause);
    vec_sort(&causes->list, compare_causes);
    table_deinit(&causes->by_key);
    causes->by_key = (struct table){0};
}

void cause_deinit(struct cause *cause)
{
    vec_deinit(&cause->stacks);
    causes_deinit(&cause->inner);
}

void causes_deinit(struct causes *causes)
{
    vec_each(cause, &causes->list) {
        cause_deinit(*cause);
        free(*cause);
    }
    vec_deinit(&causes->list);
    table_deinit(&causes->by_key);
    *causes = (struct causes){0};
}
