/* Finds another process that has a serial port open. With two readers, each gets only some of the
 * bytes. */
#pragma once

#include <stdbool.h>

struct port_holder {
    int pid; /* 0 if there is none that we may see. */
    char name[32];
    bool locked; /* It has the port's lock file, as minicom would. */
};

struct port_holder port_holder_find(const char *device);
