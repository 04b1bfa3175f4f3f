#include "target/events/return_probe.h"

#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "target/elf_file.h"
#include "target/events/arm_callers.h"
#include "target/files.h"
#include "target/say.h"

#ifdef __arm__
enum { IS_ARM = true, HAS_MODE_BIT = true, OTHER_MODE_BITS = 0 };
#elif defined __mips__
/* A full symbol table marks MIPS16e and microMIPS in st_other, and not in the address. */
enum { IS_ARM = false, HAS_MODE_BIT = true, OTHER_MODE_BITS = 0x80 };
#else
enum { IS_ARM = false, HAS_MODE_BIT = false, OTHER_MODE_BITS = 0 };
#endif

/* Parts of the names by which a program leaves a function other than by its return, or loads code
 * that might. The last is of Go's runtime. */
static const char *const harmed_symbols[] = {
    "longjmp", "setcontext", "swapcontext", "personality", "dlopen", "runtime.morestack", NULL};
static const char *const c_libraries[] = {"libc.", "libm.", "libpthread.", "librt.", "ld-", NULL};

struct search {
    const char *function;
    const uint8_t *bytes;
    size_t size;
    const ElfW(Ehdr) * header;
    const ElfW(Shdr) * sections;
    unsigned long address, other_address; /* Of the functions that have the name. */
    bool is_program, may_be_harmed;
};

/* NULL unless that many items lie there. */
static const void *items_at(const struct search *search, size_t offset, size_t count,
                            size_t item_size)
{
    return offset <= search->size && count <= (search->size - offset) / item_size &&
                   (item_size == 1 || offset % _Alignof(long) == 0)
               ? search->bytes + offset
               : NULL;
}

/* From the string table of a section. Empty if it isn't there. */
static const char *name_at(const struct search *search, const ElfW(Shdr) * section, size_t at)
{
    if (section->sh_link >= search->header->e_shnum)
        return "";

    const ElfW(Shdr) *table = &search->sections[section->sh_link];
    const char *names = items_at(search, table->sh_offset, table->sh_size, 1);

    return names && at < table->sh_size && !names[table->sh_size - 1] ? names + at : "";
}

/* Where the name has the first of those parts that it has at all; or NULL. */
static const char *find_any(const char *name, const char *const *parts)
{
    while (*parts && !strstr(name, *parts))
        parts++;
    return *parts ? strstr(name, *parts) : NULL;
}

static bool is_c_library(const char *name)
{
    return find_any(name, c_libraries) == name;
}

static void search_symbols(struct search *search, const ElfW(Shdr) * table)
{
    size_t count = table->sh_size / sizeof(ElfW(Sym));
    const ElfW(Sym) *symbol = items_at(search, table->sh_offset, count, sizeof *symbol);

    for (; symbol && count--; symbol++) {
        unsigned long address = symbol->st_value | !!(symbol->st_other & OTHER_MODE_BITS);
        const char *name = name_at(search, table, symbol->st_name);

        search->may_be_harmed |= find_any(name, harmed_symbols) != NULL;
        if (ELF32_ST_TYPE(symbol->st_info) != STT_FUNC || symbol->st_shndx == SHN_UNDEF ||
            strcmp(name, search->function) != 0)
            continue;
        if (address != search->address)
            search->other_address = search->address;
        search->address = address;
    }
}

/* Only a program has an entry for the debugger. */
static void search_dynamic(struct search *search, const ElfW(Shdr) * table)
{
    size_t count = table->sh_size / sizeof(ElfW(Dyn));
    const ElfW(Dyn) *entry = items_at(search, table->sh_offset, count, sizeof *entry);

    for (; entry && count--; entry++) {
        search->is_program |= entry->d_tag == DT_DEBUG;
        if (entry->d_tag == DT_NEEDED)
            search->may_be_harmed |= !is_c_library(name_at(search, table, entry->d_un.d_val));
    }
}

static void search_sections(struct search *search)
{
    const ElfW(Ehdr) *header = search->header;
    const ElfW(Shdr) *section = items_at(search, header->e_shoff, header->e_shnum, sizeof *section);

    search->sections = section;
    search->is_program = header->e_type == ET_EXEC;
    for (unsigned i = 0; section && i < header->e_shnum; i++, section++) {
        if (section->sh_type == SHT_SYMTAB || section->sh_type == SHT_DYNSYM)
            search_symbols(search, section);
        else if (section->sh_type == SHT_DYNAMIC)
            search_dynamic(search, section);
    }
}

/* The C library starts a program, in the instruction set that it was built for. */
static bool system_has_thumb(const struct search *search)
{
    ElfW(Ehdr) shell = {0};
    int fd = file_open("/bin/sh");
    bool is_read = read(fd, &shell, sizeof shell) > 0;

    close(fd);
    return !is_read || (search->header->e_entry | shell.e_entry) & 1;
}

/* The function's offset in the file, or 0. */
static unsigned long search_segments(struct search *search)
{
    const ElfW(Ehdr) *header = search->header;
    const ElfW(Phdr) *segment = items_at(search, header->e_phoff, header->e_phnum, sizeof *segment);
    bool has_thumb = IS_ARM && system_has_thumb(search);
    unsigned long offset = 0;

    for (unsigned i = 0; segment && i < header->e_phnum; i++, segment++) {
        const struct arm_segment loaded = {
            items_at(search, segment->p_offset, segment->p_filesz, 1), (uint32_t)segment->p_filesz,
            (uint32_t)segment->p_vaddr};

        if (segment->p_type != PT_LOAD || !loaded.bytes)
            continue;
        if (segment->p_flags & PF_X && search->address - segment->p_vaddr < segment->p_filesz)
            offset = search->address - segment->p_vaddr + segment->p_offset;
        if (has_thumb && arm_segment_may_give_thumb_caller(&loaded, (uint32_t)search->address))
            search->may_be_harmed = true;
    }
    return offset;
}

/* Returns what is wrong, or NULL. */
static const char *locate(struct search *search, unsigned long *offset)
{
    search_sections(search);
    if (search->other_address)
        return "several functions have that name";
    if (HAS_MODE_BIT && search->address & 1)
        return IS_ARM ? "Linux can't probe Thumb code" : "Linux can't probe MIPS16e or microMIPS";
    *offset = search->address ? search_segments(search) : 0;
    if (!*offset)
        return "no such function in the file's symbols";
    if (!search->is_program || search->may_be_harmed)
        return "a return probe might crash the program";
    return NULL;
}

bool return_probe_find(int fd, struct probe_spec *spec)
{
    ElfW(Ehdr) header;
    struct search search = {.function = spec->function, .header = &header};
    struct stat status;
    unsigned long offset = 0;
    void *bytes = MAP_FAILED;

    if (fstat(fd, &status) == 0)
        bytes = mmap(NULL, (size_t)status.st_size, PROT_READ, MAP_PRIVATE, fd, 0);
    if (bytes != MAP_FAILED) {
        search.bytes = bytes;
        search.size = (size_t)status.st_size;
    }

    const char *problem = elf_file_read_header(fd, &header) ?: locate(&search, &offset);

    if (search.bytes)
        munmap(bytes, search.size);
    if (problem)
        return say("--probe: %s; give it what this prints on the desk: "
                   "phost probe --symfs ROOT '%s:%s'",
                   problem, spec->file, spec->function);
    spec->points[0] = (struct probe_point){.address = offset, .kind = PROBE_ENTRY};
    spec->points[1] = (struct probe_point){.address = offset, .kind = PROBE_RETURN_PROBE};
    spec->point_count = 2;
    return true;
}
