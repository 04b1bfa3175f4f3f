#include "host/link/launch/client.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "host/base/memory.h"
#include "host/base/text.h"
#include "host/link/launch/loader.h"

enum { EXIT_MS = 3000 };

static const char *program_of(const struct launch_options *options)
{
    return options->client ? options->client : options->ssh ? "ssh" : "adb";
}

/* --client is the user's own shell text; all else is quoted. */
static void add_adb(struct buffer *out, const struct launch_options *options, const char *request)
{
    buffer_printf(out, "exec %s ", program_of(options));
    if (*options->adb) {
        buffer_add_text(out, "-s ");
        text_add_shell_word(out, options->adb);
    }
    buffer_printf(out, " %s", request);
}

/* An old adb passes on no exit status, and takes options for a part of the command. */
static bool adb_runs_commands(const struct launch_options *options, const char *shell)
{
    struct buffer command = {0};
    bool answered = false;
    char line[256];

    add_adb(&command, options, shell);
    buffer_add_text(&command, " 'echo phost$((6*7))' </dev/null 2>/dev/null");

    FILE *output = popen(buffer_text(&command), "re"); /* NOLINT(cert-env33-c) */

    vec_deinit(&command);
    if (!output)
        return false;
    while (fgets(line, sizeof line, output))
        answered |= strncmp(line, "phost42", strlen("phost42")) == 0;
    pclose(output);
    return answered;
}

/* If no way works, the usual one is taken, where adb says what is wrong. */
char *client_adb_as_console(const struct launch_options *options)
{
    /* While it looks for an escape character, adb sends each byte on its own. */
    static const char *const terminals[] = {"shell -e none", "shell"};
    struct buffer console = {0};

    if (adb_runs_commands(options, "shell -T"))
        return NULL;
    for (size_t i = 0; i < COUNT_OF(terminals); i++) {
        if (adb_runs_commands(options, terminals[i])) {
            buffer_add_text(&console, "exec:");
            add_adb(&console, options, terminals[i]);
            return buffer_text(&console);
        }
    }
    return NULL;
}

/* -T asks for pipes, not a terminal. */
static void write_command(struct buffer *out, const struct launch_options *options)
{
    if (options->ssh) {
        buffer_printf(out, "exec %s -T -- ", program_of(options));
        text_add_shell_word(out, options->ssh);
    } else {
        add_adb(out, options, "shell -T");
    }
    vec_push(out, ' ');
    text_add_shell_word(out, loader_command);
}

/* Ctrl-C, and a SIGUSR2 for the job, reach the client too, which must live on to carry the
 * recording. It stays in our process group so that it can ask for a password. */
static _Noreturn void become_client(const char *command, int in, int out)
{
    signal(SIGINT, SIG_IGN);
    signal(SIGUSR2, SIG_IGN);
    signal(SIGPIPE, SIG_DFL);
    dup2(in, STDIN_FILENO);
    dup2(out, STDOUT_FILENO);
    execl("/bin/sh", "phost", "-c", command, (char *)NULL);
    _exit(127);
}

bool client_start(struct client *client, const struct launch_options *options, struct wire *wire,
                  struct error *error)
{
    struct buffer command = {0};
    int to[2], from[2];

    client->program = program_of(options);
    if (pipe2(to, O_CLOEXEC) || pipe2(from, O_CLOEXEC))
        return error_set(error, "no pipe to %s: %m", client->program);
    write_command(&command, options);
    client->pid = fork();
    if (client->pid == 0)
        become_client(buffer_text(&command), to[0], from[1]);
    if (client->pid < 0)
        error_set(error, "%s: %m", client->program);
    vec_deinit(&command);
    close(to[0]);
    close(from[1]);
    fcntl(to[1], F_SETFL, O_NONBLOCK);
    *wire = (struct wire){options->ssh    ? options->ssh
                          : *options->adb ? options->adb
                                          : "adb",
                          from[0], .out_fd = to[1]};
    return client->pid > 0;
}

int client_finish(struct client *client, struct wire *wire)
{
    int64_t deadline = wire_now() + EXIT_MS;
    int status = -1;

    close(wire->out_fd);
    while (waitpid(client->pid, &status, WNOHANG) == 0) {
        if (wire_interrupted || wire_now() > deadline)
            kill(client->pid, wire_now() > deadline + EXIT_MS ? SIGKILL : SIGTERM);
        usleep(5000);
    }
    close(wire->in_fd);
    return WIFEXITED(status) ? WEXITSTATUS(status) : -1;
}
