#include "host/symbols/go_module.h"

#include <elf.h>

#include "host/base/memory.h"

static const uint32_t magics[] = {
    [GO_1_2] = 0xfffffffb, [GO_1_16] = 0xfffffffa, [GO_1_18] = 0xfffffff0, [GO_1_20] = 0xfffffff1};

/* Where moduledata has things, in words. It starts with a pointer to the table's header. */
enum {
    MODULE_NAMES = 1,
    MODULE_FUNCTIONS_1_2 = 3,
    MODULE_TEXT = 22,
    MODULE_FUNCTION_DATA_1_18 = 38,
    MODULE_FUNCTION_DATA_1_20 = 40,
};

enum {
    HEADER_START_SIZE = 8,
    TEXT_SECTIONS_MAX = 256,
    /* Each costs a search of the data. A program may embed other Go programs, but not many. */
    CANDIDATES_MAX = 16,
};

uint32_t go_read_u32(const struct go_module *module, uint64_t address)
{
    struct cursor cursor = go_cursor_at(module, address);

    return cursor_u32(&cursor);
}

uint64_t go_read_pointer(const struct go_module *module, uint64_t address)
{
    const struct image *image = module->image;
    const uint8_t *addend = table_get(&module->relocations, address);
    struct cursor cursor = go_cursor_at(module, address);

    return addend ? bytes_word(addend, image->word_size, image->big_endian)
                  : cursor_word(&cursor, image->word_size);
}

/* In a position-independent file, some linkers leave a pointer zero, and put its value only in its
 * relocation. */
static void read_relocations(struct go_module *module)
{
    const struct image *image = module->image;
    unsigned word = image->word_size;
    struct cursor all = go_cursor_at(module, image_dynamic(image, DT_RELA));
    struct cursor in = cursor_slice(&all, image_dynamic(image, DT_RELASZ));

    while (cursor_left(&in)) {
        uint64_t address = cursor_word(&in, word);
        uint64_t symbol = cursor_word(&in, word) >> (word == 8 ? 32 : 8);
        const uint8_t *addend = cursor_take(&in, word);

        if (addend && !symbol && !go_read_pointer(module, address))
            table_put(&module->relocations, address, (void *)addend);
    }
}

static bool read_header(struct go_module *module, uint64_t header)
{
    unsigned word = module->image->word_size, format = 0;
    struct cursor in = go_cursor_at(module, header);
    uint32_t magic = cursor_u32(&in);

    while (format < COUNT_OF(magics) && magics[format] != magic)
        format++;
    if (format == COUNT_OF(magics) || cursor_u16(&in) != 0)
        return false;
    module->format = format;
    module->header = header;
    module->quantum = cursor_u8(&in);
    if (!module->quantum || module->quantum > 4 || cursor_u8(&in) != word)
        return false;
    module->function_count = cursor_word(&in, word);
    if (format == GO_1_2) {
        module->names = module->values = module->records = header;
        module->functions = header + HEADER_START_SIZE + word;
        module->files = header + go_read_u32(module, module->functions +
                                                         (2 * module->function_count + 1) * word);
    } else {
        /* The number of files, and then the start of the text, which Go 1.26 no longer fills in. */
        cursor_take_array(&in, format == GO_1_16 ? 1 : 2, word);
        module->names = header + cursor_word(&in, word);
        module->units = header + cursor_word(&in, word);
        module->files = header + cursor_word(&in, word);
        module->values = header + cursor_word(&in, word);
        module->functions = module->records = header + cursor_word(&in, word);
    }
    return !in.failed && module->function_count &&
           module->function_count < image_bytes_at(module->image, module->functions).size / 8;
}

static uint64_t field_of(const struct go_module *module, uint64_t data, unsigned index)
{
    return go_read_pointer(module, data + (uint64_t)index * module->image->word_size);
}

static bool is_module_data(const struct go_module *module, uint64_t data)
{
    if (field_of(module, data, 0) != module->header)
        return false;
    return module->format == GO_1_2
               ? field_of(module, data, MODULE_FUNCTIONS_1_2) == module->functions
               : field_of(module, data, MODULE_NAMES) == module->names;
}

/* Its address, or 0. */
static uint64_t find_module_data(const struct go_module *module)
{
    const struct image *image = module->image;

    for (size_t i = 0; i < image->segment_count; i++) {
        const struct image_segment *segment = &image->segments[i];

        if (segment->type != PT_LOAD || !(segment->flags & PF_W))
            continue;
        for (uint64_t at = 0; at < segment->range.size; at += image->word_size)
            if (is_module_data(module, segment->range.address + at))
                return segment->range.address + at;
    }
    return 0;
}

/* False unless the slice at that field is the list of text sections. */
static bool read_text_sections(struct go_module *module, uint64_t data, unsigned field)
{
    uint64_t list = field_of(module, data, field), count = field_of(module, data, field + 1);

    if (count > TEXT_SECTIONS_MAX || field_of(module, list, 2) != module->text)
        return false;
    for (unsigned i = 0; count > 1 && i < count; i++)
        vec_push(&module->text_sections,
                 (struct go_text_section){field_of(module, list, 3 * i),
                                          field_of(module, list, 3 * i + 1),
                                          field_of(module, list, 3 * i + 2)});
    return true;
}

static bool read_module_data(struct go_module *module)
{
    uint64_t data = find_module_data(module);
    unsigned field =
        module->format == GO_1_18 ? MODULE_FUNCTION_DATA_1_18 : MODULE_FUNCTION_DATA_1_20;

    if (data && module->format >= GO_1_18) {
        module->text = field_of(module, data, MODULE_TEXT);
        module->function_data = field_of(module, data, field);
        /* Go 1.26 has one more field before it. */
        if (!read_text_sections(module, data, field + 1))
            read_text_sections(module, data, field + 2);
    }
    return data;
}

/* Only the table that the file's own data points to counts, not that of an embedded program. */
static bool search_segments(struct go_module *module)
{
    const struct image *image = module->image;
    unsigned candidates = 0;

    for (size_t i = 0; i < image->segment_count; i++) {
        struct image_range range = image->segments[i].range;

        if (image->segments[i].type != PT_LOAD)
            continue;
        for (uint64_t at = 0; at + HEADER_START_SIZE <= range.size; at += 4) {
            if (bytes_u32(range.bytes + at, image->big_endian) < magics[GO_1_18] ||
                range.bytes[at + HEADER_START_SIZE - 1] != image->word_size ||
                !read_header(module, range.address + at))
                continue;
            if (!candidates)
                read_relocations(module);
            if (read_module_data(module))
                return true;
            if (++candidates == CANDIDATES_MAX)
                return false;
        }
    }
    return false;
}

bool go_module_find(struct go_module *module, const struct image *image)
{
    struct image_range section;

    *module = (struct go_module){.image = image};
    if (image_section(image, ".gopclntab", &section) && read_header(module, section.address)) {
        read_relocations(module);
        return module->format < GO_1_18 || read_module_data(module);
    }
    /* An external linker may merge the table into another section, but it keeps this one. */
    return (!image_parts(image)->section_count || image_has_section(image, ".noptrdata")) &&
           search_segments(module);
}

void go_module_deinit(struct go_module *module)
{
    vec_deinit(&module->text_sections);
    table_deinit(&module->relocations);
}
