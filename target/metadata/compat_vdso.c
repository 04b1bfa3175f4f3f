#include "target/metadata/compat_vdso.h"

#include <elf.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "target/files.h"
#include "target/link/sender.h"

enum { COMPAT_VDSO_MAX = 32 << 10, COMPAT_VDSO_PIECE = 2048 };

static union {
    Elf32_Ehdr header;
    uint8_t bytes[COMPAT_VDSO_MAX];
} copy;
static size_t size, sent;

void compat_vdso_note_mapping(const struct mapping_record *mapping, const char *path)
{
    if (size || mapping->start > UINT32_MAX || strcmp(path, "[vdso]") != 0)
        return;

    int memory = file_open("/proc/%u/mem", mapping->process);
    ssize_t got = pread(memory, &copy, MIN(mapping->size, sizeof copy), (off_t)mapping->start);
    /* The section headers come last. */
    size_t end = copy.header.e_shoff + (size_t)copy.header.e_shnum * copy.header.e_shentsize;

    close(memory);
    /* The process may have ended, or have started another program. The next one is tried then. */
    if (got >= (ssize_t)end && memcmp(&copy, ELFMAG, SELFMAG) == 0 &&
        copy.header.e_ident[EI_CLASS] == ELFCLASS32)
        size = end;
}

bool compat_vdso_step(void)
{
    size_t piece = MIN(size - sent, COMPAT_VDSO_PIECE);

    if (piece)
        sender_vdso(MESSAGE_COMPAT_VDSO, sent, copy.bytes + sent, piece);
    sent += piece;
    return piece;
}

void compat_vdso_resend(void)
{
    sent = 0;
}
