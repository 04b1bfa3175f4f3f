#include "host/cli/command.h"
#include "host/cli/launch_options.h"

extern const struct subcommand doctor_command;

static int run(char **argv)
{
    return launch_options_relay(&doctor_command, argv);
}

const struct subcommand doctor_command = {
    .name = "doctor",
    .usage = LAUNCH_USAGE " [options]",
    .summary = "Say what a board can do, and what to change.",
    .run = run,
};
