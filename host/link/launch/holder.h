/* Who else has a serial port. Two readers each get a part of its bytes. */
#pragma once

#include <stdbool.h>

struct holder {
    int pid; /* 0 if nobody, or nobody whom we may see. */
    char name[32];
    bool locked; /* It has the port's lock file, as minicom would. */
};

struct holder holder_find(const char *device);
