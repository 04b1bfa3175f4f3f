/* The program of the released recordings. It has no C library, so that its two builds are small
 * and wholly ours. It works, sleeps, and keeps changing data on its stack. */
#include <asm/unistd.h>

static volatile unsigned sink = 1;

static void system_call(long number, long first, long second)
{
#if defined(__mips__)
    register long v0 __asm__("$2") = number, a0 __asm__("$4") = first, a1 __asm__("$5") = second;

    __asm__ volatile("syscall"
                     : "+r"(v0)
                     : "r"(a0), "r"(a1)
                     : "$1", "$3", "$7", "$8", "$9", "$10", "$11", "$12", "$13", "$14", "$15",
                       "$24", "$25", "hi", "lo", "memory");
#elif defined(__arm__)
    register long r7 __asm__("r7") = number, r0 __asm__("r0") = first, r1 __asm__("r1") = second;

    __asm__ volatile("svc 0" : "+r"(r0) : "r"(r7), "r"(r1) : "memory");
#else
    sink = (unsigned)(number + first + second);
#endif
}

static void scramble(volatile unsigned words[64])
{
    for (unsigned i = 0; i < 40000; i++)
        words[i % 64] = sink = sink * 1664525 + 1013904223;
}

static void count_up(void)
{
    for (unsigned i = 0; i < 40000; i++)
        sink++;
}

static void rest(void)
{
    const long duration[2] = {0, 5000000};

    system_call(__NR_nanosleep, (long)duration, 0);
}

static void one_round(void)
{
    volatile unsigned words[64];

    scramble(words);
    count_up();
}

void work_start(void);
void work_start(void)
{
    for (unsigned round = 1; round <= 300; round++) {
        one_round();
        if (round % 30 == 0)
            rest();
    }
    system_call(__NR_exit, 0, 0);
}
