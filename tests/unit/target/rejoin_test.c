/* A new shell lends its terminal to the agent. */
#include <fcntl.h>
#include <setjmp.h>
#include <signal.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cmocka.h>

#include "target/rejoin.h"

/* As a shell is while it runs `read name <FILE 2>/dev/null`. Stays until its parent has gone. */
static _Noreturn void offer_while_redirected(const char *terminal, const int parent_lives[2])
{
    int other_file = open("/dev/null", O_RDWR);
    char byte;

    close(parent_lives[1]);
    dup2(other_file, STDIN_FILENO);
    dup2(open(terminal, O_RDWR | O_NOCTTY), STDOUT_FILENO);
    dup2(other_file, STDERR_FILENO);
    kill(getppid(), SIGURG);
    _exit((int)read(parent_lives[0], &byte, 1));
}

static _Noreturn void accept_and_greet(const char *terminal)
{
    sigset_t offers, none;
    int lives[2];

    sigemptyset(&none);
    sigemptyset(&offers);
    sigaddset(&offers, SIGURG);
    sigprocmask(SIG_BLOCK, &offers, NULL);
    rejoin_allow();
    if (pipe(lives) == 0 && fork() == 0)
        offer_while_redirected(terminal, lives);
    sigsuspend(&none);
    _exit(!rejoin_accept() || !isatty(STDIN_FILENO) || write(STDOUT_FILENO, "hello", 5) != 5);
}

static void an_offer_holds_while_the_shell_reads_a_file(void **state)
{
    int master = posix_openpt(O_RDWR | O_NOCTTY), status;
    char shown[8] = "";

    (void)state;
    assert_true(master >= 0 && unlockpt(master) == 0);

    pid_t agent = fork();

    if (agent == 0)
        accept_and_greet(ptsname(master));
    assert_int_equal(waitpid(agent, &status, 0), agent);
    assert_int_equal(status, 0);
    assert_int_equal(read(master, shown, sizeof shown - 1), 5);
    assert_string_equal(shown, "hello");
    close(master);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_offer_holds_while_the_shell_reads_a_file),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
