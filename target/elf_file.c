#include "target/elf_file.h"

#include <string.h>

#include "target/files.h"

const char *elf_file_read_header(int fd, ElfW(Ehdr) * header)
{
    if (file_read_at(&fd, header, sizeof *header, 0) == sizeof *header &&
        memcmp(header, ELFMAG, SELFMAG) == 0 &&
        header->e_ident[EI_CLASS] == (sizeof(long) == 8 ? ELFCLASS64 : ELFCLASS32))
        return NULL;
    return "that is no ELF file of this agent's word size";
}

bool elf_file_read_segment(int fd, const ElfW(Ehdr) * header, unsigned index, ElfW(Phdr) * segment)
{
    return index < header->e_phnum &&
           file_read_at(&fd, segment, sizeof *segment, header->e_phoff + index * sizeof *segment) ==
               sizeof *segment;
}
