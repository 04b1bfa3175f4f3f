/* Completes a value of --probe from the desk's files, as the agent needs it. */
#pragma once

#include "host/symbols/resolver.h"

/* `text` is a valid value. Appends one that has the fingerprint of its file and the points to
 * probe; `text` itself, if that has them. */
bool probe_value_complete(struct resolver *resolver, const char *text, struct buffer *out,
                          struct error *error);
