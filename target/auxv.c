#include "target/auxv.h"

#include <unistd.h>

static const unsigned long *vector;

/* The vector follows the first environment. A dynamic linker that removes variables from that
 * leaves more than one NULL at its end. */
__attribute__((constructor)) static void find_vector(void)
{
    char **at = environ;

    while (*at)
        at++;
    while (!*at)
        at++;
    vector = (const unsigned long *)at;
}

const void *auxv_address(unsigned long type)
{
    for (const unsigned long *entry = vector; entry[0] != AT_NULL; entry += 2)
        if (entry[0] == type)
            return (const void *)entry[1];
    return NULL;
}
