/* coverage NAME [ARGUMENT...]: ways to get out of the library's sight. It aborts if a result is not
 * what it would be without a profiler. */
#define _GNU_SOURCE
#include <alloca.h>
#include <assert.h>
#include <dlfcn.h>
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define SITE(name, units)                              \
    __attribute__((noinline, noclone)) void name(void) \
    {                                                  \
        last = malloc(units * UNIT);                   \
        assert(last);                                  \
    }

enum { UNIT = 64 << 10 };

static void *volatile last;
static char **arguments;

SITE(early, 1)
SITE(late, 2)
SITE(in_task, 3)

#ifdef OWN_MALLOC
void *__libc_malloc(size_t size);

void *malloc(size_t size)
{
    return __libc_malloc(size);
}
#endif

/* A plugin may be built to call this in place of malloc(). */
void *for_plugin(size_t size)
{
    last = malloc(size);
    return last;
}

static void rest_ms(long milliseconds)
{
    nanosleep(&(struct timespec){0, milliseconds * 1000000}, NULL);
}

static void reap(void)
{
    int status;

    assert(waitpid(-1, &status, __WALL) > 0 && status == 0);
}

static void plain(void)
{
    early();
}

/* Leaves 1 of its 4 units. */
__attribute__((noinline)) static void raw_unmap(void)
{
    char *mapping = mmap(NULL, 4 * UNIT, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    assert(syscall(SYS_munmap, mapping + UNIT, 3 * UNIT) == 0);
}

/* Commits 16 MiB of a reservation, bit by bit, beside a heap that doesn't grow. */
static void commit(void)
{
    enum { STEPS = 256 };
    char *reserved = mmap(NULL, STEPS * UNIT, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    for (char *part = reserved; part < reserved + STEPS * UNIT; part += UNIT) {
        assert(mprotect(part, UNIT, PROT_READ | PROT_WRITE) == 0);
        memset(part, 1, UNIT);
        free(last);
        early();
        usleep(8000);
    }
}

/* start HOW PROGRAM runs `PROGRAM plain`, after a start that fails. */
static void start(void)
{
    char *how = arguments[2], *path = arguments[3], *words[] = {path, "plain", NULL};

    assert(execv("/no/such/file", words) == -1 && errno == ENOENT);
    if (strcmp(how, "spawn") == 0) {
        assert(posix_spawn(NULL, path, NULL, NULL, words, environ) == 0);
    } else if (vfork() == 0) {
        if (strcmp(how, "execl") == 0)
            execl(path, path, "plain", NULL);
        if (strcmp(how, "execle") == 0)
            execle(path, path, "plain", NULL, environ);
        if (strcmp(how, "execvp") == 0)
            execvp(path, words);
        if (strcmp(how, "syscall") == 0)
            syscall(SYS_execve, path, words, environ);
        _exit(1);
    }
    reap();
}

/* shell system|popen [clear] */
static void shell(void)
{
    if (arguments[3])
        clearenv();
    if (strcmp(arguments[2], "system") == 0)
        assert(WEXITSTATUS(system("exit 7")) == 7);
    else
        assert(WEXITSTATUS(pclose(popen("exit 7", "r"))) == 7);
}

static int run_task(void *unused)
{
    (void)unused;
    in_task();
    return 0;
}

/* As under LinuxThreads, the task has our memory and a pid of its own. */
static void own_pid(void)
{
    static _Alignas(16) char stack[UNIT];

    assert(clone(run_task, stack + UNIT, CLONE_VM | CLONE_VFORK, NULL) > 0);
    reap();
}

static void raw_fork(void)
{
    early();
    if (syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0) == 0) {
        in_task();
        _exit(0);
    }
    reap();
}

/* The child waits until its parent is no more. */
static void detach(void)
{
    int parent = getpid();

    early();
    if (fork() != 0)
        _exit(0);
    while (kill(parent, 0) == 0)
        rest_ms(5);
    late();
}

/* filter prctl|seccomp CALL [COMMAND...] forbids a call, and then allocates or runs the command. */
static void filter(void)
{
    struct sock_filter steps[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0),
        BPF_JUMP(BPF_JMP | BPF_JEQ, strcmp(arguments[3], "gettid") == 0 ? SYS_gettid : SYS_acct, 0,
                 1),
        BPF_STMT(BPF_RET, SECCOMP_RET_KILL_PROCESS),
        BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW),
    };
    struct sock_fprog program = {sizeof steps / sizeof *steps, steps};

    early();
    assert(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
    if (strcmp(arguments[2], "prctl") == 0)
        assert(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program) == 0);
    else
        assert(syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, 0, &program) == 0);
    if (arguments[4])
        execv(arguments[4], arguments + 4);
    free(last);
    late();
}

/* Each child holds a block until all have one. */
static void crowd(void)
{
    int ready[2], done[2];
    char byte = 0;

    assert(pipe(ready) == 0 && pipe(done) == 0);
    for (int i = 0; i < 1100; i++) {
        if (fork() == 0) {
            close(done[1]);
            early();
            _exit(write(ready[1], &byte, 1) != 1 || read(done[0], &byte, 1) != 0);
        }
        assert(read(ready[0], &byte, 1) == 1);
    }
    puts("running"), fflush(stdout);
    assert(read(0, &byte, 1) == 0);
}

/* Each library is likely to get the addresses of the one before. The last stays. */
static void plugins(void)
{
    early();
    for (char **path = arguments + 2; *path; path++) {
        void *library = dlopen(*path, RTLD_NOW);

        assert(library);
        last = ((void *(*)(void))dlsym(library, "enter"))();
        if (path[1])
            dlclose(library);
    }
    rest_ms(50);
    late();
}

enum { COUNTS = 20000000 };

static void *count_up(void *word)
{
    for (long i = 0; i < COUNTS; i++)
        __atomic_fetch_add((long *)word, 1, __ATOMIC_RELAXED);
    return word;
}

/* The word lies at the stack pointer, where a call with more arguments would have one. */
static void shared_word(void)
{
    long *word = alloca(sizeof *word);
    pthread_t thread;

    *word = 0;
    assert(pthread_create(&thread, NULL, count_up, word) == 0);
    while (pthread_tryjoin_np(thread, NULL) != 0)
        syscall(SYS_getppid);
    assert(*word == COUNTS);
}

int main(int count, char **words)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } cases[] = {{"plain", plain},         {"start", start},
                 {"shell", shell},         {"own_pid", own_pid},
                 {"raw_fork", raw_fork},   {"detach", detach},
                 {"filter", filter},       {"crowd", crowd},
                 {"plugins", plugins},     {"shared_word", shared_word},
                 {"raw_unmap", raw_unmap}, {"commit", commit}};

    arguments = words;
    for (size_t i = 0; count > 1 && i < sizeof cases / sizeof *cases; i++) {
        if (strcmp(words[1], cases[i].name) == 0) {
            cases[i].run();
            return write(1, "done\n", 5) != 5;
        }
    }
    return 2;
}
