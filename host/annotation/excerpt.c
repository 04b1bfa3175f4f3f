#include "host/annotation/excerpt.h"

#include <elf.h>

enum { TEXT = 1, SYMBOLS, NAMES, ATTRIBUTES, SECTIONS };

/* The string table starts with these. It is written before the section headers that use them. */
#define NAME_TABLE "\0.text\0.symtab\0.strtab\0function"

struct excerpt_section {
    const char *name;
    uint32_t type, link, info;
    uint64_t flags, address, offset, size, entry_size;
};

struct excerpt {
    struct buffer *out;
    const struct image *image;
    struct excerpt_section sections[SECTIONS];
    struct buffer names;
};

static void put(struct excerpt *excerpt, uint64_t value, unsigned size)
{
    buffer_add_int(excerpt->out, value, size, excerpt->image->big_endian);
}

static void put_word(struct excerpt *excerpt, uint64_t value)
{
    put(excerpt, value, excerpt->image->word_size);
}

/* Adds a name to the string table, unless it is there. */
static uint32_t name_offset(struct excerpt *excerpt, const char *name)
{
    struct buffer *names = &excerpt->names;
    size_t size = strlen(name) + 1;
    const char *found = memmem(names->items, names->count, name, size);

    if (found)
        return (uint32_t)(found - names->items);
    buffer_add(names, name, size);
    return (uint32_t)(names->count - size);
}

static void align(struct buffer *out)
{
    while (out->count % 8)
        vec_push(out, 0);
}

static void begin_section(struct excerpt *excerpt, unsigned index, struct excerpt_section section)
{
    align(excerpt->out);
    section.offset = excerpt->out->count;
    excerpt->sections[index] = section;
}

static void end_section(struct excerpt *excerpt, unsigned index)
{
    excerpt->sections[index].size = excerpt->out->count - excerpt->sections[index].offset;
}

static void put_symbol(struct excerpt *excerpt, const char *name, uint64_t value, unsigned type)
{
    bool wide = excerpt->image->word_size == 8;

    put(excerpt, name_offset(excerpt, name), 4);
    if (!wide) {
        put_word(excerpt, value);
        put_word(excerpt, 0);
    }
    put(excerpt, ELF32_ST_INFO(STB_LOCAL, type), 1);
    put(excerpt, 0, 1);
    put(excerpt, *name ? TEXT : SHN_UNDEF, 2);
    if (wide) {
        put_word(excerpt, value);
        put_word(excerpt, 0);
    }
    excerpt->sections[SYMBOLS].info++;
}

/* A separate debug file knows where the data between the instructions is. */
static void put_mapping_symbols(struct excerpt *excerpt, const struct symbol *symbol, uint64_t size)
{
    const struct image *debug = object_debug_image(symbol->object);
    char name[] = "$?";

    for (uint64_t at = symbol->start; at - symbol->start < size; at += 2) {
        char mode = debug ? image_mapping_symbol(debug, at) : '\0';

        if (!mode)
            mode = excerpt->image->cpu->mapping_symbols[symbol->mode_bit];
        if (mode != name[1]) {
            name[1] = mode;
            put_symbol(excerpt, name, at, STT_NOTYPE);
        }
    }
}

static void put_attributes(struct excerpt *excerpt, const struct cpu_attributes *attributes)
{
    size_t vendor_size = strlen(attributes->vendor) + 1;
    size_t file_part = 1 + 4 + attributes->tags_size;

    begin_section(excerpt, ATTRIBUTES,
                  (struct excerpt_section){.name = attributes->section_name,
                                           .type = attributes->section_type});
    put(excerpt, 'A', 1);
    put(excerpt, 4 + vendor_size + file_part, 4);
    buffer_add(excerpt->out, attributes->vendor, vendor_size);
    put(excerpt, 1, 1);
    put(excerpt, file_part, 4);
    buffer_add(excerpt->out, attributes->tags, attributes->tags_size);
    end_section(excerpt, ATTRIBUTES);
}

static void put_contents(struct excerpt *excerpt, const struct symbol *symbol,
                         struct image_range code)
{
    const struct cpu *cpu = excerpt->image->cpu;
    const struct cpu_attributes *attributes = cpu->objdump.attributes;

