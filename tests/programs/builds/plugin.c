/* One of several builds, chosen with -DBUILD=N. They differ in one instruction, and in the name of
 * the function that has it. As a program, it works for that many milliseconds of CPU time. */
#include <stdlib.h>
#include <time.h>

#define JOIN(a, b) a##b
#define WORK(build) JOIN(work_, build)

const int build = BUILD;
static volatile unsigned sink;

static void WORK(BUILD)(unsigned rounds)
{
    while (rounds--)
        sink += BUILD + 2;
}

void (*const entry)(unsigned) = WORK(BUILD);

#ifdef PROGRAM
int main(int count, char **arguments)
{
    while (count > 1 && clock() < atol(arguments[1]) * (CLOCKS_PER_SEC / 1000))
        entry(200000);
    return 0;
}
#endif
