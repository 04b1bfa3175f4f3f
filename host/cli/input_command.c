#include "host/cli/input_command.h"

int input_command_run(const struct input_command *run, char **argv)
{
    static const struct option_spec none[] = {{0}};
    struct input_options *options = run->input;
    const struct option_group groups[] = {
        {run->specs, run->args},
        {input_specs, options},
        {run->takes_filters ? filter_specs : none, &options->pipeline.filter},
        {symbol_specs, &options->pipeline},
        run->more,
        {0},
    };
    struct option_result parsed;
    struct error error;
    int status;

    *options = input_defaults;
    if (!command_parse(run->command, groups, argv, &parsed, &status))
        return status;
    if (run->operand)
        *run->operand = parsed.operands[0];
    if ((run->check && !run->check(run->args, &error)) ||
        !filter_options_check(&options->pipeline.filter, &error))
        return command_misused(run->command, &error);

    struct input *input = input_open(options->path, &options->pipeline, &error);

    status = input && run->work(run->args, input, &error) ? STATUS_OK : command_fail(&error);
    input_close(input);
    return status;
}
