#include "host/cli/stat_report.h"

#include <unistd.h>

#include "host/base/memory.h"
#include "host/cli/input_command.h"
#include "host/perfdata/stat_records.h"
#include "shared/stat_sheet.h"

/* Each round prints every event, so their number bounds what a small file can cost. */
enum { EVENTS_SHOWN_MAX = 1024 };

static const struct subcommand command = {
    .name = "stat report",
    .usage = "[options]",
    .summary = "Print the counts that 'stat record' has saved.",
};

struct stat_report_args {
    const char *separator;
    bool no_scale;
    struct input_options input;
};

#define AT(member) offsetof(struct stat_report_args, member)

static const struct option_spec specs[] = {
    {'x', OPTION_TEXT, AT(separator), "field-separator", "SEP", "print fields for a program"},
    {0, OPTION_FLAG, AT(no_scale), "no-scale", NULL, "don't scale multiplexed counts"},
    {0},
};

struct stat_replay {
    const struct stat_report_args *args;
    const struct recording *recording;
    struct stat_sheet sheet;
    /* By event: the sums of this round's counters, and of the last one's. */
    struct counter_reading sums[EVENTS_SHOWN_MAX], before[EVENTS_SHOWN_MAX];
    struct stat_count counts[EVENTS_SHOWN_MAX];
    uint64_t rounds, last_time;
};

static void take_differences(struct stat_replay *replay)
{
    size_t events = replay->recording->events.count;

    replay->sheet.count = events < EVENTS_SHOWN_MAX ? (unsigned)events : EVENTS_SHOWN_MAX;
    for (unsigned i = 0; i < replay->sheet.count; i++) {
        const struct event *event = replay->recording->events.items[i];
        struct counter_reading *sum = &replay->sums[i], *before = &replay->before[i];

        replay->counts[i] = (struct stat_count){.name = event->name,
                                                .type = event->attr.type,
                                                .config = event->attr.config,
                                                .value = sum->value - before->value,
                                                .enabled = sum->enabled - before->enabled,
                                                .running = sum->running - before->running,
                                                .is_unsupported = !sum->event};
        if (!replay->args->no_scale)
            stat_count_scale(&replay->counts[i]);
        *before = *sum;
        *sum = (struct counter_reading){0};
    }
}

static void print_round(struct stat_replay *replay, uint64_t time, bool is_interval)
{
    struct buffer title = {0};

    take_differences(replay);
    if (is_interval && !replay->rounds)
        stat_sheet_begin_intervals(&replay->sheet);
    if (is_interval)
        stat_sheet_print_interval(&replay->sheet, time, time - replay->last_time);
    if (!is_interval && !replay->rounds) {
        vec_each(word, &replay->recording->command_line)
            buffer_printf(&title, "%s%s", title.count ? " " : "'", *word);
        buffer_add_text(&title, title.count ? "'" : "''");
        stat_sheet_print_totals(&replay->sheet, buffer_text(&title), time, 0);
    }
    replay->rounds++;
    replay->last_time = time;
    vec_deinit(&title);
}

static void take_record(void *context, const struct record *record)
{
    struct stat_replay *replay = context;
    struct counter_reading one;
    uint64_t time;
    bool is_interval;

    if (stat_record_read_round(replay->recording, record, &time, &is_interval))
        print_round(replay, time, is_interval);
    if (!stat_record_read_counter(replay->recording, record, &one) ||
        one.event->index >= EVENTS_SHOWN_MAX)
        return;

    struct counter_reading *sum = &replay->sums[one.event->index];

    *sum = (struct counter_reading){one.event, sum->value + one.value, sum->enabled + one.enabled,
                                    sum->running + one.running};
}

static bool print(const void *context, struct input *input, struct error *error)
{
    const struct stat_report_args *args = context;
    struct stat_replay *replay = memory_alloc(1, sizeof *replay);

    replay->args = args;
    replay->recording = input->recording;
    replay->sheet = (struct stat_sheet){
        .fd = STDERR_FILENO, .separator = args->separator, .runs = 1, .counts = replay->counts};
    input->file_order = true;

    bool ok =
        input_run(input, &(struct pipeline_sink){.record = take_record, .context = replay}, error);

    if (ok && !replay->rounds)
        ok = error_set(error, "%s has no counts; make it with 'ptarget stat record'", input->name);
    if (ok && replay->sheet.error)
        ok = error_set(error, "standard error: %s", strerror(replay->sheet.error));
    if (ok && input->recording->events.count > EVENTS_SHOWN_MAX)
        notice("%s: only the first %d events are shown", input->name, EVENTS_SHOWN_MAX);
    free(replay);
    return ok;
}

int stat_report_run(char **argv)
{
    struct stat_report_args args = {0};

    return input_command_run(
        &(struct input_command){&command, specs, &args, &args.input, .work = print}, argv);
}
