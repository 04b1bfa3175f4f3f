/* The options of the commands that start an agent themselves. */
#pragma once

#include "host/cli/command.h"
#include "host/link/launch/launch.h"
#include "host/symbols/resolver.h"
#include "shared/record_options.h"

/* Zero it, and put LAUNCH_GROUPS(&it) into the command's option groups. */
struct launch_request {
    struct launch_options launch;
    struct record_options record;
    const struct resolver_options *symbols; /* Where the functions of --probe are looked up. */
};

extern const struct option_spec launch_specs[];

#define LAUNCH_USAGE "(--console CONSOLE | --ssh DEST | --adb [SERIAL])"

/* clang-format off */
#define LAUNCH_GROUPS(request)                    \
    {launch_specs, &(request)->launch},           \
    {record_target_specs, &(request)->record},    \
    {record_sampling_specs, &(request)->record}
/* clang-format on */

/* True if --console, --ssh or --adb was given. */
bool launch_request_given(const struct launch_request *request);
/* A failure is a usage error. `command` is the workload, NULL-terminated and maybe empty. */
bool launch_request_check(const struct launch_request *request, char *const *command,
                          struct error *error);
/* launch_start() with the record options and the command. */
struct launch *launch_request_start(const struct launch_request *request, char *const *command,
                                    struct error *error);

/* launch_run_job() with the words of `lead`, the options that were given in `groups`, and the
 * operands. Prints a failure, and returns the status to exit with. */
int launch_options_run(const struct launch_options *options, const char *const *lead,
                       const struct option_group *groups, char *const *operands, FILE *out);
/* The whole of a command that is the agent's of the same name, and has no options of its own. */
int launch_options_relay(const struct subcommand *command, char **argv);
