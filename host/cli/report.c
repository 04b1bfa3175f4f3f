#include "host/base/memory.h"
#include "host/base/text.h"
#include "host/cli/annotate_options.h"
#include "host/cli/input_command.h"
#include "host/cli/report_options.h"
#include "host/profile/data_keys.h"
#include "host/view/text/dump.h"
#include "host/view/text/event_text.h"
#include "host/view/text/record_stats.h"
#include "host/view/tui/browser.h"

extern const struct subcommand report_command;

struct report_args {
    struct report_options report; /* Must be first: report_specs has its offsets. */
    struct input_options input;
    struct annotate_options annotate;
    bool browses;
};

struct collection {
    struct profile *profile;
    struct thread_counts threads;
};

static void count_record(void *stats, const struct record *record)
{
    record_stats_add(stats, record);
}

static bool print_stats(const struct report_args *args, struct input *input, struct error *error)
{
    struct record_stats stats = {0};
    struct pipeline_sink sink = {.record = count_record, .context = &stats};

    input->file_order = true;

    bool done = input_run(input, &sink, error);

    if (done && args->report.json)
        record_stats_print_json(stdout, &stats, input->recording);
    else if (done)
        record_stats_print(stdout, &stats, input->recording);
    record_stats_deinit(&stats);
    return done;
}

static void collect_record(void *context, const struct record *record)
{
    struct collection *collection = context;

    thread_counts_add(&collection->threads, collection->profile->recording, record);
}

static void collect_sample(void *context, const struct resolved_sample *sample)
{
    profile_add(((struct collection *)context)->profile, sample);
}

static bool collect(const struct report_args *args, struct input *input,
                    struct collection *collection, struct error *error)
{
    struct pipeline_sink sink = {
        .record = collect_record, .sample = collect_sample, .context = collection};

    if (args->browses)
        return browser_load(input, collection->profile, error);
    if (!args->report.threads)
        return input_load_profile(input, collection->profile, error);
    if (!input_run(input, &sink, error))
        return false;
    if (!collection->threads.threads.count)
        notice("%s has no per-thread counts; %s", input->name,
               input->recording->events.count &&
                       input->recording->events.items[0]->attr.inherit_stat
                   ? "it was made with -s, but the kernel sent no READ record"
                   : "record with -s");
    return true;
}

static void explain_empty(const struct input *input)
{
    uint64_t samples = 0;

    vec_each(weight, &pipeline_provenance(input->pipeline)->counts.unfiltered)
        samples += weight->samples;
    notice(samples ? "%s has no samples that pass the filters" : "%s has no samples", input->name);
}

static bool has_callers(const struct recording *recording)
{
    vec_each(event, &recording->events)
        if (event_has_callers(*event))
            return true;
    return false;
}

/* As in perf, if a filter leaves only one value in a column, the column is dropped and the value
 * printed in a comment. The last key is never dropped. */
static void elide_column(struct report_style *style, const char *name, const char *label,
                         const char *list)
{
    if (list && !strchr(list, ',') && !strstr(list, "file://") &&
        report_style_drop_key(style, name) && !style->quiet) {
        char *value = text_clean(memory_strdup(list));

        printf("# %s: %s\n", label, value);
        free(value);
    }
}

static bool browse(const struct report_args *args, const char *name, const struct profile *profile,
                   const struct report_style *style, struct error *error)
{
    struct browser_options options = {
        .histogram = style->histogram,
        .annotate = &args->annotate,
        .call_order = style->call_order,
        .group = style->group,
        .show_samples = args->report.samples,
        .show_period = args->report.periods,
        .percent_limit = style->min_percent,
        .search = style->symbol_part,
        .name = name,
    };

    return browser_run(profile, &options, error);
}

static bool show(const struct report_args *args, const struct input *input,
                 const struct collection *collection, struct error *error)
{
    struct report_options chosen = args->report, *options = &chosen;
    const struct filter_options *filter = &args->input.pipeline.filter;
    const struct profile *profile = collection->profile;
    struct report_style style;

    /* All tables have the same columns, and those of --kmem's tracepoints are of counts. */
    vec_each(event, &input->recording->events)
        chosen.sizes |= (*event)->traits.unit == UNIT_BYTES && !profile->provenance->kmem;
    if (!report_options_style(options, has_callers(input->recording), &style, error))
        return false;
    if (args->browses && profile->rows.count)
        return browse(args, input->name, profile, &style, error);
    if (!profile->rows.count)
        explain_empty(input);
    if (options->json) {
        report_print_json(stdout, profile, &style, options->threads ? &collection->threads : NULL);
        return true;
    }
    if (options->header)
        event_text_print_header(stdout, input->recording);
    /* With --children, callers get rows too, so these columns still have several values. */
    if (!style.histogram.children)
        elide_column(&style, "dso", "dso", filter->objects);
    elide_column(&style, "comm", "comm", filter->comms);
    if (!style.histogram.children)
        elide_column(&style, "sym", "symbol", filter->symbols);
    style.threads = input->threads;
    report_print_text(stdout, profile, &style);
    if (collection->threads.threads.count)
        thread_counts_print(stdout, &collection->threads, input->recording);
    return true;
}

