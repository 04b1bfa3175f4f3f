/* ptrace(2), whose requests an old SDK's headers may lack. */
#pragma once

#include <stdbool.h>
#include <sys/syscall.h>
#include <unistd.h>

enum trace_request {
    TRACE_PEEK = 2,
    TRACE_POKE = 5,
    TRACE_GET_REGISTERS = 12,
    TRACE_SET_REGISTERS = 13,
    TRACE_DETACH = 17,
    TRACE_UNTIL_SYSTEM_CALL = 24,
    TRACE_GET_SIGNAL = 0x4202,
    TRACE_SET_SIGNAL = 0x4203,
    TRACE_GET_REGISTER_SET = 0x4204,
    TRACE_SET_REGISTER_SET = 0x4205,
    TRACE_SEIZE = 0x4206,
    TRACE_INTERRUPT = 0x4207,
    TRACE_GET_CALL = 0x420e,
};

static inline bool trace_request(enum trace_request request, int thread, unsigned long address,
                                 unsigned long data)
{
    return syscall(SYS_ptrace, (long)request, (long)thread, address, data) >= 0;
}
