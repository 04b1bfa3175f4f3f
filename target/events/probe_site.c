#include "target/events/probe_site.h"

#include <link.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "shared/fingerprint.h"
#include "target/events/arm_callers.h"
#include "target/files.h"
#include "target/notice.h"

#ifdef __arm__
enum { IS_ARM = true, HAS_MODE_BIT = true, OTHER_MODE_BITS = 0 };
#elif defined __mips__
/* A full symbol table marks MIPS16e and microMIPS in st_other, and not in the address. */
enum { IS_ARM = false, HAS_MODE_BIT = true, OTHER_MODE_BITS = 0x80 };
#else
enum { IS_ARM = false, HAS_MODE_BIT = false, OTHER_MODE_BITS = 0 };
#endif

struct site_search {
    const struct probe_spec *spec;
    const uint8_t *bytes;
    size_t size;
    const ElfW(Ehdr) * header;
    const ElfW(Shdr) * sections;
    unsigned long address, other_address; /* Of the functions that have the name. */
    bool is_go;
};

/* NULL unless that many items lie there. */
static const void *items_at(const struct site_search *search, size_t offset, size_t count,
                            size_t item_size)
{
    return offset <= search->size && count <= (search->size - offset) / item_size &&
                   offset % _Alignof(long) == 0
               ? search->bytes + offset
               : NULL;
}

static bool has_name(const struct site_search *search, unsigned table, size_t at, const char *name)
{
    size_t size = strlen(name) + 1;

    if (table >= search->header->e_shnum)
        return false;
    at += search->sections[table].sh_offset;
    return at < search->size && size <= search->size - at &&
           memcmp(search->bytes + at, name, size) == 0;
}

static void search_symbols(struct site_search *search, const ElfW(Shdr) * table)
{
    size_t count = table->sh_size / sizeof(ElfW(Sym));
    const ElfW(Sym) *symbol = items_at(search, table->sh_offset, count, sizeof *symbol);

    for (; symbol && count--; symbol++) {
        unsigned long address = symbol->st_value | !!(symbol->st_other & OTHER_MODE_BITS);

        if (ELF32_ST_TYPE(symbol->st_info) != STT_FUNC || symbol->st_shndx == SHN_UNDEF ||
            !has_name(search, table->sh_link, symbol->st_name, search->spec->function))
            continue;
        if (address != search->address)
            search->other_address = search->address;
        search->address = address;
    }
}

static void search_sections(struct site_search *search)
{
    const ElfW(Ehdr) *header = search->header;
    const ElfW(Shdr) *section = items_at(search, header->e_shoff, header->e_shnum, sizeof *section);

    search->sections = section;
    for (unsigned i = 0; section && i < header->e_shnum; i++, section++) {
        if (section->sh_type == SHT_SYMTAB || section->sh_type == SHT_DYNSYM)
            search_symbols(search, section);
        search->is_go |= has_name(search, header->e_shstrndx, section->sh_name, ".go.buildinfo");
        if (has_name(search, header->e_shstrndx, section->sh_name, ".gcc_except_table"))
            notice("%s: an exception that leaves it while it is probed ends the program",
                   search->spec->function);
    }
}

static size_t read_at(void *fd, void *out, size_t size, uint64_t offset)
{
    ssize_t got = pread(*(int *)fd, out, size, (off_t)offset);

    return got < 0 ? 0 : (size_t)got;
}

static uint64_t fingerprint_of(int fd, size_t size)
{
    struct fingerprint fingerprint;

    fingerprint_begin(&fingerprint, read_at, &fd, size);
    while (fingerprint_step(&fingerprint))
        ;
    return fingerprint.value;
}

/* The segment of code that holds the function, or NULL. */
static const ElfW(Phdr) * find_segment(const struct site_search *search)
{
    const ElfW(Ehdr) *header = search->header;
    const ElfW(Phdr) *segment = items_at(search, header->e_phoff, header->e_phnum, sizeof *segment);

    for (unsigned i = 0; segment && i < header->e_phnum; i++, segment++)
        if (segment->p_type == PT_LOAD && segment->p_flags & PF_X &&
            search->address - segment->p_vaddr < segment->p_filesz &&
            items_at(search, segment->p_offset, segment->p_filesz, 1))
            return segment;
    return NULL;
}

/* The C library starts a program, in the instruction set that it was built for. */
static bool system_has_thumb(const struct site_search *search)
{
    ElfW(Ehdr) shell = {0};
    int fd = file_open("/bin/sh");

    read_at(&fd, &shell, sizeof shell, 0);
    close(fd);
    return (search->header->e_entry | shell.e_entry) & 1;
}

/* Returns what is wrong, or NULL. */
static const char *locate(struct site_search *search, int fd, unsigned long *offset)
{
    const struct probe_spec *spec = search->spec;
    const ElfW(Phdr) * segment;

    if (!search->header || memcmp(search->header, ELFMAG, SELFMAG) != 0 ||
        search->header->e_ident[EI_CLASS] != (sizeof(long) == 8 ? ELFCLASS64 : ELFCLASS32))
        return "that is no ELF file of this agent's word size";
    search_sections(search);
    if (search->is_go)
        return "a return probe would crash a Go program";
    if (spec->address &&
        (!spec->fingerprint || spec->fingerprint == fingerprint_of(fd, search->size)))
        search->address = (unsigned long)spec->address;
    else if (search->other_address)
        return "several functions have that name; choose one with `phost probe`";
    if (!search->address)
        return spec->address ? "the desk's file is of another build; correct --symfs"
                             : "no such function; if the file is stripped, give --symfs to "
                               "`phost record` or `phost probe`";
    if (HAS_MODE_BIT && search->address & 1)
        return IS_ARM ? "Linux can't probe Thumb code; build it and its callers with -marm"
                      : "Linux can't probe MIPS16e or microMIPS code";
    segment = find_segment(search);
    if (!segment)
        return "no code is at that address";
    *offset = search->address - segment->p_vaddr;
    if (IS_ARM && !arm_callers_are_arm(search->bytes + segment->p_offset, segment->p_filesz,
                                       *offset, system_has_thumb(search)))
        return "Thumb code may call it, which a return probe would crash; probe a function that "
               "only -marm code calls, and directly";
    *offset += segment->p_offset;
    return NULL;
}

unsigned long probe_site_find(int fd, const struct probe_spec *spec)
{
    struct site_search search = {.spec = spec};
    struct stat status;
    unsigned long offset = 0;
    void *bytes = MAP_FAILED;

    if (fstat(fd, &status) == 0)
        bytes = mmap(NULL, (size_t)status.st_size, PROT_READ, MAP_PRIVATE, fd, 0);
    if (bytes != MAP_FAILED) {
        search.bytes = bytes;
        search.size = (size_t)status.st_size;
        search.header = items_at(&search, 0, 1, sizeof *search.header);
    }

    const char *problem = locate(&search, fd, &offset);

    if (search.bytes)
        munmap(bytes, search.size);
    return problem ? say("--probe %s:%s: %s", spec->file, spec->function, problem) : offset;
}
