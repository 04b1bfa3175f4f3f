#include "target/events/probe_site.h"

#include <link.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "shared/fingerprint.h"
#include "target/notice.h"

static size_t read_at(void *fd, void *out, size_t size, uint64_t offset)
{
    ssize_t got = pread(*(int *)fd, out, size, (off_t)offset);

    return got < 0 ? 0 : (size_t)got;
}

static uint64_t fingerprint_of(int fd)
{
    struct fingerprint fingerprint;
    struct stat status;

    if (fstat(fd, &status) != 0)
        return 0;
    fingerprint_begin(&fingerprint, read_at, &fd, (uint64_t)status.st_size);
    while (fingerprint_step(&fingerprint))
        ;
    return fingerprint.value;
}

static bool move_to_offset(int fd, const ElfW(Ehdr) * header, struct probe_point *point)
{
    ElfW(Phdr) segment;

    for (unsigned i = 0; i < header->e_phnum; i++) {
        if (read_at(&fd, &segment, sizeof segment, header->e_phoff + i * sizeof segment) ==
                sizeof segment &&
            segment.p_type == PT_LOAD && segment.p_flags & PF_X &&
            point->address - segment.p_vaddr < segment.p_filesz) {
            point->address = point->address - segment.p_vaddr + segment.p_offset;
            return true;
        }
    }
    return false;
}

/* Returns what is wrong, or NULL. */
static const char *locate(int fd, struct probe_spec *spec)
{
    ElfW(Ehdr) header;

    if (read_at(&fd, &header, sizeof header, 0) != sizeof header ||
        memcmp(&header, ELFMAG, SELFMAG) != 0 ||
        header.e_ident[EI_CLASS] != (sizeof(long) == 8 ? ELFCLASS64 : ELFCLASS32))
        return "that is no ELF file of this agent's word size";
    if (spec->fingerprint != fingerprint_of(fd))
        return "the desk's file is of another build; give the board's root with --symfs";
    for (unsigned i = 0; i < spec->point_count; i++)
        if (!move_to_offset(fd, &header, &spec->points[i]))
            return "no code is at that address";
    return NULL;
}

bool probe_site_find(int fd, struct probe_spec *spec)
{
    const char *problem = locate(fd, spec);

    return !problem || say("--probe %s:%s: %s", spec->file, spec->function, problem);
}
