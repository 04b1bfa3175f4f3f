/* Fills the cache with the files that a recording hit and that the desk lacks. */
#pragma once

#include "host/symbols/resolver.h"

/* Writes the object's file to `fd`. */
typedef bool fetch_fn(void *context, const struct object *object, int fd, struct error *error);

/* What goes wrong is told in a notice, as the recording is good without the file. */
void fetch_missing_files(const char *recording, const struct resolver_options *symbols,
                         fetch_fn *fetch, void *context);
