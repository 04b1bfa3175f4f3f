/* The agent names a kernel function, identifies a file or sends a vDSO some time after the record
 * that needs it. This says whether a file that is closed still waits for any of that. A zeroed one
 * is empty. */
#pragma once

#include "host/perfdata/record.h"
#include "host/rotation/carried_tasks.h"
#include "host/symbols/symbol_table.h"

struct awaited_vdso {
    unsigned first_file; /* That needs it, or 0. */
    bool is_given_up;
};

struct awaited_names {
    /* Kernel addresses and stamps that had no name when they were last looked up. Each leads to the
     * number of the first file that needs it. */
    struct table addresses, stamps;
    /* Those that have one, or that were given up. */
    struct table settled_addresses, settled_stamps;
    struct symbol_table symbols;
    struct awaited_vdso vdso, compat_vdso;
    size_t symbols_seen, stamps_seen, files_seen;
    bool names_kernel; /* The agent can read the kernel's symbols. */
    bool sends_vdso;   /* It has sent its vDSO's build-id, or a piece. */
};

/* Files are numbered from 1. */
void awaited_names_take(struct awaited_names *names, const struct recording *recording,
                        const struct carried_tasks *tasks, const struct record *record,
                        unsigned file);
/* The first file that still waits, after taking in what the recording has gained; or UINT_MAX. */
unsigned awaited_names_first_file(struct awaited_names *names, const struct recording *recording);
/* No file will wait again for what this one lacks. */
void awaited_names_give_up(struct awaited_names *names, unsigned file);
void awaited_names_deinit(struct awaited_names *names);
