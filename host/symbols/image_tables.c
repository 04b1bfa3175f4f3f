/* Finds an image's sections, notes and symbol tables, through the program headers where the
 * section headers are gone. */
#include <elf.h>

#include "host/base/memory.h"
#include "host/base/rank.h"
#include "host/symbols/decompress.h"
#include "host/symbols/image_parts.h"

/* Older toolchains mark a compressed section by calling it .zdebug_x for .debug_x. */
static bool is_zdebug(const struct image_section *section)
{
    return strncmp(section->name, ".zdebug", 7) == 0;
}

struct image_section *image_find_section(const struct image *image, const char *name)
{
    const struct image_parts *parts = image_parts(image);

    for (size_t i = 0; i < parts->section_count; i++) {
        struct image_section *section = &parts->sections[i];

        if (strcmp(section->name, name) == 0 ||
            (is_zdebug(section) && strcmp(section->name + 2, name + 1) == 0))
            return section;
    }
    return NULL;
}

const struct image_section *image_code_section_at(const struct image *image, uint64_t address)
{
    const struct image_parts *parts = image_parts(image);

    for (size_t i = 0; i < parts->section_count; i++) {
        const struct image_section *section = &parts->sections[i];

        if (section->is_resident && (section->flags & SHF_EXECINSTR) &&
            address - section->address < section->size)
            return section;
    }
    return NULL;
}

bool image_has_section(const struct image *image, const char *name)
{
    const struct image_section *section = image_find_section(image, name);

    return section && section->stored && section->size;
}

struct image_range image_contents(const struct image *image, struct image_section *section)
{
    if (!section || !section->stored)
        return (struct image_range){0};
    if (!(section->flags & SHF_COMPRESSED) && !is_zdebug(section))
        return (struct image_range){section->stored, section->address, section->size};

    /* "ZLIB" and a size take as much room as the 32-bit header. */
    size_t header =
        image->word_size == 8 && !is_zdebug(section) ? sizeof(Elf64_Chdr) : sizeof(Elf32_Chdr);
    struct error error;

    if (!section->decompress_tried && section->size > header &&
        !decompress(section->stored + header, section->size - header, &section->decompressed,
                    &error))
        notice("%s: section %s: %s", image->path ? image->path : "an ELF image", section->name,
               error.text);
    section->decompress_tried = true;
    return (struct image_range){(const uint8_t *)section->decompressed.items, section->address,
                                section->decompressed.count};
}

bool image_section(const struct image *image, const char *name, struct image_range *range)
{
    *range = image_contents(image, image_find_section(image, name));
    return range->size != 0;
}

const struct image_segment *image_segment_at(const struct image *image, uint64_t address)
{
    for (size_t i = 0; i < image->segment_count; i++) {
        const struct image_segment *segment = &image->segments[i];

        if (segment->type == PT_LOAD && address - segment->range.address < segment->range.size)
            return segment;
    }
    return NULL;
}

struct image_range image_bytes_at(const struct image *image, uint64_t address)
{
    const struct image_segment *segment = image_segment_at(image, address);

    if (!segment)
        return (struct image_range){0};

    uint64_t skipped = address - segment->range.address;

    return (struct image_range){segment->range.bytes + skipped, address,
                                segment->range.size - skipped};
}

bool image_lacks_code(const struct image *image)
{
    const struct image_parts *parts = image_parts(image);
    bool described = false;

    for (size_t i = 0; i < parts->section_count; i++) {
        if (!(parts->sections[i].flags & SHF_EXECINSTR) || !parts->sections[i].size)
            continue;
        if (parts->sections[i].type != SHT_NOBITS)
            return false;
        described = true;
    }
    return described;
}

static bool find_build_id(const struct image *image, struct image_range notes, struct build_id *id)
{
    struct cursor cursor = image_cursor(image, notes);

    while (cursor_left(&cursor)) {
        uint64_t name_size = cursor_u32(&cursor);
        uint64_t size = cursor_u32(&cursor);
        uint32_t type = cursor_u32(&cursor);
        const uint8_t *name = cursor_take(&cursor, (name_size + 3) & ~3ULL);
        const uint8_t *bytes = cursor_take(&cursor, size);

        if (!cursor.failed && size && type == NT_GNU_BUILD_ID && name_size == sizeof "GNU" &&
            memcmp(name, "GNU", sizeof "GNU") == 0) {
            id->size = size < BUILD_ID_MAX ? size : BUILD_ID_MAX;
            memcpy(id->bytes, bytes, id->size);
            return true;
        }
        cursor_take(&cursor, -size & 3);
    }
    return false;
}

struct build_id image_read_build_id(const struct image *image)
{
    const struct image_parts *parts = image_parts(image);
    struct build_id id = {0};

    /* Sections first, because a debug file's program headers may point at anything. */
    for (size_t i = 0; i < parts->section_count; i++)
        if (parts->sections[i].type == SHT_NOTE &&
            find_build_id(image, image_contents(image, &parts->sections[i]), &id))
            return id;
    for (size_t i = 0; i < image->segment_count; i++)
        if (image->segments[i].type == PT_NOTE &&
            find_build_id(image, image->segments[i].range, &id))
            break;
    return id;
}

uint64_t image_dynamic(const struct image *image, uint64_t tag)
{
    size_t i = 0;

    while (i < image->segment_count && image->segments[i].type != PT_DYNAMIC)
        i++;
    if (i == image->segment_count)
        return 0;

    struct cursor cursor = image_cursor(image, image->segments[i].range);

    for (uint64_t found; (found = cursor_word(&cursor, image->word_size)) != DT_NULL;) {
        uint64_t value = cursor_word(&cursor, image->word_size);

        if (found == tag)
            return value;
    }
    return 0;
}

