/* Runs a seccomp filter on the library's system calls, before the kernel gets it. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* The kernel's struct sock_fprog, a classic BPF program. */
struct filter_program {
    uint16_t length;
    const struct filter_step {
        uint16_t code;
        uint8_t if_true, if_false; /* How many steps a jump leaves out. */
        uint32_t operand;
    } * steps;
};

#pragma GCC visibility push(hidden)

/* True only if it allows them all, whatever their arguments. It comes after process_enter(). */
bool seccomp_filter_is_harmless(const struct filter_program *program);

#pragma GCC visibility pop
