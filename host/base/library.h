/* Shared libraries that are loaded only when they are needed. libarchive and libdebuginfod bring
 * some forty others, whose loading would otherwise slow every start. */
#pragma once

#include <stddef.h>

#include "host/base/error.h"

/* A list ends with a zeroed one. */
struct library_function {
    const char *name;
    void *pointer; /* The address of the function pointer to set. */
};

/* The library stays loaded. */
bool library_load(const char *soname, const struct library_function *functions,
                  struct error *error);
