#include "host/cli/annotate_options.h"
#include "host/cli/command.h"
#include "host/cli/input_options.h"
#include "host/cli/launch_options.h"
#include "host/cli/receive_options.h"
#include "host/live/live_link.h"
#include "host/view/tui/live_text.h"
#include "shared/link_address.h"

extern const struct command top_command;

#define SECONDS_MAX 1e6
#define DELAY_LEAST 0.05

struct request {
    const char *delay, *half_life, *sort, *percent_limit;
    uint64_t entries;
    bool stdio, children, group, samples, periods, ignored;
    struct live_options live;
    struct annotate_options annotate;
    struct launch_request launch;
    struct receive_options receiving;
};

#define AT(member) offsetof(struct request, member)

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

static bool check_view(struct request *request, struct browser_options *view, struct error *error)
{
    struct live_options *live = &request->live;

    /* -d is the delay in perf top, and the objects in report and annotate. */
    if (request->delay[strspn(request->delay, "0123456789.-")])
        live->pipeline.filter.objects = request->delay;
    else if (!parse_seconds(request->delay, DELAY_LEAST, &live->refresh_ms))
        return error_set(error, "--delay needs a number of seconds, %g or more", DELAY_LEAST);
    if (!parse_seconds(request->half_life, 0, &live->half_life_ms))
        return error_set(error, "--half-life needs a number of seconds");
    if (live->hide_kernel && live->hide_user)
        return error_set(error, "-K and -U together leave nothing to show");
    *view = (struct browser_options){
        .histogram = {.children = request->children, .relative = true},
        .annotate = &request->annotate,
        .call_order = request->children ? CALLS_CALLEES : CALLS_CALLERS,
        .group = request->group,
        .show_samples = request->samples,
        .show_period = request->periods,
    };
    return percent_parse(request->percent_limit, &view->percent_limit, error) &&
           sort_order_parse(&view->histogram.order, request->sort, error);
}

static const char *only_item(const struct option_list *list)
{
    return list->count ? list->items[list->count - 1] : NULL;
}

/* Somebody else started the agent, so what would choose its samples filters them instead. */
static bool check_link(struct request *request, const struct option_result *parsed,
                       struct error *error)
{
    const struct record_options *record = &request->launch.record;
    struct filter_options *filter = &request->live.pipeline.filter;
    struct link_address address;

    if (parsed->operand_count != 1)
        return error_set(error, "give one LINK, or one of --ssh, --adb and --console");
    if (record->frequency || record->period || record->duration || record->ring_size ||
        record->off_cpu || record->overwrite)
        return error_set(error, "with a LINK, how to sample is for 'ptarget record' on the board");
    if (record->events.count > 1 || record->pids.count > 1 || record->tids.count > 1)
        return error_set(error, "with a LINK, -e, -p and -t take one list each, with commas");
    filter->cpus = record->cpus;
    filter->events = only_item(&record->events);
    filter->pids = only_item(&record->pids);
    filter->tids = only_item(&record->tids);
    request->live.receiver.link = parsed->operands[0];

    const char *problem = link_address_parse(&address, parsed->operands[0]);

    return !problem || error_set(error, "%s: %s", parsed->operands[0], problem);
}

static bool check_source(struct request *request, const struct option_result *parsed,
                         struct error *error)
{
    struct record_options *record = &request->launch.record;

    request->receiving.token = record->token;
    request->receiving.link_timeout = record->link_timeout;
    if (!receive_options_apply(&request->receiving, &request->live.receiver, error))
        return false;
    if (!launch_request_given(&request->launch))
        return check_link(request, parsed, error);
    /* Like perf top, it watches the whole board unless it is told what to watch. */
    record->all_cpus |=
        !parsed->operand_count && !record->pids.count && !record->tids.count && !record->cpus;
    return launch_request_check(&request->launch, parsed->operands, error);
}

static int show(const struct request *request, struct browser_options *view)
{
    struct error error;
    int status = STATUS_OK;

    view->live = live_create(&request->live);
    if (request->stdio || !browser_available())
        live_print(stdout, view, request->entries);
    else if (!browser_run(NULL, view, &error))
        status = command_fail(&error);
    return live_finish(view->live, &error) ? status : command_fail(&error);
}

static int launch_and_show(struct request *request, struct browser_options *view, char **command)
{
    const struct launch_options *where = &request->launch.launch;
    struct error error;
    struct launch *launch = launch_request_start(&request->launch, command, &error);

    if (!launch)
        return command_fail(&error);
    request->live.launch = launch;
    view->name = where->ssh ? where->ssh : where->console ? where->console : "adb";

    int status = show(request, view);

    return launch_finish(launch, &error) ? status : command_fail(&error);
}

static int run(char **argv)
{
    struct request request = {.delay = "1",
                              .half_life = "5",
                              .sort = "dso,sym",
                              .entries = 20,
                              .children = true,
                              .annotate = annotate_defaults,
                              .live = {.pipeline = input_defaults.pipeline, .refresh_ms = 1000}};
    const struct option_group groups[] = {
        {top_specs, &request},
        {receive_output_specs, &request.receiving},
        LAUNCH_GROUPS(&request.launch),
        {filter_specs, &request.live.pipeline.filter},
        {symbol_specs, &request.live.pipeline},
        {annotate_specs, &request.annotate},
        {0},
    };
    struct browser_options view;
    struct option_result parsed;
    struct error error;
    int status;

    if (!command_parse(&top_command, groups, argv, &parsed, &status))
        return status;
    if (!check_view(&request, &view, &error) || !check_source(&request, &parsed, &error) ||
        !filter_options_check(&request.live.pipeline.filter, &error))
        return command_misused(&top_command, &error);
    receiver_catch_dump_signal();
    request.launch.launch.output = request.receiving.output;

    /* A wrong --symfs or -k should show now, and not when the board has been started. */
    struct resolver *trial = resolver_create(&request.live.pipeline.symbols, &error);

    if (!trial)
        return command_fail(&error);
    resolver_destroy(trial);
    view.name = request.live.receiver.link;
    return view.name ? show(&request, &view) : launch_and_show(&request, &view, parsed.operands);
}

const struct command top_command = {
    .name = "top",
    .usage =
        "[options] LINK | (--ssh DEST | --adb [SERIAL] | --console DEVICE[,BAUD]) [-- COMMAND...]",
    .summary = "Watch a board's profile live.",
    .most_operands = INT32_MAX,
    .run = run,
};
