#include "target/workload.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "target/kernel.h"
#include "target/say.h"
#include "target/signals.h"

enum { CANNOT_EXECUTE = 126 };
/* It passes the gate beside the WORKLOAD_NO_ bits. */
enum { ALLOW_TRACER = 0x80 };

#define GRACE (2 * SECOND)

static bool is_program(const char *path)
{
    struct stat status;

    if (stat(path, &status) != 0)
        return false;
    errno = EISDIR;
    return !S_ISDIR(status.st_mode) && access(path, X_OK) == 0;
}

static bool find_program(const char *name, char path[PATH_MAX])
{
    const char *folder = getenv("PATH") ?: "/usr/local/bin:/usr/bin:/bin:/usr/sbin:/sbin";

    if (strchr(name, '/'))
        return is_program(say_into(path, PATH_MAX, "%s", name)) || say("cannot run %s: %m", name);
    for (const char *end;; folder = end + 1) {
        end = strchrnul(folder, ':');
        say_into(path, PATH_MAX, "%.*s%s%s", (int)(end - folder), folder, end > folder ? "/" : "",
                 name);
        if (is_program(path))
            return true;
        if (!*end)
            return say("%s: command not found; check its name, or give its path", name);
    }
}

/* They go ahead of ours, and hide those with the same names. setenv() would need a heap. */
static void add_variables(char **out, char *variables)
{
    char **added = out, **end;

    for (; *variables; variables += strlen(variables) + 1)
        *out++ = variables;
    end = out;
    for (char **own = environ; *own; own++) {
        char **other = added;

        while (other < end &&
               strncmp(*other, *own, (size_t)(strchr(*other, '=') + 1 - *other)) != 0)
            other++;
        if (other == end)
            *out++ = *own;
    }
    *out = NULL;
}

static _Noreturn void wait_and_run(int gate, struct workload *workload, char **words)
{
    const char *path = workload->path;
    size_t count = WORKLOAD_VARIABLES_MAX + 1;

    for (char **own = environ; *own; own++)
        count++;

    char *variables[count];

    if (read(gate, workload->message, sizeof workload->message) < 1)
        _exit(1);

    char without = workload->message[0];

    add_variables(variables, workload->message + 1);
    close(gate);
    if (without & ALLOW_TRACER)
        kernel_allow_tracers_below(getppid());
    if (without & WORKLOAD_NO_STDOUT)
        dup2(STDERR_FILENO, STDOUT_FILENO);
    if (without & WORKLOAD_NO_STDIN) {
        close(STDIN_FILENO);
        open("/dev/null", O_RDONLY);
    }
    signals_restore();
    execve(path, words, variables);
    say("cannot run %s: %s", path,
        errno == ENOENT ? "its interpreter or dynamic linker is missing" : strerror(errno));
    _exit(CANNOT_EXECUTE);
}

bool workload_prepare(struct workload *workload, char **words, const char *link)
{
    int gate[2];

    memset(workload, 0, sizeof *workload);
    if (!words[0])
        return true;
    if (!find_program(words[0], workload->path))
        return false;
    workload->is_relayed = output_relay_is_needed(link);
    if (pipe(gate) != 0 ||
        (workload->pid = workload->is_relayed ? output_relay_fork(&workload->relay) : fork()) < 0)
        return say("cannot run %s: %m", words[0]);
    if (workload->pid == 0) {
        close(gate[1]);
        wait_and_run(gate[0], workload, words);
    }
    close(gate[0]);
    workload->gate = gate[1];
    return true;
}

bool workload_set_variable(struct workload *workload, const char *format, ...)
{
    unsigned used = 1 + workload->variables_size;
    va_list arguments;

    va_start(arguments, format);
    workload->variables_size +=
        (unsigned)vsnprintf(workload->message + used, PIPE_BUF - used, format, arguments) + 1;
    va_end(arguments);
    return workload->variables_size < PIPE_BUF - 1 || say("the environment is too long");
}

void workload_start(struct workload *workload, unsigned char without)
{
    if (!workload->pid)
        return;
    without |= workload->is_traced ? ALLOW_TRACER : 0;
    /* Without this message the child fails, and its status ends the recording. */
    workload->message[0] = (char)without;
    if (write(workload->gate, workload->message, 1 + workload->variables_size) < 1)
        say("cannot start the command: %m");
    close(workload->gate);
    workload->has_started = true;
}

bool workload_has_ended(struct workload *workload)
{
    if (workload->pid && !workload->has_ended)
        workload->has_ended = waitpid(workload->pid, &workload->status, WNOHANG) != 0;
    return workload->has_ended;
}

int workload_finish(struct workload *workload, bool recording_failed)
{
    bool is_asked = signals_interrupts > signals_hangups || !(recording_failed || signals_hangups);
    uint64_t deadline = kernel.now() + GRACE;

    if (!workload->pid)
        return 0;
    if (workload_has_ended(workload)) {
        if (WIFEXITED(workload->status))
            return WEXITSTATUS(workload->status);
        return signals_interrupts ? 0 : 128 + WTERMSIG(workload->status);
    }
    if (workload->has_started && !is_asked)
        return 0;
    kill(workload->pid, SIGTERM);
    while (!workload_has_ended(workload) && kernel.now() < deadline)
        signals_poll(NULL, 0, 100);
    if (!workload->has_ended)
        kill(workload->pid, SIGKILL);
    workload->has_ended = true;
    workload->status = 0;
    return 0;
}

bool workload_output_is_pending(struct workload *workload)
{
    return workload->is_relayed && workload->has_ended && !output_relay_flush(&workload->relay);
}

int workload_leave(struct workload *workload, int status)
{
    bool waits = !workload->is_relayed && !signals_hangups;

    if (!workload->pid || workload->has_ended)
        return status;
    if (!workload_has_ended(workload))
        say("the command runs on unrecorded, as process %d%s", workload->pid,
            waits ? "; waiting for it (Ctrl-C ends it)" : "");
    while (waits && !workload_has_ended(workload) && !signals_interrupts)
        signals_poll(NULL, 0, 1000);
    return workload_finish(workload, true) ?: status;
}
