/* One connection to a console that isn't a device: a TCP socket, or a command on a pty. */
#pragma once

#include <sys/types.h>

#include "host/link/launch/console_address.h"

struct connection {
    const struct console_address *address;
    struct addrinfo *peers;
    int fd;    /* Doesn't block. -1 while it is closed. */
    pid_t pid; /* The command's. */
};

/* Looks the host up, once for all the times that it is opened. */
bool connection_init(struct connection *connection, const struct console_address *address,
                     struct error *error);
void connection_deinit(struct connection *connection);

/* Gives up at a signal, or when the other end of the socket `cancel_fd` is shut down. */
bool connection_open(struct connection *connection, int cancel_fd, struct error *error);
/* A child of the command may keep the pty open, so its end doesn't always show there. */
bool connection_command_has_ended(const struct connection *connection);
/* Ends the command too. Returns its exit status, or else -1. */
int connection_close(struct connection *connection);
