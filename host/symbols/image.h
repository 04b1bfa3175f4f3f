/* An ELF file on the desk. Bytes that it hands out are in the file's byte order, and stay valid as
 * long as the image. Its contents are untrusted. */
#pragma once

#include <stddef.h>

#include "host/base/cpu.h"
#include "host/base/error.h"
#include "shared/build_id.h"

struct image_range {
    const uint8_t *bytes;
    uint64_t address, size;
};

struct image_segment {
    uint32_t type, flags; /* PT_*, PF_* */
    uint64_t offset, memory_size;
    struct image_range range; /* The part that is in the file. */
};

struct image {
    const char *path; /* On the desk; NULL for one in memory, such as the vDSO. */
    const uint8_t *bytes;
    size_t size;
    const struct cpu *cpu;
    unsigned word_size, type; /* ET_* */
    bool big_endian;
    bool is_zip;    /* It may hold libraries, and itself has nothing but its bytes. */
    uint32_t flags; /* e_flags */
    uint64_t entry;
    /* What image_rebase() added to the addresses of its segments, sections and symbols. Those
     * within its contents, such as its DWARF's, lack it. */
    uint64_t shift;
    struct build_id build_id;
    const struct image_segment *segments;
    size_t segment_count;
};

struct image *image_open(const char *path, struct error *error);
/* Whether all of an image that comes in pieces is there, if its section headers are last, as a
 * vDSO's are. */
bool image_is_whole(const void *image, size_t size);
/* The bytes stay the caller's. */
struct image *image_from_memory(const void *bytes, size_t size, struct error *error);
/* Bare instructions, as its only segment. They stay the caller's. */
struct image *image_from_code(const struct cpu *cpu, unsigned word_size, bool big_endian,
                              struct image_range code);
void image_destroy(struct image *image);
/* Moves a debug file or an unstripped copy to the addresses of `program`, which differ if prelink
 * has moved that since. Call it before anything is looked up by address. */
void image_rebase(struct image *debug, const struct image *program);

/* A section's contents, uncompressed. False if it is missing or has none. */
bool image_section(const struct image *image, const char *name, struct image_range *range);
/* The PT_LOAD segment whose file contents hold an address, or NULL. */
const struct image_segment *image_segment_at(const struct image *image, uint64_t address);
/* The letter of the mapping symbol that covers an address: 'd' for data, one of the CPU's
 * `mapping_symbols` for code, or 0 if there is none. */
char image_mapping_symbol(const struct image *image, uint64_t address);

static inline bool image_has_big_endian_code(const struct image *image)
{
    return image->big_endian && !image->cpu->little_endian_code &&
           !(image->flags & image->cpu->little_endian_code_flag);
}
