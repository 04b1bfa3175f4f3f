/* How long threads waited for a CPU, from a wake-up or a preemption until they ran. */
#include <inttypes.h>

#include "host/base/memory.h"
#include "host/base/release.h"
#include "host/base/words.h"
#include "host/view/common/format.h"
#include "host/view/sched/replay.h"
#include "host/view/sched/sched.h"

enum { TASK_WIDTH = 24 };

static const char *const key_names[LATENCY_KEYS] = {"avg", "max", "switch", "runtime", "pid"};

/* IN_DOUBT is after a gap. */
enum phase { UNSEEN, IN_DOUBT, ASLEEP, READY, ON_CPU };

struct latency_row {
    enum phase phase;
    uint64_t ready_since;
    uint64_t values[LATENCY_KEYS], total, max_start;
    const char *comm;
    unsigned threads;
};

struct latency {
    struct replay replay;
    const struct latency_style *style;
    bool has_runtime_notes; /* Else a thread's time is what lies between its switches. */
};

bool latency_style_sort(struct latency_style *style, const char *keys, struct error *error)
{
    for (size_t length; (length = word_next(&keys)); keys += length) {
        enum latency_key key = 0;

        while (key < LATENCY_KEYS && !word_is(key_names[key], keys, length))
            key++;
        if (key == LATENCY_KEYS)
            return error_set(error, "--sort: '%.*s' is none of avg, max, switch, runtime and pid",
                             (int)length, keys);
        if (style->key_count < LATENCY_KEYS)
            style->keys[style->key_count++] = key;
    }
    return true;
}

static void forget(void *state)
{
    ((struct latency_row *)state)->phase = IN_DOUBT;
}

static void add_runtime(const struct latency *latency, struct latency_row *row, int cpu,
                        uint64_t start, uint64_t length)
{
    if (replay_covers(&latency->replay, cpu, start, &length))
        row->values[LATENCY_RUNTIME] += length;
}

static void add_delay(struct latency_row *row, uint64_t start, uint64_t end)
{
    row->values[LATENCY_SWITCHES]++;
    row->total += end - start;
    if (end - start > row->values[LATENCY_MAX]) {
        row->values[LATENCY_MAX] = end - start;
        row->max_start = start;
    }
}

static void take_switch(void *context, const struct replay_switch *change)
{
    const struct latency *latency = context;

    if (change->prev) {
        struct latency_row *row = change->prev->state;
        bool is_overlooked = latency->style->as_old_perf && change->record->preempted_in_kernel;

        row->phase = change->record->prev_state == 'R' && !is_overlooked ? READY : ASLEEP;
        row->ready_since = change->time;
        if (change->since && !latency->has_runtime_notes)
            add_runtime(latency, row, change->cpu, change->since, change->time - change->since);
    }
    if (change->next) {
        struct latency_row *row = change->next->state;
        /* perf counts a thread's first switch even if it doesn't know the delay. */
        uint64_t start = row->phase == READY ? row->ready_since : change->time;

        if ((row->phase == READY || row->phase == UNSEEN) && start <= change->time &&
            replay_covers(&latency->replay, change->cpu, change->time, NULL))
            add_delay(row, start, change->time);
        row->phase = ON_CPU;
    }
}

static void take_wakeup(void *context, const struct record *record, struct replay_thread *current,
                        struct replay_thread *woken)
{
    struct latency_row *row = woken->state;

    (void)context;
    (void)current;
    if (row->phase != READY && row->phase != ON_CPU) {
        row->phase = READY;
        row->ready_since = record->time;
    }
}

static void take_note(void *context, const struct record *record, struct replay_thread *current,
                      struct replay_thread *subject, const struct sched_note *note)
{
    const struct latency *latency = context;
    struct latency_row *row = subject->state;

    (void)current;
    if (note->kind != SCHED_NOTE_RUNTIME)
        return;
    if (row->phase == UNSEEN)
        row->phase = ON_CPU;
    if (replay_covers(&latency->replay, record->cpu, record->time, NULL))
        row->values[LATENCY_RUNTIME] += note->runtime;
}

static void merge(struct latency_row *sum, const struct latency_row *row)
{
    sum->threads++;
    sum->total += row->total;
    sum->values[LATENCY_SWITCHES] += row->values[LATENCY_SWITCHES];
    sum->values[LATENCY_RUNTIME] += row->values[LATENCY_RUNTIME];
    if (row->values[LATENCY_MAX] > sum->values[LATENCY_MAX]) {
        sum->values[LATENCY_MAX] = row->values[LATENCY_MAX];
        sum->max_start = row->max_start;
    }
}

typedef VEC(struct latency_row *) row_list;

