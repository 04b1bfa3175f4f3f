/* undisturbed SCENE COUNT: does that many times what a tracer could upset, and checks each result.
 * Prints "SCENE ok", or what went wrong. */
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/inotify.h>
#include <sys/mman.h>
#include <sys/mount.h>
#include <sys/sendfile.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <termios.h>
#include <time.h>
#include <unistd.h>

#define CHECK(condition) ((condition) ? (void)0 : fail(#condition))

enum { KINDS_OF_WAIT = 5, BLOCK_SIZE = 300000 };

static volatile unsigned sink;
static int turn;

static void fail(const char *condition)
{
    printf("turn %d: %s is false, with errno %d\n", turn, condition, errno);
    exit(1);
}

/* Its length varies, so that the stops fall everywhere. */
static void work(unsigned most)
{
    for (unsigned left = (unsigned)rand() % most; left > 0; left--)
        sink += left;
}

static void wait_for_child(void)
{
    int status;

    CHECK(wait(&status) > 0 && status == 0);
}

static int epoll_of(int fd)
{
    int epoll = epoll_create(1);

    CHECK(epoll_ctl(epoll, EPOLL_CTL_ADD, fd, &(struct epoll_event){.events = EPOLLIN}) == 0);
    return epoll;
}

static void set_timeout(int socket, int milliseconds)
{
    struct timeval limit = {milliseconds / 1000, milliseconds % 1000 * 1000};

    CHECK(setsockopt(socket, SOL_SOCKET, SO_RCVTIMEO, &limit, sizeof limit) == 0);
}

static void *answer_requests(void *own_end)
{
    int socket = *(int *)own_end;
    char wants_signal;

    while (read(socket, &wants_signal, 1) == 1) {
        work(300);
        CHECK(wants_signal ? kill(getpid(), SIGUSR1) == 0 : write(socket, "x", 1) == 1);
    }
    return NULL;
}

/* A peer ends most waits, and now and then each kind times out. No signal has a handler. */
static void waits(int count)
{
    struct epoll_event event;
    sigset_t awaited;
    pthread_t peer;
    int ends[2];
    char byte;

    sigemptyset(&awaited);
    sigaddset(&awaited, SIGUSR1);
    sigprocmask(SIG_BLOCK, &awaited, NULL);
    CHECK(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0);
    CHECK(pthread_create(&peer, NULL, answer_requests, &ends[1]) == 0);

    int socket = ends[0], epoll = epoll_of(socket);

    for (turn = 0; turn < count; turn++) {
        int kind = turn % KINDS_OF_WAIT, is_answered = turn % 1000 >= KINDS_OF_WAIT;
        int limit_ms = is_answered ? 600000 : 3;
        struct timespec limit = {limit_ms / 1000, limit_ms % 1000 * 1000000};

        if (turn % 1000 == 0 || turn % 1000 == KINDS_OF_WAIT)
            set_timeout(socket, limit_ms);
        if (is_answered && kind != 0)
            CHECK(write(socket, &(char){kind == 1}, 1) == 1);
        work(300);
        if (kind == 0)
            CHECK(nanosleep(&(struct timespec){0, 1000}, NULL) == 0);
        else if (kind == 1)
            CHECK(sigtimedwait(&awaited, NULL, &limit) == SIGUSR1 ? is_answered : errno == EAGAIN);
        else if (kind == 2)
            CHECK(epoll_wait(epoll, &event, 1, limit_ms) == is_answered);
        else if (kind == 3)
            CHECK(poll(&(struct pollfd){socket, POLLIN, 0}, 1, limit_ms) == is_answered);
        if (kind == 4 || (kind > 1 && is_answered))
            CHECK(read(socket, &byte, 1) == 1 ? is_answered : errno == EAGAIN);
    }
    close(socket);
    pthread_join(peer, NULL);
}

static volatile int handled;

static void take_signal(int number, siginfo_t *info, void *context)
{
    (void)context;
    CHECK(number == SIGRTMIN && info->si_code == SI_QUEUE && info->si_pid == getppid() &&
          info->si_value.sival_int == handled);
    handled++;
    work(2000);
}

