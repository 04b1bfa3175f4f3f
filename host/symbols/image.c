/* The only file that uses libelf. It keeps to the calls that elfutils and elftoolchain share, and
 * takes contents straight from the mapped file, because elf_getdata() differs between the two. */
#include <errno.h>
#include <gelf.h>

#include "host/base/memory.h"
#include "host/symbols/decompress.h"
#include "host/symbols/image_parts.h"
#include "shared/fingerprint.h"

static Elf *elf_of(const struct image *image)
{
    return image_parts(image)->elf;
}

/* libelf fails alike on a damaged file and without memory, and only the first may be passed over.
 * errno is cleared before a file is read. */
static bool succeeded(bool ok)
{
    if (!ok && errno == ENOMEM)
        memory_require(NULL);
    return ok;
}

static void read_segments(struct image_parts *parts)
{
    struct image *image = &parts->image;
    size_t count;
    GElf_Phdr header;

    if (!succeeded(elf_getphdrnum(elf_of(image), &count) == 0) ||
        count > image->size / sizeof(Elf32_Phdr))
        return;

    struct image_segment *segments = arena_alloc(&parts->arena, count * sizeof *segments);

    image->segments = segments;
    for (size_t i = 0; i < count && succeeded(gelf_getphdr(elf_of(image), (int)i, &header)); i++) {
        uint64_t offset = header.p_offset < image->size ? header.p_offset : image->size;
        uint64_t left = image->size - offset;

        segments[image->segment_count++] = (struct image_segment){
            .type = header.p_type,
            .flags = header.p_flags,
            .offset = header.p_offset,
            .memory_size = header.p_memsz,
            .range = {image->bytes + offset, header.p_vaddr,
                      header.p_filesz < left ? header.p_filesz : left},
        };
    }
}

static const uint8_t *stored_bytes(const struct image *image, const GElf_Shdr *header)
{
    bool inside =
        header->sh_offset <= image->size && header->sh_size <= image->size - header->sh_offset;

    return inside && header->sh_type != SHT_NOBITS && header->sh_type != SHT_NULL
               ? image->bytes + header->sh_offset
               : NULL;
}

static bool read_section_header(const struct image *image, size_t index, GElf_Shdr *header)
{
    Elf_Scn *section = elf_getscn(elf_of(image), index);

    *header = (GElf_Shdr){0};
    return succeeded(section && gelf_getshdr(section, header));
}

static struct image_range read_section_names(const struct image *image)
{
    size_t index;
    GElf_Shdr header;

    if (!succeeded(elf_getshdrstrndx(elf_of(image), &index) == 0) ||
        !read_section_header(image, index, &header))
        return (struct image_range){0};

    const uint8_t *bytes = stored_bytes(image, &header);

    if (!bytes || !header.sh_size || bytes[header.sh_size - 1])
        return (struct image_range){0};
    return (struct image_range){bytes, 0, header.sh_size};
}

/* The kernel lays out a module's resident code first, section after section. */
static void lay_out_in_module(struct image_section *section, uint64_t alignment, uint64_t *end)
{
    section->is_resident = (section->flags & SHF_ALLOC) && (section->flags & SHF_EXECINSTR) &&
                           strncmp(section->name, ".init", 5) != 0;
    if (!section->is_resident)
        return;
    section->address = alignment > 1 ? (*end + alignment - 1) / alignment * alignment : *end;
    *end = section->address + section->size;
}

static void read_sections(struct image_parts *parts)
{
    const struct image *image = &parts->image;
    size_t count;
    GElf_Shdr header;
    uint64_t module_end = 0;

    if (!succeeded(elf_getshdrnum(elf_of(image), &count) == 0) || !count ||
        count > image->size / sizeof(Elf32_Shdr))
        return;

    struct image_range names = read_section_names(image);

    parts->sections = arena_alloc(&parts->arena, count * sizeof *parts->sections);
    for (size_t i = 0; i < count && read_section_header(image, i, &header); i++) {
        struct image_section *section = &parts->sections[parts->section_count++];

        *section = (struct image_section){
            .name = header.sh_name < names.size ? (const char *)names.bytes + header.sh_name : "",
            .type = header.sh_type,
            .link = header.sh_link,
            .flags = header.sh_flags,
            .address = header.sh_addr,
            .size = header.sh_size,
            .stored = stored_bytes(image, &header),
            .is_resident = true,
        };
        if (image->type == ET_REL)
            lay_out_in_module(section, header.sh_addralign, &module_end);
    }
}

/* Destroys the image if it fails. */
static struct image *read_image(struct image_parts *parts, const void *bytes, size_t size,
                                struct error *error)
{
    struct image *image = &parts->image;
    GElf_Ehdr header;

    if (size >= sizeof ZIP_MAGIC && memcmp(bytes, ZIP_MAGIC, sizeof ZIP_MAGIC - 1) == 0) {
        *image = (struct image){.path = image->path,
                                .bytes = bytes,
                                .size = size,
                                .cpu = &cpu_unknown,
                                .word_size = 4,
                                .is_zip = true};
        return image;
    }
    if (size < sizeof(Elf32_Ehdr) || memcmp(bytes, "\177ELF", 4) != 0) {
        error_set(error, "not an ELF file");
        image_destroy(image);
        return NULL;
    }
    errno = 0;
    elf_version(EV_CURRENT);
    parts->elf = elf_memory((char *)bytes, size);
    if (!succeeded(parts->elf && gelf_getehdr(elf_of(image), &header))) {
        error_set(error, "its ELF header is damaged; copy the file again");
        image_destroy(image);
        return NULL;
    }
    image->bytes = bytes;
    image->size = size;
    image->cpu = cpu_from_elf(header.e_machine);
    image->word_size = header.e_ident[EI_CLASS] == ELFCLASS64 ? 8 : 4;
    image->big_endian = header.e_ident[EI_DATA] == ELFDATA2MSB;
    image->type = header.e_type;
    image->flags = header.e_flags;
    image->entry = header.e_entry;
    parts->section_headers = header.e_shoff;
    read_segments(parts);
    if (header.e_shoff)
        read_sections(parts);
    image->build_id = image_read_build_id(image);
    return image;
}

