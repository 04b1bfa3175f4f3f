/* What `record` and `stat` have in common: events, targets, a command, and the time to stop. */
#pragma once

#include "target/events/event.h"
#include "target/targets.h"
#include "target/workload.h"

struct session {
    uint64_t started, next_look; /* In nanoseconds. */
    struct workload workload;
    struct record_settings settings;
    struct record_options options;
    struct event_list events;
    struct targets targets;
};

/* There is one, and it is too large for a stack. */
extern struct session session;

/* Checks the parsed options, parses the events, forks the command and finds the targets. Returns 0,
 * or the status to exit with. */
int session_prepare(char **command);
/* The last two of those steps, which a further run of the command needs anew. */
bool session_prepare_run(char **command);
/* Starts the clock of --duration and lets the command run; `without` is for workload_start(). */
void session_start(unsigned char without);
/* Marks events as paused or not, as a control_switch is asked to. */
bool session_mark_events(const char *name, bool on);
/* By a signal, --duration, or the end of the command or of the tasks that are watched. */
bool session_is_over(void);
/* How long to sleep, in milliseconds: up to `until` at most, and briefly in any case. */
int session_timeout_ms(uint64_t until);
