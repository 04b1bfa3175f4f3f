/* Runs a seccomp filter on the library's system calls, before the kernel gets it. */
#pragma once

#include <linux/filter.h>
#include <stdbool.h>

#pragma GCC visibility push(hidden)

/* True only if it allows them all, whatever their arguments. It comes after process_enter(). */
bool seccomp_filter_is_harmless(const struct sock_fprog *program);

#pragma GCC visibility pop
