/* What the agent of MINIMAL=1 has: `record`, by perf events. These take the place of the files that
 * toolchains/agent.mk leaves out. */
#include "target/commands/command.h"
#include "target/commands/command_table.h"
#include "target/commands/source_table.h"
#include "target/minimal/minimal.h"
#include "target/say.h"
#include "target/sources/perf/perf_source.h"

bool minimal_refuse(const char *what)
{
    return say("%s needs the full agent; this one was built with MINIMAL=1", what);
}

static int refuse_command(char **arguments)
{
    minimal_refuse(arguments[0]);
    return EXIT_USAGE;
}

const struct command command_table[] = {
    {"record", record_main, "sample a command, tasks or the system, and send that to phost"},
    {"stat", refuse_command, "not in this minimal agent"},
    {"list", refuse_command, "not in this minimal agent"},
    {"doctor", refuse_command, "not in this minimal agent"},
    {0},
};

const struct source *const source_table[] = {&perf_source, NULL};
