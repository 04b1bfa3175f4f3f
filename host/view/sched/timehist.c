/* A line each time that a thread leaves a CPU: how long it had been away before that run, how much
 * of that came after its wake-up, and how long it ran. */
#include "host/view/sched/timehist.h"

#include <inttypes.h>
#include <sys/param.h>

#include "host/view/common/format.h"

enum { NAME_WIDTH = 30, TIME_WIDTH = 9, MICROSECOND = 1000, MILLISECOND = 1000000 };

/* A wait's stack and its switch are two samples within this time. */
enum { SAME_SWITCH = 10 * MILLISECOND };

const char *timehist_name(struct timehist *timehist, const struct replay_thread *thread)
{
    struct buffer *name = &timehist->name;

    name->count = 0;
    if (!thread || thread->tid == SCHED_IDLE_TID)
        buffer_add_text(name, thread ? "<idle>" : "<unknown>");
    else if (thread->tid == thread->pid)
        buffer_printf(name, "%s[%d]", thread->comm, thread->tid);
    else
        buffer_printf(name, "%s[%d/%d]", thread->comm, thread->tid, thread->pid);
    return buffer_text(name);
}

void timehist_add_time(struct buffer *out, uint64_t nanoseconds, size_t width)
{
    format_decimal(out, nanoseconds / MILLISECOND, width, ' ');
    format_char(out, '.');
    format_decimal(out, nanoseconds % MILLISECOND / MICROSECOND, 3, '0');
    format_char(out, ' ');
}

static void release_line(struct timehist *timehist, struct buffer *line)
{
    if (!line->count)
        return;
    buffer_add(&timehist->out, line->items, line->count);
    format_char(&timehist->out, '\n');
    format_drain(&timehist->out, timehist->file);
    line->count = 0;
}

static struct buffer *start_line(struct timehist *timehist, uint64_t time)
{
    struct buffer *line = &timehist->lines[timehist->line_count++ % TIMEHIST_HELD_LINES];

    release_line(timehist, line);
    format_time(line, time, 8, false);
    format_char(line, ' ');
    return line;
}

/* The time, the CPU, perhaps `mark` in that CPU's place, and the thread. */
static struct buffer *start_row(struct timehist *timehist, uint64_t time, int cpu, char mark,
                                const struct replay_thread *thread)
{
    struct buffer *line = start_line(timehist, time);

    buffer_printf(line, "[%04d] ", cpu);
    if (timehist->style->cpu_visual) {
        format_char(line, ' ');
        for (size_t i = 0; i <= timehist->replay.cpus.count; i++)
            format_char(line, i == (size_t)cpu ? mark : (char)' ');
        format_char(line, ' ');
    }
    buffer_printf(line, " %-*s ", NAME_WIDTH, timehist_name(timehist, thread));
    return line;
}

static void add_heading(struct timehist *timehist)
{
    static const char rule[] = "------------------------------";
    static const char *const cells[][7] = {
        {"time", "cpu", "task name", "wait time", "sch delay", "run time", "state"},
        {"", "", "[tid/pid]", "(msec)", "(msec)", "(msec)", ""},
        {rule, rule, rule, rule, rule, rule, rule},
    };
    struct buffer *out = &timehist->out;

    for (size_t row = 0; row < 3; row++) {
        const char *const *cell = cells[row];

        buffer_printf(out, "%15.15s %6.6s ", cell[0], cell[1]);
        if (timehist->style->cpu_visual) {
            format_char(out, ' ');
            for (size_t cpu = 0; cpu <= timehist->replay.cpus.count; cpu++)
                format_char(out, (char)(row ? " -"[row - 1] : "0123456789abcdef"[cpu % 16]));
            format_char(out, ' ');
        }
        buffer_printf(out, " %-*s  %9.9s  %9.9s  %9.9s", NAME_WIDTH, cell[2], cell[3], cell[4],
                      cell[5]);
        if (timehist->style->state)
            buffer_printf(out, "  %5.5s", cell[6]);
        format_char(out, '\n');
    }
}

static bool is_scheduler(const struct frame *frame)
{
    const char *name = frame->kernel && frame->symbol ? frame->symbol->name : "";

    return strcmp(name, "schedule") == 0 || strcmp(name, "__schedule") == 0 ||
           strcmp(name, "preempt_schedule") == 0;
}

