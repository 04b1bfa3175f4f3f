#include "host/base/file.h"
#include "host/cli/command.h"
#include "host/cli/launch_options.h"
#include "shared/stat_options.h"

extern const struct subcommand stat_command;

static const struct option_spec output_specs[] = {
    {'o', OPTION_TEXT, 0, "output", "FILE", "print there, on the desk, not to standard error"},
    {0},
};

static int run(char **argv)
{
    struct launch_request request = {0};
    struct stat_options options = {0};
    const char *output = NULL;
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

    FILE *out = output ? output_open(output, &error) : stderr;

    if (!out)
        return command_fail(&error);
    status = launch_options_run(&request.launch, (const char *[]){"stat", "--for-desk", NULL},
                                passed_on, parsed.operands, out);
    if (output && !output_close(out, output, &error) && status != STATUS_FAILURE)
        return command_fail(&error);
    return status;
}

const struct subcommand stat_command = {
    .name = "stat",
    .usage = LAUNCH_USAGE " [options] [-- COMMAND...]",
    .summary = "Count events on a board.",
    .max_operands = INT32_MAX,
    .command_follows = true,
    .run = run,
};
