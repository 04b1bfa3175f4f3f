/* A board's serial console: opens the port, finds out what is running on it, and starts the
 * loader. */
#pragma once

#include "host/link/launch/port_holder.h"
#include "host/link/launch/wire.h"
#include "shared/link/link_address.h"
#include "shared/link/serial_line.h"

struct console {
    struct link_address address;
    struct serial_modes saved;
    struct port_holder holder;
};

/* Reads DEVICE[,BAUD]. */
bool console_parse(struct link_address *address, const char *text, struct error *error);
/* Fills in the wire, which then refers to the console. */
bool console_open(struct console *console, const char *text, struct wire *wire,
                  struct error *error);
/* Makes sure that a shell listens, and has it start the loader. */
bool console_start_loader(const struct console *console, struct wire *wire, struct error *error);
bool console_has_shell(struct wire *wire);
/* Sends Ctrl-C to discard stray bytes that the shell has already read, which Ctrl-U can't erase. */
void console_cancel_line(struct wire *wire);
/* Erases whatever is left on the shell's input line. */
void console_close(const struct console *console, struct wire *wire);
