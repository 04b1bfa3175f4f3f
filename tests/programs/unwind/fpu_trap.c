/* Two processes take turns, so each call of saves_floats() traps on its VPUSH. */
#include <sched.h>
#include <sys/wait.h>
#include <unistd.h>

#define FUNCTION __attribute__((noipa))

static volatile unsigned sink;

FUNCTION void saves_floats(void)
{
    __asm__ volatile("" ::: "d8", "d9", "r4", "lr");
}

FUNCTION void takes_turns(void)
{
    for (int i = 0; i < 15000; i++) {
        sched_yield();
        saves_floats();
    }
    sink++;
}

int main(void)
{
    pid_t child = fork();

    takes_turns();
    return child && wait(NULL) < 0;
}
