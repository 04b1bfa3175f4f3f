#include "target/preload/call_gate.h"

#include <asm/unistd.h>
#include <stddef.h>

long syscall(long number, ...);

/* A thread may never leave: a signal's handler may have jumped out, or may be the one to close. */
enum { CLOSE_TIMEOUT_MS = 1000 };

static volatile int inside;
static volatile bool is_closed;

bool call_gate_enter(void)
{
    __sync_fetch_and_add(&inside, 1);
    if (!is_closed)
        return true;
    call_gate_leave();
    return false;
}

void call_gate_leave(void)
{
    __sync_fetch_and_sub(&inside, 1);
}

void call_gate_close(void)
{
    static const long millisecond[] = {0, 1000000};

    is_closed = true;
    __sync_synchronize();
    for (int waited_ms = 0; inside > 0 && waited_ms < CLOSE_TIMEOUT_MS; waited_ms++)
        syscall(__NR_nanosleep, millisecond, NULL);
}

void call_gate_forget_threads(void)
{
    inside = 0;
}