/* Each signal has to arrive once, as it was sent, and to end just the wait that it comes in. */
static void signals_with(int count, int flags)
{
    static char other_stack[65536];
    struct epoll_event event;
    sigset_t blocked, usual;
    int ready[2], child;
    char byte;

    sigaltstack(&(stack_t){.ss_sp = other_stack, .ss_size = sizeof other_stack}, NULL);
    sigaction(SIGRTMIN,
              &(struct sigaction){.sa_sigaction = take_signal, .sa_flags = SA_SIGINFO | flags},
              NULL);
    sigemptyset(&blocked);
    sigaddset(&blocked, SIGRTMIN);
    sigprocmask(SIG_BLOCK, &blocked, &usual);
    CHECK(pipe(ready) == 0);
    if ((child = fork()) == 0) {
        int epoll = epoll_create(1);

        for (turn = 0; turn < count; turn++) {
            CHECK(write(ready[1], "x", 1) == 1);
            work(2000);
            CHECK((turn % 2 ? sigsuspend(&usual) : epoll_pwait(epoll, &event, 1, -1, &usual)) < 0 &&
                  errno == EINTR);
            CHECK(handled == turn + 1);
        }
        exit(0);
    }
    close(ready[1]);
    for (turn = 0; read(ready[0], &byte, 1) == 1; turn++) {
        work(2000);
        CHECK(sigqueue(child, SIGRTMIN, (union sigval){.sival_int = turn}) == 0);
    }
    wait_for_child();
}

static void signals(int count)
{
    signals_with(count, 0);
}

static void signal_stack(int count)
{
    signals_with(count, SA_ONSTACK);
}

