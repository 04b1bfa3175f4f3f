#include "host/cli/annotate_options.h"
#include "host/cli/command.h"
#include "host/cli/input_options.h"
#include "host/cli/launch_options.h"
#include "host/cli/receive_options.h"
#include "host/live/live_link.h"
#include "host/profile/data_keys.h"
#include "host/symbols/debuginfod.h"
#include "host/view/tui/live_text.h"
#include "shared/link/link_address.h"

extern const struct subcommand top_command;

#define SECONDS_MAX 1e6
#define DELAY_MIN 0.05

struct top_args {
    const char *delay, *half_life, *sort, *percent_limit;
    uint64_t entries;
    bool stdio, children, group, samples, periods, ignored;
    struct live_options live;
    struct annotate_options annotate;
    struct launch_request launch;
    struct receive_options receiving;
};

#define AT(member) offsetof(struct top_args, member)

/* clang-format off */
static const struct option_spec top_specs[] = {
    {'d', OPTION_TEXT, AT(delay), "delay", "SECONDS", "between refreshes (1); what is no number is taken for --dsos"},
    {0, OPTION_TEXT, AT(half_life), "half-life", "SECONDS", "a sample's weight halves in this time (5); 0 for never"},
    {'z', OPTION_FLAG, AT(live.zeroing), "zero", NULL, "show only the samples since the last refresh"},
    {'s', OPTION_TEXT, AT(sort), "sort", "KEYS", "sum by these keys of 'phost report' (dso,sym)"},
    {0, OPTION_FLAG, AT(children), "children", NULL, "count callees under their callers (default; --no-children)"},
    {0, OPTION_FLAG, AT(group), "group", NULL, "show a group's events side by side"},
    {'n', OPTION_FLAG, AT(samples), "show-nr-samples", NULL, "add a column of sample counts"},
    {0, OPTION_FLAG, AT(periods), "show-total-period", NULL, "add a column of periods"},
    {0, OPTION_TEXT, AT(percent_limit), "percent-limit", "PERCENT", "hide smaller entries"},
    {'K', OPTION_FLAG, AT(live.hide_kernel), "hide_kernel_symbols", NULL, "leave out samples in the kernel"},
    {'U', OPTION_FLAG, AT(live.hide_user), "hide_user_symbols", NULL, "leave out samples in user space"},
    {0, OPTION_FLAG, AT(stdio), "stdio", NULL, "print a table at each refresh, even on a terminal"},
    {0, OPTION_FLAG, AT(ignored), "tui", NULL, NULL},
    {'E', OPTION_NUMBER, AT(entries), "entries", "N", "the lines of such a table (20)"},
    {0},
};
/* clang-format on */

static bool parse_seconds(const char *text, double least, uint64_t *milliseconds)
{
    char *end;
    double seconds = strtod(text, &end);

    if (end == text || *end || !(seconds >= least && seconds <= SECONDS_MAX))
        return false;
    *milliseconds = (uint64_t)(seconds * 1000 + 0.5);
    return true;
}

static bool check_view(struct top_args *args, struct browser_options *view, struct error *error)
{
    struct live_options *live = &args->live;

    /* -d is the delay in perf top, and the objects in report and annotate. */
    if (args->delay[strspn(args->delay, "0123456789.-")])
        live->pipeline.filter.objects = args->delay;
    else if (!parse_seconds(args->delay, DELAY_MIN, &live->refresh_ms))
        return error_set(error, "--delay needs a number of seconds, %g or more", DELAY_MIN);
    if (!parse_seconds(args->half_life, 0, &live->half_life_ms))
        return error_set(error, "--half-life needs a number of seconds");
    if (live->hide_kernel && live->hide_user)
        return error_set(error, "-K and -U together leave nothing to show");
    *view = (struct browser_options){
        .histogram = {.children = args->children, .relative = true},
        .annotate = &args->annotate,
        .call_order = args->children ? CALLS_CALLEES : CALLS_CALLERS,
        .group = args->group,
        .show_samples = args->samples,
        .show_period = args->periods,
    };
    return percent_parse(args->percent_limit, &view->percent_limit, error) &&
           sort_order_parse(&view->histogram.order, args->sort, error) &&
           (!sort_order_has_data(&view->histogram.order) ||
            error_set(error, "only 'phost report' sorts by data; record with -d first"));
}

static const char *only_item(const struct option_list *list)
{
    return list->count ? list->items[list->count - 1] : NULL;
}

/* With a LINK the agent is already running, so -C, -e, -p and -t filter its samples on the desk. */
static bool check_link(struct top_args *args, const struct option_result *parsed,
                       struct error *error)
{
    const struct record_options *record = &args->launch.record;
    struct filter_options *filter = &args->live.pipeline.filter;
    struct link_address address;

