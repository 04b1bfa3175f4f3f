/* The board's threads and their mappings, as of the last record applied. */
#pragma once

#include "host/perfdata/record.h"
#include "host/symbols/jit_names.h"

struct mapping {
    struct placement placement;
    uint64_t recorded_length; /* Before later mappings cut into it; 0 once its start is cut off. */
    struct object *object;
    const char *path;    /* As recorded: not fit to print. Equal paths are the same pointer. */
    int32_t pid;         /* Of the process that made it, which may be an ancestor. */
    bool has_inode;      /* As the kernel's own records have, since Linux 3.16. */
    bool is_kernel_code; /* Such as a BPF program, which has no identity to wait for. */
    uint32_t stamp;      /* See shared/file_identity.h. */
    const struct data_region *region; /* Only in the spaces of data_maps.c. */
};

/* The mappings of one process, or of the kernel. */
struct address_space;

/* The executable mapping that holds `ip`, or NULL. Valid until the next record is applied. */
const struct mapping *address_space_find(const struct address_space *space, uint64_t ip);
/* The highest address of any executable mapping; 0 if there is none. */
uint64_t address_space_top(const struct address_space *space);
/* As address_space_find(), but its object may be NULL: no file is looked for. */
const struct mapping *address_space_peek(const struct address_space *space, uint64_t ip);
/* The function that was at `ip` then, in an anonymous mapping of the space; or NULL. */
struct jit_entry *address_space_jit_entry(const struct address_space *space,
                                          const struct mapping *mapping, uint64_t ip,
                                          uint64_t time);

struct thread {
    int32_t pid, tid;
    const char *comm; /* May be NULL unless `named`: see machine_comm(). */
    struct address_space *space;
    uint64_t birth; /* Tells apart the threads that had one tid. */
    bool named, exited;
    bool in_exec; /* Set at an exec. The reader of samples clears it once the new program runs. */
};

struct machine;

/* Hands the resolver what the recording holds: kernel symbols, the vDSO and the kernel's anchor. */
struct machine *machine_create(const struct recording *recording, struct resolver *resolver);
void machine_destroy(struct machine *machine);
/* Whether the recording has gained something. */
bool machine_is_behind(const struct machine *machine);
/* Takes in what the recording has gained. True if that includes names for known code. */
bool machine_catch_up(struct machine *machine);
/* If not, machine_apply() does nothing with it. */
bool machine_is_changed_by(const struct record *record);
/* Any record but a sample. */
void machine_apply(struct machine *machine, const struct record *record);

/* Synthesized if no record has described it. Valid until the next record is applied. */
struct thread *machine_thread(struct machine *machine, int32_t pid, int32_t tid);
/* ":TID" for a thread without a name. Equal names are one pointer, valid as long as the machine. */
const char *machine_comm(struct machine *machine, struct thread *thread);
/* The kernel's or a module's mapping that holds `ip`, or NULL. */
const struct mapping *machine_kernel_mapping(struct machine *machine, uint64_t ip);
