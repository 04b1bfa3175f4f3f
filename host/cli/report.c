#include "host/base/memory.h"
#include "host/base/text.h"
#include "host/cli/annotate_options.h"
#include "host/cli/command.h"
#include "host/cli/input_options.h"
#include "host/cli/report_options.h"
#include "host/view/text/dump.h"
#include "host/view/text/event_text.h"
#include "host/view/text/record_stats.h"

extern const struct command report_command;

struct request {
    struct report_options report;
    struct input_options input;
    struct annotate_options annotate;
};

struct collection {
    struct profile *profile;
    struct thread_counts threads;
};

static void count_record(void *stats, const struct record *record)
{
    record_stats_add(stats, record);
}

static bool print_stats(const struct request *request, struct input *input, struct error *error)
{
    struct record_stats stats = {0};
    struct pipeline_sink sink = {.record = count_record, .context = &stats};

    input->file_order = true;

    bool done = input_run(input, &sink, error);

    if (done && request->report.json)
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

static bool collect(const struct request *request, struct input *input,
                    struct collection *collection, struct error *error)
{
    struct pipeline_sink sink = {
        .record = collect_record, .sample = collect_sample, .context = collection};

    if (!request->report.threads)
        return profile_load(collection->profile, input, error);
    if (!input_run(input, &sink, error))
        return false;
    if (!collection->threads.threads.count)
        notice("%s has no per-thread counts; record with -s, and mind that the kernel sends them "
               "only for child threads that end",
               input->name);
    return true;
}

static void say_why_empty(const struct input *input)
{
    uint64_t samples = 0;

    vec_each(weight, &pipeline_counts(input->pipeline)->unfiltered)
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

/* As in perf, a column that a filter leaves one value becomes a comment, unless it is the last key.
 */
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

static bool show(const struct request *request, const struct input *input,
                 const struct collection *collection, struct error *error)
{
    const struct report_options *options = &request->report;
    const struct filter_options *filter = &request->input.pipeline.filter;
    const struct profile *profile = collection->profile;
    struct report_style style;

    if (!report_options_style(options, has_callers(input->recording), &style, error))
        return false;
    if (!profile->rows.count)
        say_why_empty(input);
    if (options->json) {
        report_print_json(stdout, profile, &style, options->threads ? &collection->threads : NULL);
        return true;
    }
    if (options->header)
        event_text_print_header(stdout, input->recording);
    elide_column(&style, "dso", "dso", filter->objects);
    elide_column(&style, "comm", "comm", filter->comms);
    elide_column(&style, "sym", "symbol", filter->symbols);
    report_print_text(stdout, profile, &style);
    if (collection->threads.threads.count)
        thread_counts_print(stdout, &collection->threads, input->recording);
    return true;
}

static bool report(const struct request *request, struct input *input, struct error *error)
{
    const struct report_options *options = &request->report;
    bool of_records = options->stats || options->dump;

    input->file_order = options->file_order;
    if (options->header_only || (options->header && of_records && !options->json))
        event_text_print_header(stdout, input->recording);
    if (options->header_only)
        return true;
    if (of_records)
        return options->dump ? dump_print(stdout, input, error)
                             : print_stats(request, input, error);

    struct collection collection = {.profile = profile_create(input->recording, input->pipeline)};
    bool done =
        collect(request, input, &collection, error) && show(request, input, &collection, error);

    thread_counts_deinit(&collection.threads);
    profile_destroy(collection.profile);
    return done;
}

/* Also tells the pipeline how much of a stack the report needs. */
static bool check(struct request *request, struct error *error)
{
    const struct report_options *options = &request->report;
    struct pipeline_options *pipeline = &request->input.pipeline;
    struct report_style style;

    if (options->json && (options->dump || options->header_only))
        return error_set(error, "--json goes with neither -D nor --header-only");
    if (!report_options_style(options, true, &style, error))
        return false;
    if ((sort_order_has(&style.histogram.order, "srcline") ||
         sort_order_has(&style.histogram.order, "srcfile") ||
         style.histogram.call_key == CALLS_BY_LINE) &&
        !resolver_require_source("srcline or srcfile", error))
        return false;
    pipeline->max_stack = options->max_stack;
    pipeline->leaf_only = options->dump || options->stats ||
                          (!style.histogram.children && style.graph.mode == GRAPH_NONE);
    return filter_options_check(&pipeline->filter, error);
}

static int run(char **argv)
{
    struct request request = {report_defaults, input_defaults, annotate_defaults};
    const struct option_group groups[] = {
        {report_specs, &request.report},
        {input_specs, &request.input},
        {filter_specs, &request.input.pipeline.filter},
        {symbol_specs, &request.input.pipeline},
        {annotate_specs, &request.annotate},
        {0},
    };
    struct option_result parsed;
    struct error error;
    int status;

    if (!command_parse(&report_command, groups, argv, &parsed, &status))
        return status;
    if (!check(&request, &error))
        return command_misused(&report_command, &error);

    struct input *input = input_open(request.input.path, &request.input.pipeline, &error);

    if (!input)
        return command_fail(&error);
    status = report(&request, input, &error) ? STATUS_OK : command_fail(&error);
    input_close(input);
    return status;
}

const struct command report_command = {
    .name = "report",
    .usage = "[options]",
    .summary = "Show where the time went, by command, object and symbol.",
    .run = run,
};