static void add_stack(const struct timehist *timehist, struct buffer *line,
                      const struct stack *stack)
{
    uint64_t shown = 0;
    char spare[24];

    for (unsigned i = 0; i < stack->depth && shown < timehist->style->max_stack; i++) {
        if (is_scheduler(stack->frames[i]))
            continue;
        buffer_add_text(line, shown++ ? " <- " : "   ");
        buffer_add_text(line, frame_name(stack->frames[i], spare));
    }
}

static void take_stack(void *context, struct replay_thread *thread,
                       const struct resolved_sample *sample)
{
    struct timehist *timehist = context;
    struct timehist_thread *state = thread->state;
    const struct replay *replay = &timehist->replay;

    if ((size_t)sample->cpu < replay->cpus.count &&
        replay->cpus.items[sample->cpu].current == thread)
        state->stack = sample->stack;
    else if (state->last_line && timehist->line_count - state->last_line < TIMEHIST_HELD_LINES &&
             sample->time - state->left_at < SAME_SWITCH)
        add_stack(timehist, &timehist->lines[(state->last_line - 1) % TIMEHIST_HELD_LINES],
                  sample->stack);
    state->last_line = 0;
}

static void forget(void *thread)
{
    struct timehist_thread *state = thread;

    state->left_at = state->woken_at = 0;
    state->stack = NULL;
}

struct run_times {
    uint64_t end, wait, delay, run;
};

static void count_run(struct timehist_thread *state, const struct run_times *times)
{
    double deviation = (double)times->run - state->mean_run;

    state->min_run = state->runs++ ? MIN(state->min_run, times->run) : times->run;
    state->max_run = MAX(state->max_run, times->run);
    state->mean_run += deviation / (double)state->runs;
    state->squared_deviations += deviation * ((double)times->run - state->mean_run);
    state->run_time += times->run;
    state->delay_time += times->delay;
    *(state->left_as == 'R'   ? &state->preempted_time
      : state->left_as == 'D' ? &state->io_time
                              : &state->sleep_time) += times->wait;
}

static void add_run(struct timehist *timehist, const struct replay_switch *change,
                    const struct run_times *times)
{
    const struct timehist_style *style = timehist->style;
    const struct replay_thread *next = change->next;
    struct timehist_thread *state = change->prev->state;
    bool is_idle = change->prev->tid == SCHED_IDLE_TID;
    struct buffer *line =
        start_row(timehist, times->end, change->cpu, is_idle ? 'i' : 's', change->prev);

    timehist_add_time(line, times->wait, 6);
    timehist_add_time(line, times->delay, 6);
    timehist_add_time(line, times->run, 6);
    if (style->state)
        buffer_printf(line, " %5c ", is_idle ? 'I' : change->record->prev_state);

    size_t start = line->count;

    if (style->next && next) {
        const char *comm = change->record->next.comm;

        buffer_printf(line, " next: %s[%d]", *comm ? comm : next->comm, next->tid);
    }
    if (style->next || style->wakeups)
        format_pad(line, start, NAME_WIDTH + (style->next ? 1 : 2));
    if (state->stack)
        add_stack(timehist, line, state->stack);
    else
        state->last_line = timehist->line_count;
}

/* A run is cut to the time that was asked for. Returns false if nothing of it is left. */
static bool measure_run(const struct timehist *timehist, const struct replay_switch *change,
                        struct run_times *times)
{
    const struct timehist_thread *state = change->prev->state;
    uint64_t start = change->since ? MAX(change->since, timehist->from) : 0;

    *times = (struct run_times){.end = MIN(change->time, timehist->to)};
    if (change->time < timehist->from || (start ?: change->time) > timehist->to)
        return false;
    if (start) {
        times->run = times->end - start;
        times->wait =
            state->left_at && state->left_at < change->since ? change->since - state->left_at : 0;
        times->delay = state->woken_at && state->woken_at < change->since
                           ? change->since - state->woken_at
                           : 0;
    }
    return replay_covers(&timehist->replay, change->cpu, start ?: times->end, &times->run);
}

