#include "host/cli/command.h"
#include "host/cli/receive_options.h"
#include "shared/link/link_address.h"

extern const struct subcommand receive_command;

static int run(char **argv)
{
    struct receive_options options = {.output = "perf.data"};
    const struct option_group groups[] = {{receive_output_specs, &options},
                                          {receive_link_specs, &options},
                                          {receive_fetch_specs, &options},
                                          {receive_switch_specs, &options},
                                          {0}};
    struct option_result parsed;
    struct link_address address;
    struct error error;
    int status = STATUS_OK;

    if (!command_parse(&receive_command, groups, argv, &parsed, &status))
        return status;

    struct receiver_options settings = {.link = parsed.operands[0]};
    const char *problem = link_address_parse(&address, settings.link);

    if (problem)
        error_set(&error, "%s: %s", settings.link, problem);
    if (problem || !receive_options_apply(&options, &settings, &error))
        return command_misused(&receive_command, &error);
    receiver_catch_dump_signal();

    struct receiver *receiver = receiver_create(&settings, &error);

    if (!receiver)
        return command_fail(&error);
    status = receiver_run(receiver, &error) ? STATUS_OK : command_fail(&error);
    if (!receiver_finish(receiver, &error))
        status = command_fail(&error);
    receiver_destroy(receiver);
    return status;
}

const struct subcommand receive_command = {
    .name = "receive",
    .usage = "[options] FILE | - | tcp:HOST:PORT | listen:[ADDRESS:]PORT | serial:DEVICE[,BAUD]",
    .summary = "Take an agent's stream from a link, and write perf.data.",
    .min_operands = 1,
    .max_operands = 1,
    .run = run,
};
