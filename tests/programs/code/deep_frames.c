/* Stacks that a copy can't hold, for a build with frame pointers. */
#include <signal.h>
#include <stddef.h>
#include <string.h>
#include <time.h>

#define FUNCTION __attribute__((noinline, noclone))

static volatile int sink;

static inline __attribute__((always_inline)) void spin(void)
{
    for (clock_t end = clock() + CLOCKS_PER_SEC / 10; clock() < end;)
        for (int i = 0; i < 100000; i++)
            sink++;
}

FUNCTION void at_bottom(void)
{
    spin();
}

FUNCTION void with_array(void)
{
    char array[40000];

    memset(array, 1, sizeof array);
    __asm__ volatile("" : : "r"(array) : "memory");
    at_bottom();
    sink++;
}

FUNCTION void outer(void)
{
    with_array();
    sink++;
}

static volatile sig_atomic_t is_handled;

FUNCTION void in_handler(int number)
{
    spin();
    is_handled = number;
}

FUNCTION void interrupted(void)
{
    static char stack[1 << 16];

    sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizeof stack}, NULL);
    sigaction(SIGTRAP, &(struct sigaction){.sa_handler = in_handler, .sa_flags = SA_ONSTACK}, NULL);
    __asm__ volatile("int3");
    sink += is_handled;
}

int main(void)
{
    outer();
    interrupted();
    return 0;
}
