#include "host/cli/command.h"
#include "host/cli/input_options.h"
#include "host/probe/probe_value.h"
#include "shared/probe_spec.h"

extern const struct subcommand probe_command;

static int run(char **argv)
{
    struct pipeline_options options = input_defaults.pipeline;
    const struct option_group groups[] = {{symbol_specs, &options}, {0}};
    struct option_result parsed;
    struct probe_spec spec;
    struct buffer value = {0};
    struct error error;
    int status;

    if (!command_parse(&probe_command, groups, argv, &parsed, &status))
        return status;
    if (!probe_spec_parse(&spec, parsed.operands[0])) {
        error_set(&error, "'%s' is not FILE:FUNCTION", parsed.operands[0]);
        return command_misused(&probe_command, &error);
    }

    struct resolver *resolver = resolver_create(&options.symbols, &error);

    if (resolver && probe_value_complete(resolver, parsed.operands[0], &value, &error))
        puts(buffer_text(&value));
    else
        status = command_fail(&error);
    resolver_destroy(resolver);
    vec_deinit(&value);
    return status;
}

const struct subcommand probe_command = {
    .name = "probe",
    .usage = "[options] FILE:FUNCTION",
    .summary = "Print what 'ptarget record --probe' needs to time a function.",
    .min_operands = 1,
    .max_operands = 1,
    .run = run,
};
