/* A kernel's release, as `uname -r` gives it. */
#pragma once

#include <stdbool.h>
#include <stdlib.h>

/* False if the release is unknown. */
static inline bool release_is_before(const char *release, unsigned major, unsigned minor)
{
    char *rest;
    unsigned long own_major = strtoul(release, &rest, 10);

    if (rest == release || *rest != '.')
        return false;
    return own_major != major ? own_major < major : strtoul(rest + 1, NULL, 10) < minor;
}
