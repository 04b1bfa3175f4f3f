#include "target/commands/sampler_choice.h"

#include <errno.h>

#include "target/notice.h"
#include "target/sources/perf/features.h"
#include "target/sources/ptrace/ptrace_source.h"

const char *sampler_perf_lack(bool needs_stacks, bool needs_switches)
{
    int error = features_refusal();

    if (error)
        return error == EACCES || error == EPERM ? "perf events are forbidden"
                                                 : "this kernel has no perf events";
    if (needs_stacks && !features_have(FEATURE_STACK_COPIES))
        return "this kernel's perf events can't copy stacks";
    if (needs_switches && !features_have(FEATURE_SWITCH_RECORDS))
        return "this kernel's perf events don't report switches";
    if (needs_switches && !features_have(FEATURE_KERNEL))
        return "perf events of the kernel are forbidden";
    return NULL;
}

bool sampler_choose(void)
{
    struct record_settings *settings = &session.settings;
    const char *lack = NULL, *refusal;

    if (settings->sampler == SAMPLER_AUTO && !settings->sched)
        lack = sampler_perf_lack(settings->call_graph >= CALL_GRAPH_DWARF, session.options.off_cpu);
    if (!lack && settings->sampler != SAMPLER_PTRACE)
        return true;
    refusal = ptrace_source_refusal();
    if (!refusal) {
        settings->sampler = SAMPLER_PTRACE;
        if (lack)
            notice("%s, so sampling by ptrace", lack);
        return true;
    }
    say("cannot sample by ptrace: %s", refusal);
    /* Perf events then settle for less, or say what they need. */
    return lack;
}
