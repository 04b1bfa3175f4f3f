#include "host/symbols/elf_symbols.h"

#include <elf.h>

#include "host/symbols/decompress.h"

/* Mapping symbols ($a, $t, $d, $x.0, $xrv64i) and the assembler's own labels. */
static bool is_marker(const struct image_symbol *symbol)
{
    const char *name = symbol->name;

    if (name[0] == '$')
        return symbol->type == STT_NOTYPE || !name[1] || !name[2] || name[2] == '.';
    return !name[0] || (name[0] == '.' && name[1] == 'L');
}

/* Gives the symbol's address and how far code goes on from there. False if it isn't in code. */
static bool locate(const struct image *image, const struct image_symbol *symbol, uint64_t *address,
                   uint64_t *room)
{
    const struct image_parts *parts = image_parts(image);
    bool function = symbol->type == STT_FUNC || symbol->type == STT_GNU_IFUNC;
    uint64_t start, size;

    if (symbol->section == SHN_UNDEF || (!function && symbol->type != STT_NOTYPE))
        return false;
    *address = symbol->value;
    if (function && image->cpu->has_mode_bit)
        *address &= ~1ULL;
    if (symbol->section < parts->section_count && symbol->section < SHN_LORESERVE) {
        const struct image_section *section = &parts->sections[symbol->section];

        if (!section->is_resident || !(section->flags & SHF_EXECINSTR))
            return false;
        if (image->type == ET_REL)
            *address += section->address;
        start = section->address;
        size = section->size;
    } else {
        const struct image_segment *segment = image_segment_at(image, *address);

        if (!function || !segment || !(segment->flags & PF_X))
            return false;
        start = segment->range.address;
        size = segment->range.size;
    }
    *room = size - (*address - start);
    return *address - start < size;
}

static unsigned priority_of(const struct image_symbol *symbol)
{
    if (!symbol->size && symbol->type == STT_NOTYPE)
        return symbol->binding == STB_GLOBAL;
    return (symbol->size ? 8 : 4) + (symbol->binding != STB_WEAK) + (symbol->binding == STB_GLOBAL);
}

/* A label's value lacks the bit, so st_other or the mapping symbol at its address decides. */
static bool mode_bit_of(const struct image *image, const struct image_symbol *symbol,
                        uint64_t address)
{
    const char *letters = image->cpu->mapping_symbols;

    if (!letters)
        return image->cpu->has_mode_bit &&
               (symbol->value & 1 || symbol->other & image->cpu->mode_bit_in_st_other);
    return symbol->type == STT_NOTYPE ? image_mapping_symbol(image, address) == letters[1]
                                      : symbol->value & 1;
}

void elf_symbols_add(struct symbol_table *table, const struct image *image,
                     const struct image_symbols *symbols, bool complete)
{
    vec_reserve(&table->entries, table->entries.count + symbols->count);
    for (size_t i = 0; i < symbols->count; i++) {
        struct image_symbol symbol = image_symbol(image, symbols, i);
        uint64_t address, room;

        if (!locate(image, &symbol, &address, &room))
            continue;
        /* Reading a name costs a cache miss, and only a symbol without a size can be a marker. */
        if (!symbol.size && is_marker(&symbol))
            continue;

        symbol_table_add(table, (struct symbol_entry){
                                    .start = address,
                                    .size = symbol.size || !complete ? symbol.size : room,
                                    .name = symbol.name,
                                    .priority = priority_of(&symbol),
                                    .unsized = !symbol.size,
                                    .mode_bit = mode_bit_of(image, &symbol, address),
                                });
    }
}

uint64_t elf_symbols_value(const struct image *image, const char *name)
{
    struct image_symbols symbols = image_full_symbols(image);

    /* From the end, where the global symbols are. */
    for (size_t i = symbols.count; i-- > 0;) {
        struct image_symbol symbol = image_symbol(image, &symbols, i);

        if (symbol.section != SHN_UNDEF && strcmp(symbol.name, name) == 0)
            return image->cpu->mapping_symbols ? symbol.value & ~1ULL : symbol.value;
    }
    return 0;
}

struct image *elf_symbols_open_mini(const struct image *image)
{
    struct image_range compressed;
    struct buffer bytes = {0};
    struct error error;
    struct image *mini = NULL;

    if (!image_section(image, ".gnu_debugdata", &compressed))
        return NULL;
    if (decompress(compressed.bytes, compressed.size, &bytes, &error))
        mini = image_from_buffer(&bytes, &error);
    if (mini)
        image_rebase(mini, image);
    else
        notice("%s: MiniDebugInfo: %s", image->path ? image->path : "an ELF image", error.text);
    return mini;
}
