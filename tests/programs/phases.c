/* A busy phase and then a quiet one, which works a tenth of the time. They take 80 % and 20 %
 * of the CPU time. Usage: phases SECONDS, the length of the busy phase. */
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

static volatile unsigned sink;

static double cpu_seconds(void)
{
    struct timespec t;

    clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &t);
    return t.tv_sec + t.tv_nsec / 1e9;
}

__attribute__((noipa)) void busy_phase(void)
{
    for (unsigned i = 0; i < 300000; i++)
        sink = sink * 33 + i;
}

__attribute__((noipa)) void quiet_phase(void)
{
    for (unsigned i = 0; i < 300000; i++)
        sink = sink * 31 + i;
}

int main(int argc, char **argv)
{
    double seconds = argc > 1 ? atof(argv[1]) : 1;

    while (cpu_seconds() < seconds)
        busy_phase();
    for (double now = cpu_seconds(); now < seconds * 1.25;) {
        double before = now;

        quiet_phase();
        now = cpu_seconds();
        usleep((now - before) * 9e6);
    }
    return 0;
}
