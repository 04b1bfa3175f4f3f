/* A line for each switch, with a column for each CPU that says who has it. */
#include <inttypes.h>

#include "host/view/common/format.h"
#include "host/view/sched/replay.h"
#include "host/view/sched/sched.h"

/* A label is a letter and a digit, as in A0. After Z9 they come round again. */
enum { LETTERS = 26, LABELS = LETTERS * 10 };

struct map_thread {
    char label[3];
    unsigned number, renames_shown;
};

struct cpu_map {
    struct replay replay;
    const struct map_style *style;
    FILE *file;
    struct buffer out;
    VEC(int) columns;
    const struct replay_thread *owners[LABELS]; /* Who was last announced under each label. */
    unsigned labels_given;
    bool has_shown_idle;
};

static bool add_column(struct cpu_map *map, int cpu)
{
    vec_each(column, &map->columns)
        if (*column == cpu)
            return false;
    vec_push(&map->columns, cpu);
    return true;
}

/* Returns whether the reader has to be told what the label stands for. */
static bool label_thread(struct cpu_map *map, const struct replay_thread *thread)
{
    struct map_thread *state = thread->state;
    bool is_news;

    if (thread->tid == SCHED_IDLE_TID) {
        strcpy(state->label, ". ");
        is_news = !map->has_shown_idle;
        map->has_shown_idle = true;
        return is_news;
    }
    if (!state->label[0]) {
        state->number = map->labels_given++ % LABELS;
        state->label[0] = (char)('A' + state->number % LETTERS);
        state->label[1] = (char)('0' + state->number / LETTERS);
    }
    is_news = map->owners[state->number] != thread || state->renames_shown != thread->renames;
    map->owners[state->number] = thread;
    state->renames_shown = thread->renames;
    return is_news;
}

/* A thread that the filters hide is a dash, and one that is unknown is blank. */
static const char *label_of(const struct cpu_map *map, const struct replay_thread *thread)
{
    if (!thread)
        return "";
    if (thread->tid != SCHED_IDLE_TID && !replay_shows_thread(&map->replay, thread))
        return "- ";
    return ((const struct map_thread *)thread->state)->label;
}

static void add_cell(struct cpu_map *map, int cpu, int switching)
{
    if (!replay_shows_cpu(&map->replay, cpu))
        return;
    format_char(&map->out, cpu == switching ? '*' : ' ');
    format_text(&map->out, label_of(map, map->replay.cpus.items[cpu].current), 2);
    format_char(&map->out, ' ');
}

static void take_switch(void *context, const struct replay_switch *change)
{
    struct cpu_map *map = context;
    const struct replay *replay = &map->replay;
    const struct replay_thread *next = change->next;
    bool shows_next = next && replay_shows_thread(replay, next);

    if (!replay_covers(replay, change->cpu, change->time, NULL) ||
        (!shows_next && !replay_shows_thread(replay, change->prev)))
        return;

    bool is_news = next && (shows_next || next->tid == SCHED_IDLE_TID) && label_thread(map, next);
    bool is_new_cpu = map->style->compact && add_column(map, change->cpu);

    buffer_add_text(&map->out, "  ");
    vec_each(column, &map->columns)
        add_cell(map, *column, change->cpu);
    for (size_t cpu = 0; !map->style->compact && cpu < replay->cpus.count; cpu++)
        add_cell(map, (int)cpu, change->cpu);
    buffer_add_text(&map->out, "  ");
    format_time(&map->out, change->time, 5, false);
    buffer_add_text(&map->out, " secs ");
    if (is_news)
        buffer_printf(&map->out, "%s => %s:%d", label_of(map, next), next->comm, next->tid);
    if (is_new_cpu)
        buffer_printf(&map->out, " (CPU %d)", change->cpu);
    format_char(&map->out, '\n');
    format_drain(&map->out, map->file);
}

static void take_gap(void *context, const struct record *record)
{
    struct cpu_map *map = context;

    buffer_printf(&map->out, "  lost %" PRIu64 " events\n", record->lost);
}

bool map_print(FILE *file, struct input *input, const struct map_style *style, struct error *error)
{
    struct cpu_map map = {.replay = {.take_switch = take_switch,
                                     .take_gap = take_gap,
                                     .context = &map,
                                     .state_size = sizeof(struct map_thread)},
                          .style = style,
                          .file = file};

    if (!replay_init(&map.replay, input, error))
        return false;

    bool done = replay_run(&map.replay, error);

    format_flush(&map.out, file);
    if (done)
        replay_print_notes(&map.replay);
    replay_deinit(&map.replay);
    vec_deinit(&map.out);
    vec_deinit(&map.columns);
    return done;
}
