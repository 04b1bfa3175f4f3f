/* The address of a host. */
#pragma once

#include <stdbool.h>

/* Its first of that family, as a struct in_addr or in6_addr. */
bool host_name_look_up(const char *host, int family, void *address);
