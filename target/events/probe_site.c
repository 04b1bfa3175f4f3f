#include "target/events/probe_site.h"

#include <sys/stat.h>

#include "shared/fingerprint.h"
#include "target/elf_file.h"
#include "target/files.h"
#include "target/notice.h"

static uint64_t fingerprint_of(int fd)
{
    struct fingerprint fingerprint;
    struct stat status;

    if (fstat(fd, &status) != 0)
        return 0;
    fingerprint_begin(&fingerprint, file_read_at, &fd, (uint64_t)status.st_size);
    while (fingerprint_step(&fingerprint))
        ;
    return fingerprint.value;
}

static bool move_to_offset(int fd, const ElfW(Ehdr) * header, struct probe_point *point)
{
    ElfW(Phdr) segment;

    for (unsigned i = 0; elf_file_read_segment(fd, header, i, &segment); i++) {
        if (segment.p_type == PT_LOAD && segment.p_flags & PF_X &&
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
    const char *problem = elf_file_read_header(fd, &header);

    if (problem)
        return problem;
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
