#include "host/view/sched/sched.h"
#include "host/base/memory.h"
#include "host/cli/input_command.h"

extern const struct subcommand sched_command;

struct sched_args {
    const char *action, *sort;
    bool ignored;
    struct latency_style latency;
    struct timehist_style timehist;
    struct map_style map;
    struct input_options input;
};

#define AT(member) offsetof(struct sched_args, member)
#define FILTER(member) AT(input.pipeline.filter.member)

/* clang-format off */
#define FORCE {'f', OPTION_FLAG, AT(ignored), "force", NULL, NULL}

static const struct option_spec latency_specs[] = {
    {'s', OPTION_TEXT, AT(sort), "sort", "KEYS", "latency: sort by avg, max, switch, runtime or pid"},
    {'p', OPTION_FLAG, AT(latency.by_thread), "pids", NULL, "latency: a row for each thread, not for each name"},
    {0, OPTION_FLAG, AT(latency.as_old_perf), "as-perf-6.1", NULL, "latency: leave out what perf 6.1 overlooks"},
    {0, OPTION_TEXT, FILTER(cpus), "CPU", "LIST", NULL},
    FORCE,
    {0},
};

static const struct option_spec timehist_specs[] = {
    {'s', OPTION_FLAG, AT(timehist.summary_only), "summary", NULL, "timehist: print only each thread's sums"},
    {'S', OPTION_FLAG, AT(timehist.with_summary), "with-summary", NULL, "timehist: print those after the switches"},
    {'w', OPTION_FLAG, AT(timehist.wakeups), "wakeups", NULL, "timehist: print wake-ups too"},
    {'M', OPTION_FLAG, AT(timehist.migrations), "migrations", NULL, "timehist: print migrations too"},
    {'n', OPTION_FLAG, AT(timehist.next), "next", NULL, "timehist: name the thread that comes next"},
    {'V', OPTION_FLAG, AT(timehist.cpu_visual), "cpu-visual", NULL, "timehist: add a column for each CPU"},
    {0, OPTION_FLAG, AT(timehist.state), "state", NULL, "timehist: show the state in which a thread leaves"},
    {'g', OPTION_FLAG, AT(timehist.stacks), "call-graph", NULL, "timehist: print stacks; on unless --no-call-graph"},
    {0, OPTION_NUMBER, AT(timehist.max_stack), "max-stack", "N", "timehist: print N frames of each (5)"},
    {'p', OPTION_TEXT, FILTER(pids), "pid", "LIST", "only these processes"},
    {'t', OPTION_TEXT, FILTER(tids), "tid", "LIST", "only these threads"},
    FORCE,
    {0},
};

static const struct option_spec map_specs[] = {
    {0, OPTION_FLAG, AT(map.compact), "compact", NULL, "map: only the CPUs that switch"},
    {0, OPTION_TEXT, FILTER(cpus), "cpus", "LIST", NULL},
    {0, OPTION_TEXT, FILTER(comms), "task-name", "LIST", NULL},
    FORCE,
    {0},
};
/* clang-format on */

static bool print_latency(const void *args, struct input *input, struct error *error)
{
    return latency_print(stdout, input, &((const struct sched_args *)args)->latency, error);
}

static bool print_timehist(const void *args, struct input *input, struct error *error)
{
    return timehist_print(stdout, input, &((const struct sched_args *)args)->timehist, error);
}

static bool print_map(const void *args, struct input *input, struct error *error)
{
    return map_print(stdout, input, &((const struct sched_args *)args)->map, error);
}

/* Each has options of its own, as in perf, where some letters mean two things. */
static const struct sched_action {
    const char *name;
    const struct option_spec *specs;
    bool (*print)(const void *args, struct input *input, struct error *error);
} actions[] = {
    {"latency", latency_specs, print_latency},
    {"lat", latency_specs, print_latency},
    {"timehist", timehist_specs, print_timehist},
    {"map", map_specs, print_map},
};

static const struct sched_action *find_action(const char *word)
{
    for (size_t i = 0; i < COUNT_OF(actions); i++)
        if (strcmp(actions[i].name, word) == 0)
            return &actions[i];
    return NULL;
}

static bool check(void *context, struct error *error)
{
    struct sched_args *args = context;

    if (!find_action(args->action))
        return error_set(error,
                         "'%s' is not latency, timehist or map; to record, use 'phost record "
                         "--sched'",
                         args->action);
    args->input.pipeline.skips_analyses = true;
    return filter_options_check_threads(&args->input.pipeline.filter, error) &&
           latency_style_sort(&args->latency, args->sort, error);
}

/* Without an action, --help lists the options of all. */
static struct option_spec *join_specs(void)
{
    VEC(struct option_spec) all = {0};

    for (size_t i = 0; i < COUNT_OF(actions); i++)
        for (const struct option_spec *spec = actions[i].specs; spec->name; spec++)
            vec_push(&all, *spec);
    vec_push(&all, (struct option_spec){0});
    return all.items;
}

static int run(char **argv)
{
    struct sched_args args = {.sort = "avg,max,switch,runtime",
                              .timehist = {.stacks = true, .max_stack = 5}};
    struct option_spec *all = join_specs();
    struct input_command command = {
        &sched_command,         all, &args, &args.input, .takes_filters = true, .check = check,
        .operand = &args.action};

    /* perf takes -i before the action too. */
    for (char **word = argv + 1; *word && !command.work; word++) {
        const struct sched_action *action = find_action(*word);

        if (action && strcmp(word[-1], "-i") != 0 && strcmp(word[-1], "--input") != 0) {
            command.specs = action->specs;
            command.work = action->print;
        }
    }

    int status = input_command_run(&command, argv);

    free(all);
    return status;
}

const struct subcommand sched_command = {
    .name = "sched",
    .usage = "latency|timehist|map [options]",
    .summary = "Show how long threads waited for a CPU, or each switch.",
    .min_operands = 1,
    .max_operands = 1,
    .run = run,
};