    buffer_add(&excerpt->names, NAME_TABLE, sizeof NAME_TABLE);
    if (attributes)
        name_offset(excerpt, attributes->section_name);

    begin_section(excerpt, TEXT,
                  (struct excerpt_section){".text", SHT_PROGBITS,
                                           .flags = SHF_ALLOC | SHF_EXECINSTR,
                                           .address = code.address});
    buffer_add(excerpt->out, code.bytes, code.size);
    end_section(excerpt, TEXT);

    begin_section(excerpt, SYMBOLS,
                  (struct excerpt_section){".symtab", SHT_SYMTAB, .link = NAMES,
                                           .entry_size = 8 + 2 * excerpt->image->word_size});
    put_symbol(excerpt, "", 0, STT_NOTYPE);
    if (cpu->mapping_symbols)
        put_mapping_symbols(excerpt, symbol, code.size);
    put_symbol(excerpt, "function", code.address | symbol->mode_bit, STT_FUNC);
    end_section(excerpt, SYMBOLS);

    begin_section(excerpt, NAMES, (struct excerpt_section){.name = ".strtab", .type = SHT_STRTAB});
    buffer_add(excerpt->out, excerpt->names.items, excerpt->names.count);
    end_section(excerpt, NAMES);
    if (attributes)
        put_attributes(excerpt, attributes);
}

static void put_section_header(struct excerpt *excerpt, const struct excerpt_section *section)
{
    put(excerpt, section->name ? name_offset(excerpt, section->name) : 0, 4);
    put(excerpt, section->type, 4);
    put_word(excerpt, section->flags);
    put_word(excerpt, section->address);
    put_word(excerpt, section->offset);
    put_word(excerpt, section->size);
    put(excerpt, section->link, 4);
    put(excerpt, section->info, 4);
    put_word(excerpt, section->name != NULL);
    put_word(excerpt, section->entry_size);
}

static size_t header_size(const struct image *image)
{
    return image->word_size == 8 ? sizeof(Elf64_Ehdr) : sizeof(Elf32_Ehdr);
}

static void put_file_header(struct excerpt *excerpt, uint64_t headers_offset, unsigned count)
{
    const struct image *image = excerpt->image;

    buffer_add(excerpt->out, image->bytes, EI_NIDENT);
    put(excerpt, ET_EXEC, 2);
    buffer_add(excerpt->out, image->bytes + offsetof(Elf32_Ehdr, e_machine), 2);
    put(excerpt, EV_CURRENT, 4);
    put_word(excerpt, 0); /* No entry point, */
    put_word(excerpt, 0); /* and no program headers. */
    put_word(excerpt, headers_offset);
    put(excerpt, image->flags, 4);
    put(excerpt, header_size(image), 2);
    put(excerpt, 0, 4);
    put(excerpt, image->word_size == 8 ? sizeof(Elf64_Shdr) : sizeof(Elf32_Shdr), 2);
    put(excerpt, count, 2);
    put(excerpt, NAMES, 2);
}

bool excerpt_build(struct buffer *elf, const struct symbol *symbol)
{
    const struct image *image = object_image(symbol->object);
    const struct image_segment *segment = image_segment_at(image, symbol->start);
    struct excerpt excerpt = {.out = elf, .image = image};
    unsigned count = image->cpu->objdump.attributes ? SECTIONS : ATTRIBUTES;

    if (!segment)
        return false;

    uint64_t skipped = symbol->start - segment->range.address;
    uint64_t left = segment->range.size - skipped;

    vec_resize(elf, header_size(image));
    put_contents(&excerpt, symbol,
                 (struct image_range){segment->range.bytes + skipped, symbol->start,
                                      symbol->size < left ? symbol->size : left});
    align(elf);

    size_t headers_offset = elf->count;

    for (unsigned i = 0; i < count; i++)
        put_section_header(&excerpt, &excerpt.sections[i]);

    size_t size = elf->count;

    elf->count = 0;
    put_file_header(&excerpt, headers_offset, count);
    elf->count = size;
    vec_deinit(&excerpt.names);
    return true;
}
