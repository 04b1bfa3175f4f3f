/* C++ names, and Rust's in both schemes. */
#pragma once

#include "host/base/buffer.h"

/* Appends a name as perf shows it, without parameters or hashes. A version after '@' stays, and a
 * name that isn't mangled is appended as it is. */
void demangle_name(struct buffer *out, const char *name);
/* Appends what that leaves out of a C++ name, as in "(int, char) const"; else nothing. */
void demangle_parameters(struct buffer *out, const char *name);