    if (parsed->operand_count != 1)
        return error_set(error, "give one LINK, or one of --ssh, --adb and --console");
    if (record->frequency || record->period || record->duration || record->ring_size ||
        record->off_cpu || record->sched || record->overwrite || record->trigger)
        return error_set(error, "with a LINK, how to sample is for 'ptarget record' on the board");
    if (record->events.count > 1 || record->pids.count > 1 || record->tids.count > 1)
        return error_set(error, "with a LINK, -e, -p and -t take one list each, with commas");
    filter->cpus = record->cpus;
    filter->events = only_item(&record->events);
    filter->pids = only_item(&record->pids);
    filter->tids = only_item(&record->tids);
    args->live.receiver.link = parsed->operands[0];

    const char *problem = link_address_parse(&address, parsed->operands[0]);

    return !problem || error_set(error, "%s: %s", parsed->operands[0], problem);
}

static bool check_source(struct top_args *args, const struct option_result *parsed,
                         struct error *error)
{
    struct record_options *record = &args->launch.record;

    args->receiving.token = record->token;
    args->receiving.link_timeout = record->link_timeout;
    if (!receive_options_apply(&args->receiving, &args->live.receiver, error))
        return false;
    if (!launch_request_given(&args->launch))
        return check_link(args, parsed, error);
    /* Like perf top, it watches the whole board unless it is told what to watch. */
    record->all_cpus |=
        !parsed->operand_count && !record->pids.count && !record->tids.count && !record->cpus;
    return launch_request_check(&args->launch, parsed->operands, error);
}

static int show(const struct top_args *args, struct browser_options *view)
{
    struct error error;
    int status = STATUS_OK;

    view->live = live_create(&args->live);
    if (args->stdio || !browser_available())
        live_print(stdout, view, args->entries);
    else if (!browser_run(NULL, view, &error))
        status = command_fail(&error);
    return live_finish(view->live, &error) ? status : command_fail(&error);
}

static int launch_and_show(struct top_args *args, struct browser_options *view, char **command)
{
    const struct launch_options *where = &args->launch.launch;
    struct error error;
    struct launch *launch = launch_request_start(&args->launch, command, &error);

    if (!launch)
        return command_fail(&error);
    args->live.launch = launch;
    view->name = where->ssh ? where->ssh : where->console ? where->console : "adb";

    int status = show(args, view);

    return launch_finish(launch, &error) ? status : command_fail(&error);
}

static int run(char **argv)
{
    struct top_args args = {.delay = "1",
                            .half_life = "5",
                            .sort = "dso,sym",
                            .entries = 20,
                            .children = true,
                            .annotate = annotate_defaults,
                            .live = {.pipeline = input_defaults.pipeline, .refresh_ms = 1000}};
    const struct option_group groups[] = {
        {top_specs, &args},
        {receive_output_specs, &args.receiving},
        LAUNCH_GROUPS(&args.launch),
        {filter_specs, &args.live.pipeline.filter},
        {symbol_specs, &args.live.pipeline},
        {annotate_specs, &args.annotate},
        {0},
    };
    struct browser_options view;
    struct option_result parsed;
    struct error error;
    int status;

    if (!command_parse(&top_command, groups, argv, &parsed, &status))
        return status;
    if (!check_view(&args, &view, &error) || !check_source(&args, &parsed, &error) ||
        !filter_options_check(&args.live.pipeline.filter, &error))
        return command_misused(&top_command, &error);
    receiver_catch_dump_signal();
    debuginfod_shorten_timeouts();
    args.launch.launch.output = args.receiving.output;
    args.launch.symbols = &args.live.pipeline.symbols;

    /* A wrong --symfs or -k should show now, and not when the board has been started. */
    struct resolver *trial = resolver_create(&args.live.pipeline.symbols, &error);

    if (!trial)
        return command_fail(&error);
    resolver_destroy(trial);
    args.receiving.symbols.symfs = args.live.pipeline.symbols.symfs;
    args.receiving.symbols.buildid_dir = args.live.pipeline.symbols.buildid_dir;
    view.name = args.live.receiver.link;
    return view.name ? show(&args, &view) : launch_and_show(&args, &view, parsed.operands);
}

const struct subcommand top_command = {
    .name = "top",
    .usage = "[options] LINK | " LAUNCH_USAGE " [-- COMMAND...]",
    .summary = "Watch a board's profile live.",
    .max_operands = INT32_MAX,
    .run = run,
};
