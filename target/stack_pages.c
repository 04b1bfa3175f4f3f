#include "target/stack_pages.h"

#include <errno.h>
#include <sys/uio.h>
#include <unistd.h>

enum { REMEMBERED = 61 };

/* Most copies end at the top of their stack, where there is nothing to read. */
static uintptr_t tops[REMEMBERED];
/* Each refusal may cost a message on the console. */
static bool refused;

/* Unlike /proc/PID/mem, this leaves alone guard pages and a device's registers. */
static bool touch(pid_t thread, uintptr_t address)
{
    char byte;
    struct iovec here = {&byte, 1}, there = {(void *)address, 1};

    if (process_vm_readv(thread, &here, 1, &there, 1, 0) == 1)
        return true;
    refused = errno == EPERM || errno == ENOSYS;
    return false;
}

void stack_pages_fill(const struct sample_layout *layout, const struct sample_parts *parts)
{
    uint64_t sp = sample_register(layout, parts, layout->sp_register, NATIVE_BIG_ENDIAN);
    pid_t thread = (pid_t)(parts->words[WORD_TID] >> (NATIVE_BIG_ENDIAN ? 0 : 32));
    uintptr_t page = (uintptr_t)getpagesize();
    /* A copy may stop a little short of the page. */
    uintptr_t at = ((uintptr_t)sp + parts->stack.size + page / 16) & -page;
    uintptr_t key = at + (uintptr_t)thread, *top = &tops[key % REMEMBERED];

    if (*top == key || refused || (uintptr_t)sp != sp)
        return;
    if (!touch(thread, at)) {
        *top = key;
        return;
    }
    do
        at += page;
    while (at - (uintptr_t)sp < parts->stack_room && touch(thread, at));
}
