/* Fibers whose stacks lie side by side, so that a copy of one runs on into the next. */
#include <time.h>
#include <ucontext.h>

#define FUNCTION __attribute__((noipa))

enum { FIBERS = 4 };

static volatile unsigned sink;
static ucontext_t scheduler, fibers[FIBERS];
/* The last is spare, for a sampler that copies past the top of the one before. */
static char stacks[FIBERS + 1][16384] __attribute__((aligned(16)));

FUNCTION void in_fiber(void)
{
    for (clock_t end = clock() + CLOCKS_PER_SEC / 100; clock() < end;)
        for (unsigned i = 0; i < 200000; i++)
            sink += i;
}

FUNCTION void fiber_main(int index)
{
    in_fiber();
    swapcontext(&fibers[index], &scheduler);
    in_fiber();
    sink++;
}

int main(void)
{
    for (int i = 0; i < FIBERS; i++) {
        getcontext(&fibers[i]);
        fibers[i].uc_stack = (stack_t){.ss_sp = stacks[i], .ss_size = sizeof stacks[i]};
        fibers[i].uc_link = &scheduler;
        makecontext(&fibers[i], (void (*)(void))fiber_main, 1, i);
    }
    for (int turn = 0; turn < 2 * FIBERS; turn++)
        swapcontext(&scheduler, &fibers[turn % FIBERS]);
    return 0;
}