/* --mem-mode shows its usual columns, whichever of them were recorded. */
static bool check_data(const struct report_options *options, const struct input *input,
                       struct error *error)
{
    struct report_style style;

    if (!options->memory_mode)
        return report_options_style(options, true, &style, error) &&
               (sort_order_check_data(&style.histogram.order, input->recording, error) ||
                error_prefix(error, "%s", input->name));
    return recording_sample_fields(input->recording) & PERF_SAMPLE_DATA_SRC ||
           error_set(error, "%s: --mem-mode needs data sources; record with -d -W", input->name);
}

static bool report(const void *context, struct input *input, struct error *error)
{
    const struct report_args *args = context;
    const struct report_options *options = &args->report;
    bool of_records = options->stats || options->dump;

    input->file_order = options->file_order;
    if (options->header_only || (options->header && of_records && !options->json))
        event_text_print_header(stdout, input->recording);
    if (options->header_only)
        return true;
    if (of_records)
        return options->dump ? dump_print(stdout, input, error) : print_stats(args, input, error);
    if (!check_data(options, input, error))
        return false;

    struct collection collection = {
        .profile = profile_create(input->recording, pipeline_provenance(input->pipeline))};
    bool done = collect(args, input, &collection, error) && show(args, input, &collection, error);

    thread_counts_deinit(&collection.threads);
    profile_destroy(collection.profile);
    return done;
}

/* Whether an option asks for something that only the text has. */
static bool needs_text(const struct report_options *options)
{
    return options->stdio || options->json || options->stats || options->dump || options->threads ||
           options->header || options->header_only || options->hierarchy || options->by_mode ||
           options->separator || options->fields || options->quiet;
}

/* Also tells the pipeline how much detail the report needs. */
static bool check(void *context, struct error *error)
{
    struct report_args *args = context;
    const struct report_options *options = &args->report;
    struct pipeline_options *pipeline = &args->input.pipeline;
    struct report_style style;

    if (options->json && (options->dump || options->header_only))
        return error_set(error, "--json goes with neither -D nor --header-only");
    if (!report_options_style(options, true, &style, error))
        return false;

    const struct sort_order *order = &style.histogram.order;
    bool by_line = sort_order_has(order, "srcline") || sort_order_has(order, "srcfile");

    if ((by_line || style.histogram.call_key == CALLS_BY_LINE) &&
        !resolver_require_source("srcline or srcfile", error))
        return false;
    args->browses = !needs_text(options) && browser_available();
    if (options->tui && !options->stdio && !args->browses)
        notice("--tui needs a terminal, and no option that only the text has; printing text");
    pipeline->max_stack = options->max_stack;
    pipeline->by_data = sort_order_has_data(order);
    pipeline->weighs_by_cost = options->memory_mode;
    pipeline->leaf_only =
        options->dump || options->stats ||
        (!args->browses && !style.histogram.children && style.graph.mode == GRAPH_NONE);
    pipeline->merge_unmapped_callers = style.histogram.call_key == CALLS_BY_FUNCTION;
    if (!args->browses && !options->dump) {
        pipeline->by_function = !by_line && style.histogram.call_key == CALLS_BY_FUNCTION;
        pipeline->by_command = !sort_order_has(order, "pid") && !sort_order_has(order, "tid") &&
                               !sort_order_has(order, "cpu");
    }
    return true;
}

static int run(char **argv)
{
    struct report_args args = {.report = report_defaults, .annotate = annotate_defaults};
    const struct input_command command = {
        &report_command, report_specs,          &args,
        &args.input,     .takes_filters = true, .more = {annotate_specs, &args.annotate},
        .check = check,  .work = report};

    return input_command_run(&command, argv);
}

const struct subcommand report_command = {
    .name = "report",
    .usage = "[options]",
    .summary = "Show where the time went, by command, object and symbol.",
    .run = run,
};
