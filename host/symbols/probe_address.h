/* Finds the function of a --probe in the desk's files, for an agent that has only a stripped one.
 */
#pragma once

#include "host/symbols/resolver.h"

enum probe_search {
    PROBE_FOUND,
    PROBE_UNKNOWN, /* The desk lacks the file or the name. The agent may still find it. */
    PROBE_REFUSED,
};

/* `text` is a valid value of --probe. With PROBE_FOUND, appends one that has the function's address
 * and the fingerprint of its file. Otherwise the error says why not. */
enum probe_search probe_address_find(struct resolver *resolver, const char *text,
                                     struct buffer *out, struct error *error);
