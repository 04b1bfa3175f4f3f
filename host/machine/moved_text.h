/* Text that a program has moved to anonymous memory at the same addresses, as loaders for huge
 * pages do. It keeps the mapping of its file. */
#pragma once

#include "host/machine/machine.h"

bool path_may_hold_moved_text(const char *path);
/* For a mapping that is about to be added to the space. */
bool mapping_is_moved_text(const struct address_space *space, const struct mapping *mapping);