static void gather_rows(const struct latency *latency, row_list *rows)
{
    struct table by_name = {0};

    vec_each(each, &latency->replay.threads) {
        const struct replay_thread *thread = *each;
        struct latency_row *row = thread->state;
        struct latency_row *sum = table_get(&by_name, (uintptr_t)thread->comm);

        if (row->phase == UNSEEN || !replay_shows_thread(&latency->replay, thread))
            continue;
        if (sum) {
            merge(sum, row);
            continue;
        }
        row->comm = thread->comm;
        row->threads = 1;
        row->values[LATENCY_TID] = (uint32_t)thread->tid;
        vec_push(rows, row);
        if (!latency->style->by_thread)
            table_add(&by_name, (uintptr_t)thread->comm, row);
    }
    vec_each(row, rows)
        (*row)->values[LATENCY_MEAN] = (*row)->total / ((*row)->values[LATENCY_SWITCHES] ?: 1);
    table_deinit(&by_name);
}

static int compare_rows(const void *left, const void *right, void *context)
{
    const struct latency_style *style = context;
    const uint64_t *a = (*(struct latency_row *const *)left)->values;
    const uint64_t *b = (*(struct latency_row *const *)right)->values;

    for (unsigned i = 0; i <= style->key_count; i++) {
        enum latency_key key = i < style->key_count ? style->keys[i] : LATENCY_TID;

        if (a[key] != b[key])
            return a[key] > b[key] ? -1 : 1;
    }
    return 0;
}

static double milliseconds(uint64_t nanoseconds)
{
    return (double)nanoseconds / 1e6;
}

static void add_rule(struct buffer *out, size_t length)
{
    format_char(out, ' ');
    format_repeat(out, '-', length);
    format_char(out, '\n');
}

static void add_row(struct buffer *out, const struct latency_row *row)
{
    const uint64_t *values = row->values;
    size_t start = out->count;

    if (row->threads > 1)
        buffer_printf(out, "  %s:(%u) ", row->comm, row->threads);
    else
        buffer_printf(out, "  %s:%" PRIu64 " ", row->comm, values[LATENCY_TID]);
    format_pad(out, start, TASK_WIDTH);
    buffer_printf(out, "|%11.3f ms |%9" PRIu64 " | avg:%8.3f ms | max:%8.3f ms | max start: ",
                  milliseconds(values[LATENCY_RUNTIME]), values[LATENCY_SWITCHES],
                  milliseconds(values[LATENCY_MEAN]), milliseconds(values[LATENCY_MAX]));
    format_time(out, row->max_start, 5, false);
    buffer_add_text(out, " s | max end: ");
    format_time(out, row->max_start + values[LATENCY_MAX], 5, false);
    buffer_add_text(out, " s\n");
}

static void print_table(FILE *file, const struct latency *latency)
{
    struct buffer out = {0};
    struct latency_row all = {0};
    row_list rows = {0};

    gather_rows(latency, &rows);
    if (rows.count)
        qsort_r(rows.items, rows.count, sizeof(void *), compare_rows, (void *)latency->style);
    format_char(&out, '\n');
    add_rule(&out, 139);
    buffer_printf(&out, "  %-22s|%13s  | %s | %-16s| %-16s| %-26s| %-23s|\n", "Task", "Runtime ms",
                  "Switches", "Avg delay ms", "Max delay ms", "Max delay start", "Max delay end");
    add_rule(&out, 139);
    vec_each(row, &rows) {
        if (!(*row)->values[LATENCY_SWITCHES])
            continue;
        add_row(&out, *row);
        merge(&all, *row);
    }
    add_rule(&out, 113);
    buffer_printf(&out, "  %-22s|%11.3f ms |%9" PRIu64 " |\n",
                  "TOTAL:", milliseconds(all.values[LATENCY_RUNTIME]),
                  all.values[LATENCY_SWITCHES]);
    add_rule(&out, 51);
    format_char(&out, '\n');
    format_flush(&out, file);
    vec_deinit(&out);
    vec_deinit(&rows);
}

/* Those who compare our table with their perf's should know why the two differ. */
static void explain_waking(const struct latency *latency)
{
    const struct recording *recording = latency->replay.input->recording;

    if (latency->replay.wakeup_kind == SCHED_RECORD_WAKING && !latency->replay.contents.waits &&
        release_is_before(recording->recorder_version, 6, 2))
        notice("the wake-ups are those of sched_waking, which 'perf sched latency' 6.1 overlooks; "
               "--as-perf-6.1 gives its figures");
}

bool latency_print(FILE *file, struct input *input, const struct latency_style *style,
                   struct error *error)
{
    struct latency latency = {.replay = {.take_switch = take_switch,
                                         .take_wakeup = take_wakeup,
                                         .take_note = take_note,
                                         .forget = forget,
                                         .context = &latency,
                                         .state_size = sizeof(struct latency_row),
                                         .ignores_waking = style->as_old_perf},
                              .style = style,
                              .has_runtime_notes =
                                  style->as_old_perf ||
                                  sched_find_tracepoint(input->recording, "sched_stat_runtime")};

    if (!replay_init(&latency.replay, input, error))
        return false;

    bool done = replay_run(&latency.replay, error);

    if (done) {
        print_table(file, &latency);
        replay_print_notes(&latency.replay);
        explain_waking(&latency);
    }
    replay_deinit(&latency.replay);
    return done;
}
