/* A terminal as a line for bytes. */
#pragma once

#include <stdbool.h>
#include <termios.h>

#include "shared/link/serial_rate.h"

struct serial_modes {
    struct termios termios;
    unsigned baud; /* The termios can't hold a rate that isn't standard. */
};

/* Turns off echo, signals, software flow control and input editing. Unless `baud` is 0, it also
 * sets that rate, 8N1 and no hardware flow control. Output processing stays, for the text of others
 * on a console. `saved` gets the modes as they were, which a failure leaves in place. */
bool serial_line_claim(int fd, unsigned baud, struct serial_modes *saved);
/* Opens, locks and claims a port, not blocking. Returns -1 with errno: EBUSY if another program
 * holds it, ENOTTY if it is no terminal, ERANGE if it can't do the rate. */
int serial_line_open(const char *device, unsigned baud, struct serial_modes *saved);
/* Drops unread input, which is of no use to a shell, and puts the modes back. */
void serial_line_restore(int fd, const struct serial_modes *saved);
