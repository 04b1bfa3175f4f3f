/* What data addresses lie in. The machine follows only mappings of code, which are far fewer; this
 * follows all of them, for the commands that show data. */
#pragma once

#include "host/machine/machine.h"
#include "host/symbols/data_symbols.h"

/* A file or a kind of memory. Equal ones are the same pointer. */
struct data_region {
    const char *path, *name; /* Fit to print: "/lib/libc.so.6" and "libc.so.6", or "[heap]". */
    uint64_t device, inode;  /* 0 unless it is a file, and the kernel said which. */
    bool is_shared, is_kernel;
};

struct data_location {
    const struct data_region *region; /* NULL outside any mapping. */
    uint64_t offset;                  /* In the file if it has an inode, and else the address. */
    struct data_symbol symbol;
};

struct data_maps;

struct data_maps *data_maps_create(struct machine *machine);
void data_maps_destroy(struct data_maps *maps);
/* Any record but a sample. */
void data_maps_apply(struct data_maps *maps, const struct record *record);
/* The kernel's own memory is looked at only for code that runs `in_kernel`. */
struct data_location data_maps_locate(struct data_maps *maps, const struct thread *thread,
                                      uint64_t address, bool in_kernel);
