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

/* In KiB: what is resident, and the rings in full, whose pages the kernel maps only as they are
 * read. VmHWM would not do, as it lags by up to 64 page faults. */
static void count_memory(pid_t pid, long *total, long *rings)
{
    char line[512];
    long value;
    int in_ring = 0;
    FILE *maps;

    snprintf(line, sizeof line, "/proc/%d/smaps", (int)pid);
    maps = fopen(line, "r");
    *total = *rings = 0;
    while (maps && fgets(line, sizeof line, maps)) {
        if (line[0] < 'A' || line[0] > 'Z') {
            in_ring = strstr(line, "[perf_event]") != NULL;
        } else if (sscanf(line, in_ring ? "Size: %ld" : "Rss: %ld", &value) == 1) {
            *total += value;
            *rings += in_ring ? value : 0;
        }
    }
    if (maps)
        fclose(maps);
}

static int has_ended(pid_t pid)
{
    siginfo_t end = {0};

    return waitid(P_PID, (id_t)pid, &end, WEXITED | WNOWAIT | WNOHANG) != 0 || end.si_pid;
}

/* Reads until the process has gone, so as to see its last moments too. */
static void print_peak(pid_t pid)
{
    long peak = 0, rings_at_peak = 0, total, rings;

    for (; !has_ended(pid); usleep(5000)) {
        count_memory(pid, &total, &rings);
        if (total > peak) {
            peak = total;
            rings_at_peak = rings;
        }
    }
    printf("peak=%ld rings=%ld\n", peak, rings_at_peak);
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
        print_peak(pid);
    waitid(P_PID, (id_t)pid, &end, WEXITED | WNOWAIT);
    if (strcmp(words[1], "inner") == 0) {
        printf("began=%.6f took=%.6f ran=%.6f\n", start, seconds(CLOCK_MONOTONIC) - start,
               seconds(clock));
    } else {
        printf("launched=%.6f cpu=%.6f\n", start, seconds(clock));
    }
    return end.si_status;
}
