/* Finds Go's table in a file, and the runtime's `moduledata`, which says what its offsets count
 * from. Neither needs section headers. */
#pragma once

#include "host/symbols/image_parts.h"

/* Each is named after the first release of Go that wrote it. */
enum go_format { GO_1_2, GO_1_16, GO_1_18, GO_1_20 };

/* A large program has several, and an external linker may put code of its own between them. */
struct go_text_section {
    uint64_t offset, end_offset, address;
};

struct go_module {
    const struct image *image;
    enum go_format format;
    unsigned quantum; /* The size of the smallest instruction. */
    uint64_t function_count;
    /* The addresses of the table's parts. */
    uint64_t header, names, units, files, values, records, functions;
    /* Since GO_1_18: what the offsets of code, and of functions' data, count from. */
    uint64_t text, function_data;
    VEC(struct go_text_section) text_sections;
    struct table relocations; /* By address, each that the loader fills in with a pointer. */
};

/* The module is to be released either way. */
bool go_module_find(struct go_module *module, const struct image *image);
void go_module_deinit(struct go_module *module);

/* From an address to the end of its segment. */
static inline struct cursor go_cursor_at(const struct go_module *module, uint64_t address)
{
    return image_cursor(module->image, image_bytes_at(module->image, address));
}

/* Both give 0 where the file holds nothing. */
uint32_t go_read_u32(const struct go_module *module, uint64_t address);
uint64_t go_read_pointer(const struct go_module *module, uint64_t address);
