/* Measures a recorder from both sides, and prints NAME=NUMBER words:
 *     stopwatch outer|peak RECORDER... -- stopwatch inner WORKLOAD...
 * `peak` also watches its memory, which takes some CPU time. */
#define _GNU_SOURCE
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static double seconds(clockid_t clock)
{
    struct timespec now = {0};

    clock_gettime(clock, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

/* The kernel may or may not count a ring's pages as resident. */
static void print_rings(pid_t recorder)
{
    char line[512];
    long size = 0, resident = 0, value;
    int in_ring = 0;
    FILE *maps;

    snprintf(line, sizeof line, "/proc/%d/smaps", (int)recorder);
    maps = fopen(line, "r");
    while (maps && fgets(line, sizeof line, maps)) {
        if (line[0] < 'A' || line[0] > 'Z')
            in_ring = strstr(line, "[perf_event]") != NULL;
        else if (in_ring && sscanf(line, "Size: %ld", &value) == 1)
            size += value;
        else if (in_ring && sscanf(line, "Rss: %ld", &value) == 1)
            resident += value;
    }
    printf("rings=%ld rings_resident=%ld\n", size, resident);
}

/* Reads until the process has gone, so as to see its last moments too. */
static long watch_peak(pid_t pid)
{
    char path[32], line[128];
    long peak = 0, value = 0;

    snprintf(path, sizeof path, "/proc/%d/status", (int)pid);
    for (; value >= 0; usleep(5000)) {
        FILE *status = fopen(path, "r");

        for (value = -1; fgets(line, sizeof line, status);)
            if (sscanf(line, "VmHWM: %ld", &value) == 1)
                peak = value;
        fclose(status);
    }
    return peak;
}

int main(int count, char **words)
{
    double start = seconds(CLOCK_MONOTONIC);
    siginfo_t end;
    clockid_t clock;
    pid_t pid;

    if (count < 3)
        return 2;
    pid = fork();
    if (pid == 0) {
        execvp(words[2], words + 2);
        _exit(127);
    }
    clock_getcpuclockid(pid, &clock);
    if (strcmp(words[1], "peak") == 0)
        printf("peak=%ld\n", watch_peak(pid));
    waitid(P_PID, (id_t)pid, &end, WEXITED | WNOWAIT);
    if (strcmp(words[1], "inner") == 0) {
        printf("began=%.6f took=%.6f ran=%.6f\n", start, seconds(CLOCK_MONOTONIC) - start,
               seconds(clock));
        print_rings(getppid());
    } else {
        printf("launched=%.6f cpu=%.6f\n", start, seconds(clock));
    }
    return end.si_status;
}
