/* Lets the tests run many commands on one booted board; support/board.py is its client.
 * A connection carries one request. Both ways, a message is a letter, a 32-bit length and data. */
#define _GNU_SOURCE
#include <arpa/inet.h>
#include <errno.h>
#include <fcntl.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

static int client;
static char block[32768];

static void say(char kind, const void *data, size_t size)
{
    uint32_t length = htonl(size);

    send(client, &kind, 1, MSG_MORE | MSG_NOSIGNAL);
    send(client, &length, 4, (size ? MSG_MORE : 0) | MSG_NOSIGNAL);
    send(client, data, size, MSG_NOSIGNAL);
}

static void say_number(char kind, int number)
{
    char text[16];

    say(kind, text, sprintf(text, "%d", number));
}

/* Returns the letter, or 0 at the end. */
static char hear(char **data, uint32_t *size)
{
    char kind;

    if (recv(client, &kind, 1, 0) != 1 || recv(client, size, 4, MSG_WAITALL) != 4)
        return 0;
    *size = ntohl(*size);
    *data = calloc(*size + 1, 1);
    return !*size || recv(client, *data, *size, MSG_WAITALL) == (ssize_t)*size ? kind : 0;
}

static int put(char *path, uint32_t size)
{
    size_t skip = strlen(path) + 1;

    for (char *slash = path; (slash = strchr(slash + 1, '/'));) {
        *slash = 0;
        mkdir(path, 0755);
        *slash = '/';
    }
    unlink(path);

    int fd = open(path, O_WRONLY | O_CREAT, 0755);

    return fd < 0 || write(fd, path + skip, size - skip) != (ssize_t)(size - skip) || close(fd);
}

static ssize_t pass_on(char kind, int fd)
{
    ssize_t size = read(fd, block, sizeof block);

    if (size > 0)
        say(kind, block, size);
    return size;
}

static int get(const char *path)
{
    int fd = open(path, O_RDONLY);

    while (fd >= 0 && pass_on('1', fd) > 0)
        ;
    return fd < 0;
}

static pid_t start(char *words, uint32_t size, int out, int err)
{
    char **command = calloc(size + 1, sizeof *command), **next = command;
    pid_t pid = fork();

    if (pid)
        return pid;
    for (char *word = words; word < words + size; word += strlen(word) + 1)
        *next++ = word;
    setsid();
    dup2(out, 1);
    dup2(err, 2);
    execvp(command[0], command);
    perror(command[0]);
    _exit(127);
}

/* The client sends signal numbers meanwhile. If it goes away, so does the command. */
static int run(char *words, uint32_t size)
{
    int out[2], err[2], status;

    if (pipe2(out, O_CLOEXEC) || pipe2(err, O_CLOEXEC))
        return 1;

    pid_t pid = start(words, size, out[1], err[1]);
    struct pollfd fds[] = {{out[0], POLLIN, 0}, {err[0], POLLIN, 0}, {client, POLLIN, 0}};

    close(out[1]);
    close(err[1]);
    say_number('P', pid);
    while (waitpid(pid, &status, WNOHANG) == 0) {
        poll(fds, 3, fds[0].fd < 0 && fds[1].fd < 0 ? 5 : 250);
        for (int i = 0; i < 2; i++)
            if (fds[i].revents && pass_on('1' + i, fds[i].fd) <= 0)
                fds[i].fd = -1;
        if (fds[2].revents && hear(&words, &size))
            kill(pid, atoi(words));
        else if (fds[2].revents)
            kill(-pid, SIGKILL);
    }
    /* What it left running may still hold the pipes. */
    for (int i = 0; i < 2; i++)
        while (poll(&fds[i], 1, 0) > 0 && pass_on('1' + i, fds[i].fd) > 0)
            ;
    return WIFEXITED(status) ? WEXITSTATUS(status) : -WTERMSIG(status);
}

static void serve(void)
{
    char *data;
    uint32_t size;
    char kind = hear(&data, &size);

    signal(SIGCHLD, SIG_DFL);
    setsockopt(client, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    if (kind)
        say_number('X', kind == 'R' ? run(data, size) : kind == 'W' ? put(data, size) : get(data));
}

int main(int argc, char **argv)
{
    struct sockaddr_in address = {AF_INET, htons(atoi(argv[argc - 1])), {INADDR_ANY}, {0}};
    int listener = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);

    if (bind(listener, (struct sockaddr *)&address, sizeof address) || listen(listener, 16)) {
        perror("board_server");
        return 1;
    }
    signal(SIGCHLD, SIG_IGN);
    dprintf(1, "ready\n");
    while ((client = accept4(listener, NULL, NULL, SOCK_CLOEXEC)) >= 0) {
        if (fork() == 0) {
            serve();
            return 0;
        }
        close(client);
    }
    return 1;
}
