#include "shared/link/host_names.h"

#include <netdb.h>
#include <string.h>

enum { LOOKUP_BYTES = 4096 };

/* Unlike getaddrinfo(), this look-up allocates nothing, so the agent needs no heap. */
bool host_name_look_up(const char *host, int family, void *address)
{
    char room[LOOKUP_BYTES];
    struct hostent entry, *found = NULL;
    int cause;

    gethostbyname2_r(host, family, &entry, room, sizeof room, &found, &cause);
    if (found)
        memcpy(address, found->h_addr, (size_t)found->h_length);
    return found;
}
