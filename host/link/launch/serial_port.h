/* A console on a serial port of the desk, which no other program may be reading. */
#pragma once

#include "host/link/launch/console_address.h"
#include "host/link/launch/port_holder.h"
#include "shared/link/serial_line.h"

struct serial_port {
    const struct console_address *address;
    int fd;
    struct serial_modes saved;
    struct port_holder holder;
};

bool serial_port_open(struct serial_port *port, const struct console_address *address,
                      struct error *error);
void serial_port_close(const struct serial_port *port);
/* Blames the port's holder, and returns false. */
bool serial_port_fail_as_held(const struct serial_port *port, struct error *error);
