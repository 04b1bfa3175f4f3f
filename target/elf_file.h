/* The headers of an ELF file with the agent's own word size and byte order. */
#pragma once

#include <link.h>
#include <stdbool.h>

/* NULL if the header is of such a file, and else a clause that says that it isn't. */
const char *elf_file_read_header(int fd, ElfW(Ehdr) * header);
/* False past the last one. */
bool elf_file_read_segment(int fd, const ElfW(Ehdr) * header, unsigned index, ElfW(Phdr) * segment);