static void take_switch(void *context, const struct replay_switch *change)
{
    struct timehist *timehist = context;
    struct run_times times;

    if (change->time >= timehist->from && (change->since ?: change->time) <= timehist->to) {
        timehist->last = MAX(timehist->last, MIN(change->time, timehist->to));
        timehist->first = timehist->first ?: timehist->last;
    }
    if (!change->prev)
        return;

    struct timehist_thread *state = change->prev->state;

    state->last_line = 0;
    if (!replay_shows_thread(&timehist->replay, change->prev)) {
        timehist->has_hidden_threads = true;
    } else if (measure_run(timehist, change, &times)) {
        count_run(state, &times);
        state->migrations +=
            !timehist->has_migration_notes && state->left_at && state->left_cpu != change->cpu;
        if (!timehist->style->summary_only)
            add_run(timehist, change, &times);
    }
    forget(state);
    state->left_at = change->time;
    state->left_cpu = change->cpu;
    state->left_as = change->record->prev_state;
}

/* NULL if the line is not to be shown. */
static struct buffer *start_remark(struct timehist *timehist, const struct record *record,
                                   char mark, const struct replay_thread *current, const char *verb,
                                   const struct replay_thread *subject)
{
    const struct replay *replay = &timehist->replay;

    if (timehist->style->summary_only || !replay_covers(replay, record->cpu, record->time, NULL) ||
        (!replay_shows_thread(replay, current) && !replay_shows_thread(replay, subject)))
        return NULL;

    struct buffer *line = start_row(timehist, record->time, record->cpu, mark, current);

    format_repeat(line, ' ', 3 * (2 + TIME_WIDTH) + 1);
    buffer_printf(line, "%s: %s", verb, timehist_name(timehist, subject));
    return line;
}

static void take_wakeup(void *context, const struct record *record, struct replay_thread *current,
                        struct replay_thread *woken)
{
    struct timehist *timehist = context;
    struct timehist_thread *state = woken->state;

    state->woken_at = state->woken_at ?: record->time;
    if (timehist->style->wakeups)
        start_remark(timehist, record, ' ', current, "awakened", woken);
}

static void take_note(void *context, const struct record *record, struct replay_thread *current,
                      struct replay_thread *subject, const struct sched_note *note)
{
    struct timehist *timehist = context;
    struct buffer *line;

    if (note->kind != SCHED_NOTE_MIGRATION)
        return;
    ((struct timehist_thread *)subject->state)->migrations +=
        replay_covers(&timehist->replay, record->cpu, record->time, NULL);
    if (timehist->style->migrations &&
        (line = start_remark(timehist, record, 'm', current, "migrated", subject)))
        buffer_printf(line, " cpu %d => %d", note->from_cpu, note->to_cpu);
}

static void take_gap(void *context, const struct record *record)
{
    struct timehist *timehist = context;

    if (timehist->style->summary_only)
        return;

    struct buffer *line = start_line(timehist, record->time);

    buffer_printf(line, "lost %" PRIu64 " events", record->lost);
    if (record->cpu != NO_CPU)
        buffer_printf(line, " on cpu %d", record->cpu);
}

bool timehist_print(FILE *file, struct input *input, const struct timehist_style *style,
                    struct error *error)
{
    struct timehist timehist = {
        .replay = {take_switch, take_wakeup, take_note, take_gap, forget,
                   style->stacks && !style->summary_only ? take_stack : NULL, &timehist,
                   .state_size = sizeof(struct timehist_thread)},
        .style = style,
        .file = file,
        .to = UINT64_MAX,
        .has_migration_notes = sched_find_tracepoint(input->recording, "sched_migrate_task")};

    if (!replay_init(&timehist.replay, input, error))
        return false;
    if (timehist.replay.filter)
        filter_time_span(timehist.replay.filter, &timehist.from, &timehist.to);
    if (!style->summary_only)
        add_heading(&timehist);

    bool done = replay_run(&timehist.replay, error);

    for (size_t i = 0; i < TIMEHIST_HELD_LINES; i++) {
        struct buffer *line = &timehist.lines[(timehist.line_count + i) % TIMEHIST_HELD_LINES];

        release_line(&timehist, line);
        vec_deinit(line);
    }
    if (done && (style->summary_only || style->with_summary))
        timehist_add_summary(&timehist);
    format_flush(&timehist.out, file);
    if (done)
        replay_print_notes(&timehist.replay);
    replay_deinit(&timehist.replay);
    vec_deinit(&timehist.out);
    vec_deinit(&timehist.name);
    return done;
}
