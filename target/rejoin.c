#include "target/rejoin.h"

#include <fcntl.h>
#include <signal.h>
#include <unistd.h>

#include "target/say.h"

int rejoin_follower;
static volatile int offered_by;
static bool is_allowed;

static void take_note(int signal, siginfo_t *info, void *context)
{
    (void)context;
    if (signal == SIGURG)
        offered_by = info->si_pid;
}

void rejoin_allow(void)
{
    const struct sigaction action = {.sa_sigaction = take_note, .sa_flags = SA_SIGINFO};

    sigaction(SIGHUP, &action, NULL);
    sigaction(SIGURG, &action, NULL);
    is_allowed = true;
}

bool rejoin_is_awaited(void)
{
    return is_allowed && !isatty(STDOUT_FILENO);
}

bool rejoin_accept(void)
{
    char path[32];

    if (!offered_by)
        return false;

    /* Not its input, which the shell redirects whenever it checks that we still run. */
    int terminal =
        open(say_into(path, sizeof path, "/proc/%d/fd/1", offered_by), O_RDWR | O_NOCTTY);
    bool ok = isatty(terminal);

    offered_by = 0;
    for (int fd = STDIN_FILENO; ok && fd <= STDERR_FILENO; fd++)
        dup2(terminal, fd);
    close(terminal);
    if (ok && rejoin_follower)
        kill(rejoin_follower, SIGURG);
    return ok;
}
