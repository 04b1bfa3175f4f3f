/* A terminal's baud rate, by the kernel's own interface. The C library's takes only the standard
 * rates, and what its B* constants mean depends on its version. */
#pragma once

#include <stdbool.h>

enum { SERIAL_RATE_MAX = 50000000 };

/* 0 if it is no terminal. */
unsigned serial_rate_get(int fd);
/* Fails with ERANGE if the driver settles for a rate that the other end couldn't read. */
bool serial_rate_set(int fd, unsigned baud);

/* UARTs understand each other if their clocks differ by up to 3 %. */
static inline bool serial_rate_matches(unsigned wanted, unsigned actual)
{
    return actual >= wanted - wanted / 32 && actual <= wanted + wanted / 32;
}
