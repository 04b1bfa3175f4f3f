/* The parts of an image that only this folder reads. */
#pragma once

#include "host/base/arena.h"
#include "host/base/buffer.h"
#include "host/base/file.h"
#include "host/symbols/image.h"
#include "shared/cursor.h"

struct image_section {
    const char *name;
    uint32_t type, link;
    uint64_t flags;
    uint64_t address, size; /* In a module, the address counts from where it is loaded. */
    const uint8_t *stored;  /* `size` bytes, perhaps compressed; NULL if the file has none. */
    bool is_resident;       /* False for the sections that a module frees after its init. */
    bool decompress_tried;
    struct buffer decompressed;
};

struct mapping_symbol {
    uint64_t address;
    char letter;
};

/* What every `struct image` is the start of. Its caches fill even through a const image. */
struct image_parts {
    struct image image;
    void *elf; /* libelf's handle. */
    struct mapped_file file;
    struct buffer decompressed;
    struct arena arena;
    struct image_section *sections;
    size_t section_count;
    uint64_t section_headers; /* Their offset in the file. */
    bool mapping_symbols_read;
    VEC(struct mapping_symbol) mapping_symbols;
};

static inline struct image_parts *image_parts(const struct image *image)
{
    return (struct image_parts *)image;
}

static inline struct cursor image_cursor(const struct image *image, struct image_range range)
{
    return cursor_over(range.bytes, range.size, image->big_endian);
}

/* A table of symbols, with its strings. An absent one has no entries. */
struct image_symbols {
    const uint8_t *entries;
    size_t count;
    struct image_range names; /* Ends with a NUL. */
};

struct image_symbol {
    const char *name;
    uint64_t value, size;
    unsigned type, binding, section; /* STT_*, STB_*, and an index or SHN_* */
    unsigned other;                  /* st_other */
};

/* image.c */

/* Takes over the buffer. */
struct image *image_from_buffer(struct buffer *bytes, struct error *error);
struct image_symbol image_symbol(const struct image *image, const struct image_symbols *symbols,
                                 size_t index);

/* image_uncompressed.c */

/* A descriptor of the file, or of a copy in which the DWARF for lines and inlined calls is not
 * compressed. On failure -1, and errno says why. */
int image_open_uncompressed(const struct image *image);

/* image_tables.c */

/* By name, whether or not it has contents; NULL if there is none. */
struct image_section *image_find_section(const struct image *image, const char *name);
/* The section of code that holds an address, or NULL. */
const struct image_section *image_code_section_at(const struct image *image, uint64_t address);
bool image_has_section(const struct image *image, const char *name);
/* Uncompressed; empty if there are none. */
struct image_range image_contents(const struct image *image, struct image_section *section);
/* From an address to the end of its segment; empty if the file doesn't hold it. */
struct image_range image_bytes_at(const struct image *image, uint64_t address);
/* The value of a DT_* entry, or 0. */
uint64_t image_dynamic(const struct image *image, uint64_t tag);
struct image_symbols image_full_symbols(const struct image *image);
struct image_symbols image_dynamic_symbols(const struct image *image);
/* Of the dynamic symbol that a relocation refers to; "" if there is none. */
const char *image_import_name(const struct image *image, size_t index);
struct build_id image_read_build_id(const struct image *image);
/* Whether it is a debug file, which describes code that it doesn't hold. */
bool image_lacks_code(const struct image *image);

/* image_rebase.c */

/* How far the code of one build lies higher in `to` than in `from`, modulo 2^64. */
uint64_t image_distance(const struct image *from, const struct image *to);
