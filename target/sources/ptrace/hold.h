/* Stops a thread for a moment, and lets it go on as if nothing had happened.
 *
 * A thread is traced only from hold_begin() until it is let go. In between, its signals, its job
 * control and its parent's wait() pass through us; at any other time we can't affect them.
 *
 * To a system call, a stop looks like a signal. The kernel restarts most, but some fail with EINTR
 * and some return after part of their bytes. We have the thread make those again, or make the rest.
 * If a real signal comes first, the thread gets the result that the call had. */
#pragma once

#include "target/sources/ptrace/task_files.h"

enum hold_state {
    HOLD_NONE,
    HOLD_STOPPING,
    HOLD_IN_EXEC,    /* It has executed a set-user-ID program, and must do so again untraced. */
    HOLD_REENTERING, /* It is on its way to make a call again, */
    HOLD_IN_CALL,    /* or has made it. */
};

struct hold {
    enum hold_state state;
    struct system_call call; /* The one that was cut. Its result is the sum so far. */
    struct registers saved;  /* With which it returned. */
};

/* What a stop has shown. */
struct stop {
    int thread;
    int status;      /* As from wait(). */
    bool is_visible; /* The thread is where the program has put it, so a sample may be taken. */
    enum call_phase phase;
    struct system_call call;
    struct registers registers;
};

enum hold_outcome {
    HOLD_UNHARMED,
    HOLD_RESTARTED,     /* The kernel makes the call again, or we do the rest of it. */
    HOLD_TIMEOUT_RESET, /* We make it again, and any timeout begins anew. */
};

/* False if the thread may not be traced. Else wait() will report a stop, or the thread's end. */
bool hold_begin(struct hold *hold, int thread);
/* Fills in the rest of a stop that has its thread and its status. */
void hold_inspect(const struct hold *hold, struct stop *stop);
/* Lets the thread go on, for good unless a call has yet to be mended. */
enum hold_outcome hold_release(struct hold *hold, struct stop *stop, const struct task_stat *stat);
/* For a stop of a thread that we know nothing of. */
void hold_dismiss(int thread, int status);
