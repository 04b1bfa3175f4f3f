#include "host/link/launch/serial_port.h"

#include <errno.h>
#include <sys/ioctl.h>
#include <unistd.h>

bool serial_port_fail_as_held(const struct serial_port *port, struct error *error)
{
    const char *device = port->address->name;

    if (!port->holder.pid)
        return error_set(error,
                         "%s: the port is held by another program; close your terminal "
                         "program first",
                         device);
    return error_set(error,
                     "%s: the port is held by another program, %s (process %d); close that "
                     "first",
                     device, port->holder.name, port->holder.pid);
}

static bool fail_to_open(const struct serial_port *port, struct error *error)
{
    const char *device = port->address->name;

    if (errno == EBUSY)
        return serial_port_fail_as_held(port, error);
    if (errno == ERANGE)
        return error_set(error, "%s: the port can't run at %u baud; use another adapter or rate",
                         device, port->address->baud);
    if (errno == ENOTTY)
        return error_set(error, "%s: not a serial port; name one such as /dev/ttyUSB0", device);
    return error_set(error, "%s: %m; %s", device,
                     errno == EACCES ? "join the group that owns it, usually dialout"
                                     : "check the adapter and its name in /dev/serial/by-id");
}

bool serial_port_open(struct serial_port *port, const struct console_address *address,
                      struct error *error)
{
    int exclusive = 0;

    *port = (struct serial_port){.address = address, .holder = port_holder_find(address->name)};
    if (port->holder.locked)
        return serial_port_fail_as_held(port, error);
    port->fd = serial_line_open(address->name, address->baud, &port->saved);
    if (port->fd < 0)
        return fail_to_open(port, error);
    /* screen holds a port with TIOCEXCL. That doesn't make open() fail for root, so check. */
    if (ioctl(port->fd, TIOCGEXCL, &exclusive) == 0 && exclusive) {
        tcsetattr(port->fd, TCSANOW, &port->saved.termios);
        close(port->fd);
        return serial_port_fail_as_held(port, error);
    }
    tcflush(port->fd, TCIFLUSH);
    return true;
}

void serial_port_close(const struct serial_port *port)
{
    serial_line_restore(port->fd, &port->saved);
    close(port->fd);
}
