#include <unistd.h>

#include "host/cli/annotate_options.h"
#include "host/cli/command.h"
#include "host/cli/export_formats.h"
#include "host/cli/input_options.h"

extern const struct subcommand export_command;

struct export_args {
    const char *format, *path, *deadline;
    bool by_period;
    struct export_options options;
};

#define AT(field) offsetof(struct export_args, field)
static const struct option_spec specs[] = {
    {'f', OPTION_TEXT, AT(format), "format", "FORMAT",
     "html, folded, svg, pprof, speedscope, firefox, perfetto or perf"},
    {'o', OPTION_TEXT, AT(path), "output", "FILE", "where to write; - is standard output"},
    {0, OPTION_FLAG, AT(options.counts_samples), "samples", NULL,
     "count samples, whatever their weight (not html or perf)"},
    {0, OPTION_FLAG, AT(by_period), "period", NULL, "go by weight, which is the default"},
    {0, OPTION_LIST, AT(options.labels), "label", "KEY=VALUE", "label every sample (pprof)"},
    {0, OPTION_TEXT, AT(deadline), "deadline", "TIME", "a longer cycle is late (html, perfetto)"},
    {0},
};

static bool check_labels(const struct option_list *labels, struct error *error)
{
    for (unsigned i = 0; i < labels->count; i++) {
        const char *label = labels->items[i];

        if (label[0] == '=' || !strchr(label, '='))
            return error_set(error, "--label: '%s' is not KEY=VALUE", label);
    }
    return true;
}

static bool check_counting(const struct export_args *args, const struct export_format *format,
                           struct error *error)
{
    if (!args->options.counts_samples)
        return true;
    if (args->by_period)
        return error_set(error, "give --samples or --period, not both");
    if (!(format->traits & EXPORT_CAN_COUNT))
        return error_set(error,
                         "--samples: the %s format holds both weights and counts; leave it out",
                         format->name);
    return true;
}

static bool check_output(const struct export_format *format, const char *path,
                         const char *input_path, struct error *error)
{
    if (strcmp(path, "-") != 0)
        return export_spares_input(path, input_path ? input_path : "perf.data", error);
    if ((format->traits & EXPORT_IS_BINARY) && isatty(STDOUT_FILENO))
        return error_set(error, "the %s format is binary, and standard output is a terminal",
                         format->name);
    return true;
}

static int run(char **argv)
{
    struct export_args args = {.options.annotate = annotate_defaults};
    struct input_options source = input_defaults;
    const struct option_group groups[] = {{specs, &args},
                                          {input_specs, &source},
                                          {symbol_specs, &source.pipeline},
                                          {filter_specs, &source.pipeline.filter},
                                          {annotate_specs, &args.options.annotate},
                                          {0}};
    struct option_result parsed;
    struct error error;
    int status;

    if (!command_parse(&export_command, groups, argv, &parsed, &status))
        return status;

    const struct export_format *format = export_format_find(args.format, args.path, &error);

    if (!format)
        return command_misused(&export_command, &error);

    const char *path = args.path ? args.path : format->default_path;

    if (!deadline_option_parse(args.deadline, &args.options.deadline, &error) ||
        !check_labels(&args.options.labels, &error) || !check_counting(&args, format, &error) ||
        !filter_options_check(&source.pipeline.filter, &error) ||
        !check_output(format, path, source.path, &error))
        return command_misused(&export_command, &error);

    struct input *input = input_open(source.path, &source.pipeline, &error);

    if (!input)
        return command_fail(&error);

    bool ok = export_run(format, input, &args.options, path, &error);

    input_close(input);
    if (ok && !args.path && strcmp(path, "-") != 0)
        notice("wrote %s", path);
    return ok ? STATUS_OK : command_fail(&error);
}

const struct subcommand export_command = {
    .name = "export",
    .usage = "[--format FORMAT] [-o FILE] [options]",
    .summary = "Write a profile as one HTML page, or for another tool",
    .run = run,
};
