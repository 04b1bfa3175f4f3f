/* Leaves a long chain of dead frames on the stack, and then runs in an array that lies over them.
 * The dead chain's outermost frame reaches beyond a stack copy, past the live return addresses. */
#include <string.h>
#include <time.h>

#define NOT_INLINE __attribute__((noinline, noipa))
#define KEEP(array) __asm__ volatile("" : : "r"(array) : "memory")

static volatile unsigned sink;

static inline __attribute__((always_inline)) void spin(long rounds)
{
    while (rounds-- > 0)
        sink++;
}

NOT_INLINE static void recurse(int depth)
{
    if (depth)
        recurse(depth - 1);
    else
        spin(1000000);
    sink++;
}

NOT_INLINE static void leave_dead_frames(void)
{
    char array[32768];

    memset(array, 0, sizeof array);
    KEEP(array);
    recurse(40);
    KEEP(array);
}

NOT_INLINE static void over_dead_frames(void)
{
    char unwritten[16384];

    KEEP(unwritten);
    spin(30000000);
    KEEP(unwritten);
}

NOT_INLINE static void live_caller(void)
{
    char array[20480];

    KEEP(array);
    over_dead_frames();
    KEEP(array);
}

int main(void)
{
    while (clock() < CLOCKS_PER_SEC)
        leave_dead_frames();
    live_caller();
    return 0;
}
