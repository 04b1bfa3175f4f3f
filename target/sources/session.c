#include "target/sources/session.h"

#include <string.h>

#include "shared/sparse.h"
#include "target/control.h"
#include "target/exit_status.h"
#include "target/say.h"
#include "target/signals.h"

/* A command's end is signalled, but that of tasks which we attached to has to be looked for. */
#define BETWEEN_LOOKS (200 * MILLISECOND)

SPARSE struct session session;

static bool lists_registers(const struct record_options *options)
{
    return options->interrupt_registers && *options->interrupt_registers == '?';
}

int session_prepare(char **command)
{
    const struct record_options *options = &session.options;
    const char *problem = record_options_check(options, &session.settings);

    session.options.sched = session.settings.sched;
    session.options.overwrite = options->trigger ?: options->overwrite;
    session.options.all_cpus |= options->kmem || options->sched;
    if (!problem && !command[0] && !lists_registers(options) && !options->all_cpus &&
        !options->cpus && !options->pids.count && !options->tids.count)
        problem = "nothing to watch; give a command after --, or -a, -C, -p or -t";
    if (problem) {
        say("%s", problem);
        return EXIT_USAGE;
    }
    for (unsigned i = 0; i < options->events.count; i++) {
        unsigned first = session.events.count;

        if (!event_list_parse(&session.events, options->events.items[i]) ||
            !event_list_filter(&session.events, first, record_options_filter(options, i + 1)))
            return EXIT_USAGE;
    }
    return control_open(options) && session_prepare_run(command) ? 0 : EXIT_FAILED;
}

bool session_prepare_run(char **command)
{
    if (!workload_prepare(&session.workload, command, session.options.output))
        return false;
    signals_catch();
    return targets_init(&session.targets, &session.options, session.workload.pid);
}

void session_start(unsigned char without)
{
    session.started = kernel.now();
    control_start(&session.settings);
    workload_start(&session.workload, without);
}

bool session_mark_events(const char *name, bool on)
{
    bool found = false;

    for (unsigned i = 0; i < session.events.count; i++) {
        if (!*name || strcmp(session.events.items[i].name, name) == 0) {
            session.events.items[i].is_paused = !on;
            found = true;
        }
    }
    return found;
}

static uint64_t deadline(void)
{
    uint64_t duration = session.settings.duration_ms * MILLISECOND;

    return duration && session.started ? session.started + duration : UINT64_MAX;
}

bool session_is_over(void)
{
    uint64_t now = kernel.now();

    if (workload_has_ended(&session.workload) || signals_interrupts || now >= deadline())
        return true;
    if (now < session.next_look || session.workload.pid)
        return false;
    session.next_look = now + BETWEEN_LOOKS / 2;
    return targets_have_ended(&session.targets);
}

int session_timeout_ms(uint64_t until)
{
    uint64_t now = kernel.now(), end = deadline();
    uint64_t latest = now + (session.workload.pid ? SECOND : BETWEEN_LOOKS);

    if (end > now && end < until)
        until = end;
    if (until > control_next_time())
        until = control_next_time();
    if (until > latest)
        until = latest;
    return until > now ? (int)((until - now + MILLISECOND - 1) / MILLISECOND) : 0;
}
