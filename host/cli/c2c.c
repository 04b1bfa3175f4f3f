#include "host/base/words.h"
#include "host/cli/input_command.h"
#include "host/cli/report_options.h"
#include "host/profile/notes.h"
#include "host/view/text/c2c_text.h"

extern const struct subcommand c2c_command;

struct c2c_args {
    const char *action, *display, *coalesce, *call_graph;
    uint8_t node_info;
    bool stats_only, source, ignored;
    struct c2c_style style;
    struct cacheline_options lines;
    struct input_options input;
};

#define AT(member) offsetof(struct c2c_args, member)

/* clang-format off */
static const struct option_spec specs[] = {
    {0, OPTION_FLAG, AT(stats_only), "stats", NULL, "print only the totals"},
    {'d', OPTION_TEXT, AT(display), "display", "LOADS", "sort by tot, lcl or rmt HITMs, or by loads from a peer"},
    {'c', OPTION_TEXT, AT(coalesce), "coalesce", "KEYS", "split a line's offsets by pid, tid, iaddr (the default) or dso"},
    {'N', OPTION_COUNT, AT(node_info), "node-info", NULL, "show each node's shares; twice, its CPUs"},
    {'g', OPTION_OPTIONAL, AT(call_graph), "call-graph", "MODE,MIN,ORDER", "as in phost report"},
    {0, OPTION_FLAG, AT(lines.shows_all), "show-all", NULL, "also the lines with under 0.1% of those loads"},
    {0, OPTION_FLAG, AT(lines.pairs), "double-cl", NULL, "take two neighbouring lines as one"},
    {0, OPTION_FLAG, AT(style.full_symbols), "full-symbols", NULL, "don't shorten symbols and source lines"},
    {0, OPTION_FLAG, AT(source), "source", NULL, "show source lines (default; --no-source)"},
    {0, OPTION_FLAG, AT(ignored), "stdio", NULL, "print text, as it always does"},
    {'f', OPTION_FLAG, AT(ignored), "force", NULL, NULL},
    {0},
};
/* clang-format on */

static bool parse_coalesce(const char *text, unsigned *coalesce, struct error *error)
{
    for (size_t length; (length = word_next(&text)); text += length) {
        if (word_is("pid", text, length))
            *coalesce |= COALESCE_PID;
        else if (word_is("tid", text, length))
            *coalesce |= COALESCE_TID;
        else if (word_is("iaddr", text, length))
            *coalesce |= COALESCE_IADDR;
        else if (word_is("dso", text, length))
            *coalesce |= COALESCE_DSO;
        else if (!word_is("offset", text, length))
            return error_set(error, "--coalesce: '%.*s' is not pid, tid, iaddr or dso", (int)length,
                             text);
    }
    return true;
}

static bool check(void *context, struct error *error)
{
    struct c2c_args *args = context;
    struct c2c_style *style = &args->style;
    const struct report_options graph_options = {.call_graph = args->call_graph};
    struct report_style report;
    struct error no_source;

    if (strcmp(args->action, "report") != 0)
        return error_set(error, "'%s' is not 'report'; to record, use 'phost record -d -W'",
                         args->action);
    if (args->display && !c2c_display_find(args->display))
        return error_set(error, "--display: '%s' is not tot, lcl, rmt or peer", args->display);
    if (!parse_coalesce(args->coalesce, &args->lines.coalesce, error) ||
        !report_options_style(&graph_options, true, &report, error))
        return false;
    style->coalesce = args->coalesce;
    style->graph = report.graph;
    style->call_key = report.histogram.call_key;
    style->calls_outward = report.call_order == CALLS_CALLERS;
    style->node_detail = args->node_info < NODES_WITH_CPUS ? args->node_info : NODES_WITH_CPUS;
    style->shows_source = args->source && resolver_require_source("", &no_source);
    args->input.pipeline.follows_data = true;
    args->input.pipeline.leaf_only = args->stats_only || style->graph.mode == GRAPH_NONE;
    return true;
}

struct c2c_run {
    struct pipeline *pipeline;
    struct cachelines lines;
};

static void take_sample(void *context, const struct resolved_sample *sample)
{
    struct c2c_run *run = context;

    if (sample->event->derived || sample->event != sample->record->event)
        return;

    struct data_access access = pipeline_data_access(run->pipeline, sample->record);

    cachelines_add(&run->lines, sample, &access);
}

static void print(const struct c2c_args *args, const struct c2c_style *style, struct c2c_run *run)
{
    const struct profile of_notes = {.recording = run->lines.recording,
                                     .provenance = pipeline_provenance(run->pipeline)};
    const uint32_t *counts = run->lines.all.of;

    cachelines_finish(&run->lines);
    c2c_print_totals(stdout, &run->lines, style);
    if (!args->stats_only)
        c2c_print_tables(stdout, &run->lines, style);
    if (!counts[LOADS] && !counts[STORES])
        notice("no sample says that it was a load or a store; only a PMU's events for memory do, "
               "such as mem-loads");
    notes_print(&of_notes, "");
}

static bool report(const void *context, struct input *input, struct error *error)
{
    const struct c2c_args *args = context;
    const struct recording *recording = input->recording;
    struct c2c_style style = args->style;
    struct c2c_run run = {input->pipeline, {.recording = recording, .options = args->lines}};
    /* Arm's cores don't tell whether a line was modified. */
    bool is_arm64 =
        strcmp(recording->arch, "aarch64") == 0 || strcmp(recording->arch, "arm64") == 0;

    if (!(recording_sample_fields(recording) & PERF_SAMPLE_DATA_SRC))
        return error_set(error,
                         "%s has no data sources; record a PMU's events for memory with -d -W "
                         "--sample-cpu",
                         input->name);
    style.display = c2c_display_find(args->display ? args->display : is_arm64 ? "peer" : "tot");
    run.lines.options.contention = style.display->contention;

    bool done =
        input_run(input, &(struct pipeline_sink){.sample = take_sample, .context = &run}, error);

    if (done)
        print(args, &style, &run);
    cachelines_deinit(&run.lines);
    return done;
}

static int run(char **argv)
{
    struct c2c_args args = {.coalesce = "iaddr", .source = true};
    const struct input_command command = {
        &c2c_command,          specs,          &args,          &args.input,
        .takes_filters = true, .check = check, .work = report, .operand = &args.action};

    return input_command_run(&command, argv);
}

const struct subcommand c2c_command = {
    .name = "c2c",
    .usage = "report [options]",
    .summary = "Show the cache lines that CPUs take from each other.",
    .min_operands = 1,
    .max_operands = 1,
    .run = run,
};