bool image_is_whole(const void *image, size_t size)
{
    const uint8_t *bytes = image;

    if (size < sizeof(Elf64_Ehdr))
        return false;

    bool big_endian = bytes[EI_DATA] == ELFDATA2MSB, is_wide = bytes[EI_CLASS] == ELFCLASS64;
    uint64_t start = is_wide ? bytes_u64(bytes + offsetof(Elf64_Ehdr, e_shoff), big_endian)
                             : bytes_u32(bytes + offsetof(Elf32_Ehdr, e_shoff), big_endian);
    size_t count_at = is_wide ? offsetof(Elf64_Ehdr, e_shnum) : offsetof(Elf32_Ehdr, e_shnum);

    return start <= size &&
           bytes_u16(bytes + count_at, big_endian) <=
               (size - start) / (is_wide ? sizeof(Elf64_Shdr) : sizeof(Elf32_Shdr));
}

struct image *image_from_memory(const void *bytes, size_t size, struct error *error)
{
    return read_image(memory_alloc(1, sizeof(struct image_parts)), bytes, size, error);
}

struct image *image_from_code(const struct cpu *cpu, unsigned word_size, bool big_endian,
                              struct image_range code)
{
    struct image_parts *parts = memory_alloc(1, sizeof *parts);
    const struct image_segment segment = {PT_LOAD, PF_R | PF_X, 0, code.size, code};

    parts->image = (struct image){.bytes = code.bytes,
                                  .size = code.size,
                                  .cpu = cpu,
                                  .word_size = word_size,
                                  .type = ET_EXEC,
                                  .big_endian = big_endian,
                                  .segments = arena_copy(&parts->arena, &segment, sizeof segment),
                                  .segment_count = 1};
    return &parts->image;
}

struct image *image_from_buffer(struct buffer *bytes, struct error *error)
{
    struct image_parts *parts = memory_alloc(1, sizeof *parts);

    parts->decompressed = *bytes;
    *bytes = (struct buffer){0};
    return read_image(parts, parts->decompressed.items, parts->decompressed.count, error);
}

struct image *image_open(const char *path, struct error *error)
{
    struct mapped_file file;
    struct image *image = NULL;

    errno = 0;
    if (!succeeded(file_map(&file, path, error)))
        return NULL;
    if (is_compressed_data(file.bytes, file.size)) {
        struct buffer decompressed = {0};

        if (decompress(file.bytes, file.size, &decompressed, error))
            image = image_from_buffer(&decompressed, error);
        file_unmap(&file);
    } else {
        struct image_parts *parts = memory_alloc(1, sizeof *parts);

        parts->file = file;
        parts->image.path = arena_strdup(&parts->arena, path);
        image = read_image(parts, file.bytes, file.size, error);
    }
    if (!image)
        error_prefix(error, "%s", path);
    return image;
}

void image_destroy(struct image *image)
{
    struct image_parts *parts = image_parts(image);

    if (!image)
        return;
    elf_end(elf_of(image));
    for (size_t i = 0; i < parts->section_count; i++)
        vec_deinit(&parts->sections[i].decompressed);
    vec_deinit(&parts->mapping_symbols);
    vec_deinit(&parts->decompressed);
    file_unmap(&parts->file);
    arena_deinit(&parts->arena);
    free(parts);
}

struct image_symbol image_symbol(const struct image *image, const struct image_symbols *symbols,
                                 size_t index)
{
    union {
        Elf32_Sym narrow;
        Elf64_Sym wide;
    } stored, entry;
    size_t size = image->word_size == 8 ? sizeof entry.wide : sizeof entry.narrow;
    Elf_Data from = {
        .d_buf = &stored, .d_type = ELF_T_SYM, .d_size = size, .d_version = EV_CURRENT};
    Elf_Data to = {.d_buf = &entry, .d_size = size, .d_version = EV_CURRENT};

    if (index >= symbols->count)
        return (struct image_symbol){.name = ""};
    memcpy(&stored, symbols->entries + index * size, size);
    entry = stored;
    /* elftoolchain's wants two descriptors. */
    if (image->big_endian != NATIVE_BIG_ENDIAN)
        gelf_xlatetom(elf_of(image), &to, &from, image->big_endian ? ELFDATA2MSB : ELFDATA2LSB);

    GElf_Sym symbol = image->word_size == 8 ? entry.wide
                                            : (GElf_Sym){.st_name = entry.narrow.st_name,
                                                         .st_info = entry.narrow.st_info,
                                                         .st_other = entry.narrow.st_other,
                                                         .st_shndx = entry.narrow.st_shndx,
                                                         .st_value = entry.narrow.st_value,
                                                         .st_size = entry.narrow.st_size};
    const char *names = (const char *)symbols->names.bytes;
    bool is_in_section = symbol.st_shndx != SHN_UNDEF && symbol.st_shndx != SHN_ABS;

    return (struct image_symbol){
        .name = symbol.st_name < symbols->names.size ? names + symbol.st_name : "",
        .value = symbol.st_value + (is_in_section ? image->shift : 0),
        .size = symbol.st_size,
        .other = symbol.st_other,
        .type = GELF_ST_TYPE(symbol.st_info),
        .binding = GELF_ST_BIND(symbol.st_info),
        .section = symbol.st_shndx,
    };
}
