#include "host/base/file.h"
#include "host/cli/command.h"
#include "host/cli/launch_options.h"
#include "host/cli/stat_report.h"
#include "shared/stat_options.h"

extern const struct subcommand stat_command;

struct desk_output {
    const char *file;
    bool appends;
};

#define AT(field) offsetof(struct desk_output, field)

static const struct option_spec output_specs[] = {
    {'o', OPTION_TEXT, AT(file), "output", "FILE",
     "print there, on the desk, not to standard error"},
    {0, OPTION_FLAG, AT(appends), "append", NULL, "add to that file"},
    {0},
};

static FILE *open_output(const struct desk_output *output, struct error *error)
{
    if (!output->file || !output->appends)
        return output->file ? output_open(output->file, error) : stderr;

    FILE *out = fopen(output->file, "ae");

    if (!out)
        error_set(error, "%s: %m", output->file);
    return out;
}

static int count(char **argv)
{
    struct launch_request request = {0};
    struct stat_options options = {0};
    struct desk_output output = {0};
    const struct option_group groups[] = {{launch_specs, &request.launch},
                                          {record_target_specs, &request.record},
                                          {stat_specs, &options},
                                          {output_specs, &output},
                                          {0}};
    const struct option_group passed_on[] = {groups[1], groups[2], {0}};
    struct option_result parsed;
    struct error error;
    int status;

    if (!command_parse(&stat_command, groups, argv, &parsed, &status))
        return status;

    const char *problem = stat_options_check(&options);

    if (problem)
        error_set(&error, "%s", problem);
    if (problem || !launch_request_check(&request, parsed.operands, &error))
        return command_misused(&stat_command, &error);

    FILE *out = open_output(&output, &error);

    if (!out)
        return command_fail(&error);
    status = launch_options_run(&request.launch, (const char *[]){"stat", "--for-desk", NULL},
                                passed_on, parsed.operands, out);
    if (output.file && !output_close(out, output.file, &error) && status != STATUS_FAILURE)
        return command_fail(&error);
    return status;
}

static int run(char **argv)
{
    struct error error;

    if (argv[1] && strcmp(argv[1], "report") == 0)
        return stat_report_run(argv + 1);
    if (!argv[1] || strcmp(argv[1], "record") != 0)
        return count(argv);
    error_set(&error, "run 'ptarget stat record' on the board, or keep the text with -o");
    return command_misused(&stat_command, &error);
}

const struct subcommand stat_command = {
    .name = "stat",
    .usage = LAUNCH_USAGE " [options] [-- COMMAND...] | report [options]",
    .summary = "Count events on a board.",
    .max_operands = INT32_MAX,
    .command_follows = true,
    .run = run,
};