static void job_control(int count)
{
    volatile unsigned *progress =
        mmap(NULL, sizeof *progress, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    int child = fork(), status;

    while (child == 0)
        ++*progress;
    for (turn = 0; turn < count; turn++) {
        for (unsigned seen = *progress; seen == *progress;)
            usleep(rand() % 1500);
        CHECK(kill(child, SIGSTOP) == 0 && waitpid(child, &status, WUNTRACED) == child);
        CHECK(WIFSTOPPED(status) && WSTOPSIG(status) == SIGSTOP);

        unsigned at_stop = *progress;

        usleep(rand() % 1500);
        CHECK(*progress == at_stop);
        CHECK(kill(child, SIGCONT) == 0 && waitpid(child, &status, WCONTINUED) == child);
        CHECK(WIFCONTINUED(status));
    }
    CHECK(kill(child, SIGTERM) == 0 && waitpid(child, &status, 0) == child);
    CHECK(WIFSIGNALED(status) && WTERMSIG(status) == SIGTERM);
}

static char block[BLOCK_SIZE], copy[BLOCK_SIZE];

static void receive_blocks(int count, int pipe, int socket)
{
    for (turn = 0; turn < count; turn++) {
        ssize_t size = 0;

        for (size_t got = 0; got < sizeof copy; got += (size_t)size) {
            size = read(turn % 4 < 2 ? pipe : socket, copy + got, sizeof copy - got);
            CHECK(size > 0);
        }
        CHECK(memcmp(block, copy, sizeof block) == 0);
    }
    exit(0);
}

/* With no signal, each of these calls moves all its bytes. */
static void transfers(int count)
{
    struct iovec parts[] = {{block, 100000}, {block, 0}, {block + 100000, BLOCK_SIZE - 100000}};
    struct msghdr message = {.msg_iov = parts, .msg_iovlen = 3};
    int pipes[2], sockets[2], zeros = open("/dev/zero", O_RDONLY);

    for (size_t i = 0; i < sizeof block; i++)
        block[i] = (char)rand();
    CHECK(pipe(pipes) == 0 && socketpair(AF_UNIX, SOCK_STREAM, 0, sockets) == 0);
    if (fork() == 0) {
        close(pipes[1]);
        close(sockets[1]);
        receive_blocks(count, pipes[0], sockets[0]);
    }
    close(pipes[0]);
    close(sockets[0]);
    for (turn = 0; turn < count; turn++) {
        if (turn % 4 == 0)
            CHECK(write(pipes[1], block, sizeof block) == sizeof block);
        else if (turn % 4 == 1)
            CHECK(writev(pipes[1], parts, 3) == sizeof block);
        else if (turn % 4 == 2)
            CHECK(send(sockets[1], block, sizeof block, MSG_NOSIGNAL) == sizeof block);
        else
            CHECK(sendmsg(sockets[1], &message, MSG_NOSIGNAL) == sizeof block);
        copy[sizeof copy - 1] = 1;
        CHECK(read(zeros, copy, sizeof copy) == sizeof copy && !copy[sizeof copy - 1]);
    }
    wait_for_child();
}

static void pause_briefly(void)
{
    nanosleep(&(struct timespec){0, 1500000}, NULL);
}

static void take_blocks(int count, int socket)
{
    struct iovec parts[] = {{copy, 100000}, {copy + 100000, BLOCK_SIZE - 100000}};

    for (turn = 0; turn < count; turn++) {
        struct msghdr message = {.msg_iov = parts, .msg_iovlen = 2};

        pause_briefly();
        CHECK(recvmsg(socket, &message, MSG_WAITALL) == sizeof copy);
        CHECK(memcmp(block, copy, sizeof block) == 0);
    }
    exit(0);
}

static void splice_block(int socket)
{
    enum { PIECE = 50000 };
    int pipes[2];

    CHECK(pipe(pipes) == 0);
    for (size_t at = 0; at < sizeof block; at += PIECE) {
        CHECK(write(pipes[1], block + at, PIECE) == PIECE);
        CHECK(splice(pipes[0], NULL, socket, NULL, 2 * PIECE, 0) == PIECE);
    }
    close(pipes[0]);
    close(pipes[1]);
}

static int new_file(void)
{
    char path[] = "/tmp/undisturbed-XXXXXX";
    int file = mkstemp(path);

    CHECK(unlink(path) == 0);
    return file;
}

/* The same for the calls that move bytes between two files, or into several buffers. */
static void file_transfers(int count)
{
    struct iovec parts[] = {{copy, 100000}, {copy + 100000, BLOCK_SIZE - 100000}};
    int sockets[2], zeros = open("/dev/zero", O_RDONLY), file = new_file(), other = new_file();

    for (size_t i = 0; i < sizeof block; i++)
        block[i] = (char)rand();
    CHECK(write(file, block, sizeof block) == sizeof block);
    CHECK(socketpair(AF_UNIX, SOCK_STREAM, 0, sockets) == 0);
    CHECK(setsockopt(sockets[1], SOL_SOCKET, SO_SNDBUF, &(int){8192}, sizeof(int)) == 0);
    if (fork() == 0) {
        close(sockets[1]);
        take_blocks(count, sockets[0]);
    }
    close(sockets[0]);
    for (turn = 0; turn < count; turn++) {
        off_t from = 0, to = 0;

        if (turn % 2)
            splice_block(sockets[1]);
        else
            CHECK(sendfile(sockets[1], file, &from, sizeof block) == sizeof block);
        from = 0;
        CHECK(copy_file_range(file, &from, other, &to, sizeof block - 1, 0) == sizeof block - 1);
        CHECK(to == sizeof block - 1);
        copy[sizeof copy - 1] = 1;
        CHECK(readv(zeros, parts, 2) == sizeof copy && !copy[sizeof copy - 1]);
    }
    wait_for_child();
}

enum { MESSAGES = 24 };

/* musl makes a call for each message on 64-bit CPUs. */
static long move_messages(int socket, int sends, unsigned char *bytes)
{
    struct mmsghdr messages[MESSAGES] = {0};
    struct iovec parts[MESSAGES];

    for (int i = 0; i < MESSAGES; i++) {
        parts[i] = (struct iovec){bytes + i, 1};
        messages[i].msg_hdr = (struct msghdr){.msg_iov = &parts[i], .msg_iovlen = 1};
    }
    return sends ? syscall(SYS_sendmmsg, socket, messages, MESSAGES, 0)
                 : recvmmsg(socket, messages, MESSAGES, 0, NULL);
}

/* Each end in turn waits in one call, while the other takes its time over each message. */
static void messages(int count)
{
    unsigned char numbers[MESSAGES], taken[MESSAGES];
    int sockets[2];

    for (int i = 0; i < MESSAGES; i++)
        numbers[i] = (unsigned char)i;
    CHECK(socketpair(AF_UNIX, SOCK_SEQPACKET, 0, sockets) == 0);
    CHECK(setsockopt(sockets[1], SOL_SOCKET, SO_SNDBUF, &(int){1}, sizeof(int)) == 0);
    if (fork() == 0) {
        close(sockets[1]);
        for (turn = 0; turn < 2 * MESSAGES * count; turn++) {
            int number = turn % MESSAGES;

            if (number % 8 == 1)
                pause_briefly();
            if (turn / MESSAGES % 2)
                CHECK(write(sockets[0], &numbers[number], 1) == 1);
            else
                CHECK(read(sockets[0], taken, 1) == 1 && *taken == number);
        }
        exit(0);
    }
    close(sockets[0]);
    for (turn = 0; turn < count; turn++) {
        CHECK(move_messages(sockets[1], 1, numbers) == MESSAGES);
        CHECK(move_messages(sockets[1], 0, taken) == MESSAGES);
        CHECK(memcmp(numbers, taken, MESSAGES) == 0);
    }
    wait_for_child();
}

/* A serial protocol's reader, which has the terminal wait for a whole frame. Nobody may open it
 * again, which on a serial port would raise DTR and RTS. */
static void frames(int count)
{
    int master = posix_openpt(O_RDWR | O_NOCTTY), terminal;
    int opens = inotify_init1(IN_NONBLOCK);
    struct termios modes;
    char frame[16];

    CHECK(unlockpt(master) == 0 && (terminal = open(ptsname(master), O_RDWR | O_NOCTTY)) >= 0);
    CHECK(tcgetattr(terminal, &modes) == 0);
    cfmakeraw(&modes);
    modes.c_cc[VMIN] = 4;
    CHECK(tcsetattr(terminal, TCSANOW, &modes) == 0);
    inotify_add_watch(opens, ptsname(master), IN_OPEN);
    if (fork() == 0) {
        close(terminal);
        for (turn = 0; turn < count; turn++) {
            CHECK(write(master, "ab", 2) == 2);
            pause_briefly();
            CHECK(write(master, "cd", 2) == 2 && read(master, frame, 1) == 1);
        }
        exit(0);
    }
    for (turn = 0; turn < count; turn++) {
        CHECK(read(terminal, frame, sizeof frame) == 4 && memcmp(frame, "abcd", 4) == 0);
        CHECK(write(terminal, "k", 1) == 1);
    }
    CHECK(read(opens, copy, sizeof copy) < 0);
    wait_for_child();
}

/* Runs ./id, which is set-user-ID root. Long arguments make the start of each exec slow. */
static void set_user_id(int count)
{
    char *word = memset(block, 'x', 100000);

    for (turn = 0; turn < count; turn++) {
        if (fork() == 0) {
            pause_briefly();
            work(200000);
            execle("./id", "id", "is_root", "0", word, word, word, word, NULL,
                   (char *[]){"KEPT=1", NULL});
            CHECK(!"executed");
        }
        wait_for_child();
    }
}

static void is_root(int count)
{
    CHECK(count == 0 && geteuid() == 0 && getenv("KEPT"));
    exit(0);
}

/* As where /proc doesn't say which call a thread is in. Only for a board, since it mounts. */
static void hidden_transfers(int count)
{
    CHECK(mount("/dev/null", "/proc/self/syscall", NULL, MS_BIND, NULL) == 0);
    transfers(count);
}

int main(int count, char **words)
{
    static const struct {
        const char *name;
        void (*play)(int count);
    } scenes[] = {{"waits", waits},
                  {"signals", signals},
                  {"signal_stack", signal_stack},
                  {"job_control", job_control},
                  {"transfers", transfers},
                  {"file_transfers", file_transfers},
                  {"messages", messages},
                  {"frames", frames},
                  {"set_user_id", set_user_id},
                  {"is_root", is_root},
                  {"hidden_transfers", hidden_transfers}};

    for (size_t i = 0; count >= 3 && i < sizeof scenes / sizeof *scenes; i++) {
        if (strcmp(words[1], scenes[i].name) == 0) {
            scenes[i].play(atoi(words[2]));
            printf("%s ok\n", words[1]);
            return 0;
        }
    }
    return 2;
}
