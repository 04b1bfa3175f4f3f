/* Before Linux 3.16 the COMM record of an exec looks like that of a new name. The mappings that
 * follow tell them apart: an exec maps the program, and then the dynamic linker or the vDSO. */
#pragma once

#include "host/machine/machine.h"

/* Of one process. A zeroed one awaits nothing. */
struct unflagged_exec {
    const char *comm; /* The new name, while it is in doubt. */
    uint64_t time;
    struct mapping program; /* The first file that was mapped since, if it has a path. */
};

void unflagged_exec_note_name(struct unflagged_exec *exec, const struct recording *recording,
                              const struct record *record, const char *comm);
/* For an executable mapping that is about to be applied. True if it shows that there was an exec,
 * of whose mappings only `program` may have come before. */
bool unflagged_exec_shows_in(struct unflagged_exec *exec, const struct address_space *space,
                             const struct mapping *mapping);