static struct image_symbols make_symbols(const struct image *image, struct image_range entries,
                                         uint64_t count_max, struct image_range names)
{
    size_t count = entries.size / (image->word_size == 8 ? sizeof(Elf64_Sym) : sizeof(Elf32_Sym));

    while (names.size && names.bytes[names.size - 1])
        names.size--;
    return (struct image_symbols){entries.bytes, count < count_max ? count : count_max, names};
}

static struct image_symbols symbols_of_type(const struct image *image, uint32_t type)
{
    const struct image_parts *parts = image_parts(image);

    for (size_t i = 0; i < parts->section_count; i++) {
        struct image_section *section = &parts->sections[i];

        if (section->type == type && section->link < parts->section_count)
            return make_symbols(image, image_contents(image, section), UINT64_MAX,
                                image_contents(image, &parts->sections[section->link]));
    }
    return (struct image_symbols){0};
}

struct image_symbols image_full_symbols(const struct image *image)
{
    return symbols_of_type(image, SHT_SYMTAB);
}

/* The last symbol is at the end of the chain that starts last. */
static uint64_t count_by_gnu_hash(const struct image *image, uint64_t address)
{
    struct cursor cursor = image_cursor(image, image_bytes_at(image, address));
    uint32_t buckets = cursor_u32(&cursor);
    uint32_t first_hashed = cursor_u32(&cursor);
    uint32_t bloom_words = cursor_u32(&cursor);
    uint64_t last = 0;

    cursor_u32(&cursor);
    cursor_take_array(&cursor, bloom_words, image->word_size);
    for (uint32_t i = 0; i < buckets && !cursor.failed; i++) {
        uint32_t start = cursor_u32(&cursor);

        last = start > last ? start : last;
    }
    if (last < first_hashed)
        return first_hashed;
    cursor_take_array(&cursor, last - first_hashed, 4);
    while (!(cursor_u32(&cursor) & 1) && !cursor.failed)
        last++;
    return cursor.failed ? 0 : last + 1;
}

/* The dynamic segment doesn't say how many symbols there are, but its hash tables show it. */
static uint64_t count_dynamic_symbols(const struct image *image)
{
    uint64_t hash = image_dynamic(image, DT_HASH);
    uint64_t gnu_hash = image_dynamic(image, DT_GNU_HASH);

    if (image->cpu->symbol_count_tag)
        return image_dynamic(image, image->cpu->symbol_count_tag);
    if (!hash)
        return gnu_hash ? count_by_gnu_hash(image, gnu_hash) : 0;

    struct cursor cursor = image_cursor(image, image_bytes_at(image, hash));

    cursor_u32(&cursor);
    return cursor_u32(&cursor);
}

static struct image_symbols dynamic_symbols(const struct image *image, bool counted)
{
    struct image_symbols symbols = symbols_of_type(image, SHT_DYNSYM);
    uint64_t address = symbols.count ? 0 : image_dynamic(image, DT_SYMTAB);

    if (!address)
        return symbols;

    struct image_range names = image_bytes_at(image, image_dynamic(image, DT_STRTAB));
    uint64_t names_size = image_dynamic(image, DT_STRSZ);

    names.size = names_size < names.size ? names_size : names.size;
    return make_symbols(image, image_bytes_at(image, address),
                        counted ? count_dynamic_symbols(image) : UINT64_MAX, names);
}

struct image_symbols image_dynamic_symbols(const struct image *image)
{
    return dynamic_symbols(image, true);
}

/* The GNU hash table of a program that exports nothing doesn't count its imports. */
const char *image_import_name(const struct image *image, size_t index)
{
    struct image_symbols symbols = dynamic_symbols(image, false);

    return image_symbol(image, &symbols, index).name;
}

static int compare_mapping_symbols(const void *left, const void *right)
{
    const struct mapping_symbol *a = left, *b = right;

    return a->address != b->address ? (a->address > b->address ? 1 : -1) : a->letter - b->letter;
}

static void read_mapping_symbols(struct image_parts *parts)
{
    struct image_symbols symbols = image_full_symbols(&parts->image);

    parts->mapping_symbols_read = true;
    for (size_t i = 0; i < symbols.count; i++) {
        struct image_symbol symbol = image_symbol(&parts->image, &symbols, i);
        const char *name = symbol.name;

        if (name[0] != '$' || !name[1] ||
            (name[1] != 'd' && !strchr(parts->image.cpu->mapping_symbols, name[1])) ||
            (name[2] && name[2] != '.') || symbol.section >= parts->section_count)
            continue;

        /* Sections that aren't loaded, such as .debug_frame, have them too, from address 0. */
        const struct image_section *section = &parts->sections[symbol.section];
        uint64_t base = parts->image.type == ET_REL ? section->address : 0;

        if ((section->flags & SHF_ALLOC) && section->is_resident)
            vec_push(&parts->mapping_symbols,
                     (struct mapping_symbol){base + symbol.value, name[1]});
    }
    vec_sort(&parts->mapping_symbols, compare_mapping_symbols);
}

char image_mapping_symbol(const struct image *image, uint64_t address)
{
    struct image_parts *parts = image_parts(image);

    if (image->cpu->mapping_symbols && !parts->mapping_symbols_read)
        read_mapping_symbols(parts);

    size_t rank = vec_rank(&parts->mapping_symbols, address);

    return rank ? parts->mapping_symbols.items[rank - 1].letter : 0;
}
