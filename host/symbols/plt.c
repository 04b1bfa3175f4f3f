#include "host/symbols/plt.h"

#include <elf.h>

enum { STUB_MAX = 24 };

static bool name_by_index(const struct image *image, uint64_t index, struct plt_stub *stub)
{
    stub->name = image_import_name(image, index);
    return stub->name[0];
}

static bool name_by_relocation(const struct image *image, struct image_range table, bool addends,
                               uint64_t slot, struct plt_stub *stub)
{
    struct cursor cursor = image_cursor(image, table);
    unsigned word = image->word_size;

    while (cursor_left(&cursor)) {
        uint64_t r_offset = cursor_word(&cursor, word);
        uint64_t symbol = cursor_word(&cursor, word) >> (word == 8 ? 32 : 8);
        uint64_t addend = addends ? cursor_word(&cursor, word) : 0;

        if (r_offset != slot || cursor.failed)
            continue;
        if (symbol)
            return name_by_index(image, symbol, stub);

        struct cursor contents = image_cursor(image, image_bytes_at(image, slot));

        stub->resolver = addends ? addend : cursor_word(&contents, word);
        return true;
    }
    return false;
}

static bool in_plt_section(const struct image *image, uint64_t address)
{
    const struct image_section *section = image_code_section_at(image, address);

    return section &&
           (strncmp(section->name, ".plt", 4) == 0 || strcmp(section->name, ".iplt") == 0);
}

static bool in_text_section(const struct image *image, uint64_t address)
{
    const struct image_section *section = image_code_section_at(image, address);

    return section && strcmp(section->name, ".text") == 0;
}

static bool name_by_slot(const struct image *image, uint64_t slot, struct plt_stub *stub)
{
    const struct image_parts *parts = image_parts(image);
    struct image_range table = image_bytes_at(image, image_dynamic(image, DT_JMPREL));
    uint64_t size = image_dynamic(image, DT_PLTRELSZ);

    table.size = size < table.size ? size : table.size;
    if (name_by_relocation(image, table, image_dynamic(image, DT_PLTREL) == DT_RELA, slot, stub))
        return true;
    /* Ordinary code jumps through the other slots too. */
    if (!in_plt_section(image, stub->start))
        return false;
    for (size_t i = 0; i < parts->section_count; i++) {
        struct image_section *section = &parts->sections[i];

        if ((section->type == SHT_REL || section->type == SHT_RELA) &&
            (section->flags & SHF_ALLOC) &&
            name_by_relocation(image, image_contents(image, section), section->type == SHT_RELA,
                               slot, stub))
            return true;
    }
    return false;
}

bool plt_find(const struct image *image, uint64_t address, struct plt_stub *stub)
{
    const struct plt_format *format = image->cpu->plt;

    /* That spares reading a page of code for each function of a stripped file. */
    if (!format || (format->has_own_sections && in_text_section(image, address)))
        return false;

    uint64_t alignment = format->alignment;

    /* The earliest start first, because a stub without its optional prefix is a stub too. */
    for (uint64_t start = (address & -alignment) + alignment - STUB_MAX;
         start != (address & -alignment) + alignment; start += alignment) {
        struct cursor code = image_cursor(image, image_bytes_at(image, start));
        struct plt_code decoded = {0};

        if (!format->decode(image, code, start, &decoded) || address - start >= decoded.size)
            continue;
        *stub =
            (struct plt_stub){.start = start, .size = decoded.size, .mode_bit = decoded.mode_bit};
        if (decoded.symbol)
            return name_by_index(image, decoded.symbol, stub);
        return name_by_slot(image, image->word_size == 4 ? (uint32_t)decoded.slot : decoded.slot,
                            stub);
    }
    return false;
}
