#include "host/cli/input_command.h"
#include "host/view/sched/sched.h"

extern const struct subcommand timechart_command;

enum { WIDTH_MIN = 100, WIDTH_MAX = 100000 };

struct timechart_args {
    struct timechart_style style;
    bool ignored;
    struct input_options input;
};

#define AT(member) offsetof(struct timechart_args, member)

/* clang-format off */
static const struct option_spec specs[] = {
    {'o', OPTION_TEXT, AT(style.output), "output", "FILE", "write this file, or - (output.svg)"},
    {'w', OPTION_NUMBER, AT(style.width), "width", "PIXELS", "the width of the time axis (1000)"},
    {'p', OPTION_TEXT, AT(style.process), "process", "LIST", "only the threads with these names or pids"},
    {'n', OPTION_NUMBER, AT(style.threads), "proc-num", "N", "at most N threads, those that ran the longest (200)"},
    {'P', OPTION_FLAG, AT(style.cpus_only), "power-only", NULL, "draw only the CPUs"},
    {'T', OPTION_FLAG, AT(style.threads_only), "tasks-only", NULL, "draw only the threads"},
    {0, OPTION_TEXT, AT(style.highlight), "highlight", "NAME|NS", "colour the runs of this name, or those at least this long"},
    {'f', OPTION_FLAG, AT(ignored), "force", NULL, NULL},
    {0},
};
/* clang-format on */

static bool check(void *context, struct error *error)
{
    struct timechart_args *args = context;

    if (args->style.width < WIDTH_MIN || args->style.width > WIDTH_MAX)
        return error_set(error, "--width takes %d to %d pixels", WIDTH_MIN, WIDTH_MAX);
    if (args->style.cpus_only && args->style.threads_only)
        return error_set(error, "-P and -T together leave nothing to draw");
    args->input.pipeline.skips_analyses = true;
    return filter_options_check_threads(&args->input.pipeline.filter, error);
}

static bool write_chart(const void *args, struct input *input, struct error *error)
{
    return timechart_write(input, &((const struct timechart_args *)args)->style, error);
}

static int run(char **argv)
{
    struct timechart_args args = {.style = {"output.svg", .width = 1000, .threads = 200}};
    const struct input_command command = {
        &timechart_command, specs, &args, &args.input, .takes_filters = true, .check = check,
        .work = write_chart};

    return input_command_run(&command, argv);
}

const struct subcommand timechart_command = {
    .name = "timechart",
    .usage = "[options]",
    .summary = "Draw what each CPU and each thread did, as an SVG.",
    .run = run,
};
