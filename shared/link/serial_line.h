/* A terminal as a line for bytes. */
#pragma once

#include <stdbool.h>
#include <termios.h>

/* The B* constant for a rate, or 0. */
speed_t serial_line_speed(unsigned baud);
/* The rate that a terminal is set to, or 0. */
unsigned serial_line_baud(const struct termios *modes);

/* Turns off echo, signals, flow control and input editing, and sets the rate unless it is 0. Output
 * processing stays, for the text of others on a console. `saved` gets the modes as they were. */
bool serial_line_claim(int fd, unsigned baud, struct termios *saved);
/* Opens, locks and claims a port, not blocking. Returns -1 with errno: EBUSY if another program
 * holds it, ENOTTY if it is no terminal. */
int serial_line_open(const char *device, unsigned baud, struct termios *saved);
/* Drops unread input, which is of no use to a shell, and puts the modes back. */
void serial_line_restore(int fd, const struct termios *saved);
