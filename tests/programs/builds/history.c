/* history SEED STEPS STALLS: loads and unloads ./p0.so to ./p2.so, forks, execs, and replaces those
 * files by build0.so to build3.so, with cp or with mv. via_N calls nothing but build N's work_N.
 * With STALLS, it sometimes stops its parent, the agent, until the kernel has dropped records. */
#include <dlfcn.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/sendfile.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum { BUILDS = 4, PATHS = 3, ROUNDS = 20000, LOADS_TO_OVERFLOW = 1200 };
/* In microseconds of CPU time, so that a fast machine takes as many samples as a slow one. */
enum { LONG_WORK = 2000, SHORT_WORK = 10 };

typedef void work_fn(unsigned rounds);

#define VIA(n)                                          \
    static void via_##n(work_fn *work, unsigned rounds) \
    {                                                   \
        work(rounds);                                   \
    }
VIA(0)
VIA(1)
VIA(2)
VIA(3)

static void *load(void)
{
    char path[16];
    void *plugin;

    snprintf(path, sizeof path, "./p%d.so", rand() % PATHS);
    if (!(plugin = dlopen(path, RTLD_NOW)))
        abort();
    return plugin;
}

static void call(void *plugin, clock_t length)
{
    static void (*const vias[BUILDS])(work_fn *, unsigned) = {via_0, via_1, via_2, via_3};
    work_fn *work = *(work_fn **)dlsym(plugin, "entry");
    int build = *(int *)dlsym(plugin, "build");
    clock_t end = clock() + length;

    do
        vias[build](work, ROUNDS);
    while (clock() < end);
}

static void use_one(clock_t length)
{
    void *plugin = load();

    call(plugin, length);
    dlclose(plugin);
}

static void replace(int path_number, int in_place)
{
    char build[16], path[16];
    int from, to;

    snprintf(build, sizeof build, "build%d.so", rand() % BUILDS);
    snprintf(path, sizeof path, "p%d.so", path_number);
    from = open(build, O_RDONLY);
    to = open(in_place ? path : "new.so", O_WRONLY | O_CREAT | O_TRUNC, 0755);
    if (sendfile(to, from, NULL, 1 << 20) <= 0 || (!in_place && rename("new.so", path) != 0))
        abort();
    close(from);
    close(to);
}

static void fork_one(char *self, int execs)
{
    void *plugin = load();
    char seed[16];

    snprintf(seed, sizeof seed, "%d", rand());
    if (fork() == 0) {
        call(plugin, LONG_WORK);
        dlclose(plugin);
        if (execs)
            execl(self, self, seed, "0", NULL);
        use_one(LONG_WORK);
        _exit(0);
    }
    wait(NULL);
    dlclose(plugin);
}

static void stall(void)
{
    kill(getppid(), SIGSTOP);
    for (int i = 0; i < LOADS_TO_OVERFLOW; i++)
        use_one(SHORT_WORK);
    kill(getppid(), SIGCONT);
}

int main(int count, char **arguments)
{
    int steps = atoi(arguments[2]);

    srand((unsigned)atoi(arguments[1]));
    use_one(LONG_WORK);
    for (int step = 1; step <= steps; step++) {
        int choice = rand() % 40;

        if (count > 3 && step % (steps / 3) == steps / 6)
            stall();
        else if (choice < 2)
            replace(rand() % PATHS, choice);
        else if (choice < 8)
            fork_one(arguments[0], choice & 1);
        else
            use_one(LONG_WORK);
    }
    return 0;
}
