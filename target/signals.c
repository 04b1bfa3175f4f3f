#include "target/signals.h"

#include <signal.h>
#include <stddef.h>

volatile int signals_interrupts, signals_hangups, signals_dumps;
static volatile int arrived;
static const unsigned char signals[] = {SIGINT, SIGTERM, SIGQUIT, SIGHUP, SIGUSR2, SIGCHLD};
static bool was_ignored[sizeof signals];

static void take_note(int signal)
{
    arrived = true;
    signals_hangups += signal == SIGHUP;
    if (signal == SIGUSR2)
        signals_dumps++;
    else if (signal != SIGCHLD)
        signals_interrupts++;
}

static void do_nothing(int signal)
{
    (void)signal;
}

/* A command that is run later would inherit SIG_IGN, but not a handler. */
static void disarm(int signal)
{
    struct sigaction action;

    sigaction(signal, NULL, &action);
    if (action.sa_handler == SIG_DFL)
        action.sa_handler = do_nothing;
    sigaction(signal, &action, NULL);
}

void signals_catch(void)
{
    struct sigaction action = {0}, before;
    sigset_t caught = {0};

    /* The write that would raise one of these fails instead, and is reported. */
    disarm(SIGPIPE);
    disarm(SIGXFSZ);
    action.sa_handler = take_note;
    for (size_t i = 0; i < sizeof signals; i++) {
        sigaction(signals[i], NULL, &before);
        was_ignored[i] |= before.sa_handler == SIG_IGN;
        if (signals[i] == SIGHUP && was_ignored[i])
            continue; /* Under nohup. */
        /* Only a request to stop may break off the wait for a link. */
        action.sa_flags = signals[i] == SIGUSR2 || signals[i] == SIGCHLD ? SA_RESTART : 0;
        sigaction(signals[i], &action, NULL);
        sigaddset(&caught, signals[i]);
    }
    sigprocmask(SIG_UNBLOCK, &caught, NULL);
}

void signals_restore(void)
{
    for (size_t i = 0; i < sizeof signals; i++)
        if (was_ignored[i])
            signal(signals[i], SIG_IGN);
}

bool signals_poll(struct pollfd *fds, unsigned count, int milliseconds)
{
    int ready = poll(fds, count, arrived ? 0 : milliseconds);
    bool signalled = arrived;

    arrived = false;
    for (unsigned i = 0; ready < 0 && i < count; i++)
        fds[i].revents = 0;
    return ready > 0 && !signalled;
}
