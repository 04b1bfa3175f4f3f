#include <inttypes.h>

#include "host/base/work_queue.h"
#include "host/cli/input_command.h"
#include "host/profile/trust.h"
#include "host/view/text/dump.h"
#include "host/view/text/event_text.h"
#include "host/view/text/script.h"

extern const struct subcommand script_command;

struct script_args {
    struct script_style style;
    struct option_list fields;
    bool debug, dump, header, header_only, since_start, since_previous, ignored;
    bool tasks, mappings, switches, losses;
    struct input_options input;
};

#define AT(member) offsetof(struct script_args, member)

/* clang-format off */
static const struct option_spec specs[] = {
    {'F', OPTION_LIST, AT(fields), "fields", "FIELDS", "what to print, as in comm,tid,time,ip,sym or +pid,-period"},
    {'G', OPTION_FLAG, AT(style.hide_chains), "hide-call-graph", NULL, "print no call chains"},
    {0, OPTION_NUMBER, AT(style.max_stack), "max-stack", "N", "print only the innermost N frames of a chain"},
    {0, OPTION_FLAG, AT(style.lines), "lines", NULL, "print one whole line for each frame"},
    {'U', OPTION_FLAG, AT(style.show_unresolved), "show-unresolved", NULL, "with --lines, also frames without a symbol"},
    {'d', OPTION_FLAG, AT(debug), "debug-mode", NULL, "only count lost and out-of-order samples"},
    {'L', OPTION_FLAG, AT(style.latency), "Latency", NULL, "print the command and the CPU as ftrace's latency format does"},
    {0, OPTION_FLAG, AT(style.nanoseconds), "ns", NULL, "print times with nine decimals"},
    {0, OPTION_FLAG, AT(since_start), "reltime", NULL, "print times since the first sample"},
    {0, OPTION_FLAG, AT(since_previous), "deltatime", NULL, "print times since the sample before"},
    {0, OPTION_FLAG, AT(style.full_source_paths), "full-source-path", NULL, "print srcline with its folders"},
    {0, OPTION_FLAG, AT(tasks), "show-task-events", NULL, "also print COMM, FORK and EXIT records"},
    {0, OPTION_FLAG, AT(mappings), "show-mmap-events", NULL, "also print MMAP records"},
    {0, OPTION_FLAG, AT(switches), "show-switch-events", NULL, "also print SWITCH records"},
    {0, OPTION_FLAG, AT(losses), "show-lost-events", NULL, "also print LOST records"},
    {0, OPTION_FLAG, AT(header), "header", NULL, "begin with the recording's facts"},
    {0, OPTION_FLAG, AT(header_only), "header-only", NULL, "print only those"},
    {'I', OPTION_FLAG, AT(header), "show-info", NULL, NULL},
    {'D', OPTION_FLAG, AT(dump), "dump-raw-trace", NULL, "print every record, as report -D does"},
    {'f', OPTION_FLAG, AT(ignored), "force", NULL, NULL},
    {0},
};
/* clang-format on */

#define TYPE(name) (UINT64_C(1) << PERF_RECORD_##name)

static bool check(void *context, struct error *error)
{
    struct script_args *args = context;
    struct script_style *style = &args->style;

    if (args->since_start && args->since_previous)
        return error_set(error, "give --reltime or --deltatime, not both");
    if (style->lines && args->fields.count)
        return error_set(error, "--lines has a fixed layout, and takes no -F");
    for (unsigned i = 0; i < args->fields.count; i++)
        if (!script_fields_parse(&style->fields, args->fields.items[i], error))
            return false;
    for (int i = 0; i < CLASSES; i++)
        if ((style->fields.by_class[i].added & FIELD_SRCLINE) &&
            !resolver_require_source("-F srcline", error))
            return false;
    style->threads = work_thread_count(args->input.pipeline.jobs);
    style->has_inlines = args->input.pipeline.inlines;
    style->show_repeats = args->input.pipeline.filter.events;
    style->clock = args->since_start      ? TIME_SINCE_START
                   : args->since_previous ? TIME_SINCE_PREVIOUS
                                          : TIME_AS_RECORDED;
    style->record_types = (args->tasks ? TYPE(COMM) | TYPE(FORK) | TYPE(EXIT) : 0) |
                          (args->mappings ? TYPE(MMAP) | TYPE(MMAP2) : 0) |
                          (args->switches ? TYPE(SWITCH) | TYPE(SWITCH_CPU_WIDE) : 0) |
                          (args->losses ? TYPE(LOST) | TYPE(LOST_SAMPLES) : 0);
    style->names_data = style->fields.by_class[CLASS_SOFTWARE].added & FIELD_ADDR;
    args->input.pipeline.follows_data = style->names_data;
    args->input.pipeline.transient = true;
    args->input.pipeline.leaf_only = style->hide_chains || args->debug || args->dump;
    return true;
}

static void ignore_sample(void *context, const struct resolved_sample *sample)
{
    (void)context;
    (void)sample;
}

static uint64_t lost_samples(const struct input *input)
{
    struct profile empty = {.recording = input->recording,
                            .provenance = pipeline_provenance(input->pipeline)};

    return trust_lost_samples(&empty);
}

static bool print_faults(struct input *input, struct error *error)
{
    if (!input_run(input, &(struct pipeline_sink){.sample = ignore_sample}, error))
        return false;
    printf("Misordered timestamps: %" PRIu64 "\nLost events: %" PRIu64 "\n",
           pipeline_provenance(input->pipeline)->counts.out_of_order, lost_samples(input));
    return true;
}

static void warn_of_missing_data(const struct input *input)
{
    const struct record_counts *counts = &pipeline_provenance(input->pipeline)->counts;
    uint64_t lost = lost_samples(input);
    bool sampled = false;

    vec_each(weight, &counts->unfiltered)
        sampled |= weight->samples != 0;
    if (!sampled)
        notice("%s has no samples", input->name);
    if (lost)
        notice("%s: %" PRIu64 " samples were lost; 'phost report' says where", input->name, lost);
    if (counts->unknown_ids)
        notice("%s: left out %" PRIu64
               " samples with an unknown id, which no event in the header has",
               input->name, counts->unknown_ids);
    trust_notice_unchecked(input->recording, pipeline_provenance(input->pipeline));
}

static bool print_samples(const struct script_style *style, struct input *input,
                          struct error *error)
{
    if (!script_fields_check(&style->fields, input->recording, error))
        return error_prefix(error, "%s", input->name);

    struct script *script = script_create(stdout, input->recording, input->pipeline, style);
    struct pipeline_sink sink = script_sink(script);
    bool done = input_run(input, &sink, error);

    script_destroy(script);
    if (done)
        warn_of_missing_data(input);
    return done;
}

static bool print(const void *context, struct input *input, struct error *error)
{
    const struct script_args *args = context;

    if (args->header || args->header_only)
        event_text_print_header(stdout, input->recording);
    if (args->header_only)
        return true;
    if (args->dump)
        return dump_print(stdout, input, error);
    return args->debug ? print_faults(input, error) : print_samples(&args->style, input, error);
}

static int run(char **argv)
{
    struct script_args args = {0};
    const struct input_command command = {
        &script_command,       specs,          &args,        &args.input,
        .takes_filters = true, .check = check, .work = print};

    return input_command_run(&command, argv);
}

const struct subcommand script_command = {
    .name = "script",
    .usage = "[options]",
    .summary = "Print every sample.",
    .run = run,
};
