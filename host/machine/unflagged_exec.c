#include "host/machine/unflagged_exec.h"

#include <fnmatch.h>

#include "host/base/memory.h"
#include "host/base/release.h"
#include "host/machine/address_space.h"
#include "shared/anonymous.h"

enum { COMM_LENGTH_MAX = 15 };

/* Only an exec maps these. */
static const char *const loaded_by_kernel[] = {"*/ld-*.so*",    "*/ld.so*", "*/ld64.so*",
                                               "*/bin/linker*", "\\[vdso*", "\\[sigpage]"};

static bool lacks_flag(const struct recording *recording)
{
    vec_each(event, &recording->events)
        if ((*event)->attr.comm_exec)
            return false;
    return release_is_before(recording->os_release, 3, 16);
}

void unflagged_exec_note_name(struct unflagged_exec *exec, const struct recording *recording,
                              const struct record *record, const char *comm)
{
    /* An exec leaves one thread, the first. A record without a time describes a running task. */
    if (record->tid == record->pid && record->time && lacks_flag(recording))
        *exec = (struct unflagged_exec){.comm = comm, .time = record->time};
}

static bool is_loaded_by_kernel(const char *path)
{
    for (size_t i = 0; i < COUNT_OF(loaded_by_kernel); i++)
        if (fnmatch(loaded_by_kernel[i], path, 0) == 0)
            return true;
    return false;
}

/* A static program may be all that is mapped. It has the process's name, unless it was run by a
 * link or for a script; but then it mostly has the address of the one before. */
static bool is_new_program(const char *comm, const struct address_space *space,
                           const struct mapping *mapping)
{
    const struct mapping *old = address_space_lookup(space, mapping->placement.start);
    const char *name = strrchr(mapping->path, '/') + 1;

    /* A program that patches its own code maps that again. */
    if (mapping->path == space->program)
        return false;
    return (old && old->path == space->program) ||
           (strncmp(name, comm, COMM_LENGTH_MAX) == 0 && !strstr(name, ".so"));
}

bool unflagged_exec_shows_in(struct unflagged_exec *exec, const struct address_space *space,
                             const struct mapping *mapping)
{
    bool shows;

    if (!exec->comm || mapping_is_anonymous(mapping->path))
        return false;
    /* Such a kernel gives no inodes, so this is from /proc, and so was the name. */
    if (mapping->has_inode) {
        shows = false;
    } else if (exec->program.path) {
        shows = is_loaded_by_kernel(mapping->path);
    } else if (*mapping->path != '/') {
        return false;
    } else if (!(shows = is_new_program(exec->comm, space, mapping))) {
        exec->program = *mapping;
        return false;
    }
    exec->comm = NULL;
    return shows;
}
