/* What the agent of MINIMAL=1 has: `record`, by perf events. These take the place of the files that
 * toolchains/agent.mk leaves out. */
#include "target/commands/command.h"
#include "target/commands/command_table.h"
#include "target/commands/sampler_choice.h"
#include "target/commands/source_table.h"
#include "target/say.h"
#include "target/sources/perf/perf_source.h"
#include "target/sources/session.h"

static int refuse_command(char **arguments)
{
    say("%s needs the full agent; this one was built with MINIMAL=1", arguments[0]);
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

bool sampler_choose(void)
{
    const struct record_options *options = &session.options;
    const struct {
        bool is_given;
        const char *name;
    } left_out[] = {
        {session.settings.sampler == SAMPLER_PTRACE, "--sampler ptrace"},
        {options->heap, "--heap"},
        {options->off_cpu, "--off-cpu"},
        {options->trigger && session.settings.sched, "--trigger late"},
        {session.settings.sched, "--sched"},
        {options->kmem, "--kmem"},
        {options->probes.count, "--probe"},
        {options->interrupt_registers, "--intr-regs"},
    };

    for (size_t i = 0; i < sizeof left_out / sizeof *left_out; i++)
        if (left_out[i].is_given)
            return say("%s needs the full agent; this one was built with MINIMAL=1",
                       left_out[i].name);
    return true;
}
