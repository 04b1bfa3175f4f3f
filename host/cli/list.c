#include "host/cli/command.h"
#include "host/cli/launch_options.h"

extern const struct subcommand list_command;

static int run(char **argv)
{
    return launch_options_relay(&list_command, argv);
}

const struct subcommand list_command = {
    .name = "list",
    .usage = LAUNCH_USAGE " [options] [hw|sw|cache|pmu|tracepoint|TEXT]...",
    .summary = "Show the events that a board has.",
    .max_operands = INT32_MAX,
    .run = run,
};
