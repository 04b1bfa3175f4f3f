/* One object's code and unwind tables, and the caches of what was learned from them.
 * Addresses are the object's own. */
#pragma once

#include "host/base/vec.h"
#include "host/symbols/object.h"
#include "host/unwind/core/unwind_cpu.h"
#include "shared/bytes.h"

struct address_range {
    uint64_t start, end;
};

struct code {
    struct object *object;
    const struct image *image;
    const struct unwind_cpu *cpu;
    unsigned word_size;
    bool big_endian_code;    /* May differ from the byte order of data. */
    struct image_range text; /* The largest executable segment. */
    struct arena arena;
    struct table sites; /* Of struct unwind_site, by address and kind. */
    struct table rules; /* Theirs, interned. */
    /* Caches, filled on demand. */
    struct cfi *cfi;
    struct table sweeps;              /* Of linear_sweep.c. */
    struct table closure_parents;     /* Of go_rule.c. */
    struct table prologues;           /* Of prologue.c. */
    struct table functions_returning; /* Of epilogue.c. */
    struct table callee_pops;         /* Of callee_pop.c. */
};

/* NULL if the object has no file, or one for an unknown CPU. */
struct code *code_create(struct object *object);
/* For code of the object that is in no file. The image stays the caller's. */
struct code *code_create_from_image(struct object *object, const struct image *image);
void code_destroy(struct code *code);

/* From an address to the end of its segment. Empty if the file has nothing there. */
struct image_range code_range_from(const struct code *code, uint64_t address);
/* The first segment of a type. Empty if there is none. */
struct image_range code_find_segment(const struct code *code, uint32_t type);

/* NULL unless the file holds all `size` bytes. */
static inline const uint8_t *code_bytes(const struct code *code, uint64_t address, unsigned size)
{
    uint64_t offset = address - code->text.address;
    struct image_range range;

    if (offset < code->text.size && size <= code->text.size - offset)
        return code->text.bytes + offset;
    range = code_range_from(code, address);
    return range.size >= size ? range.bytes : NULL;
}

static inline bool code_fetch16(const struct code *code, uint64_t address, uint32_t *half)
{
    const uint8_t *bytes = code_bytes(code, address, 2);

    *half = bytes ? bytes_u16(bytes, code->big_endian_code) : 0;
    return bytes;
}

static inline bool code_fetch32(const struct code *code, uint64_t address, uint32_t *word)
{
    const uint8_t *bytes = code_bytes(code, address, 4);

    *word = bytes ? bytes_u32(bytes, code->big_endian_code) : 0;
    return bytes;
}

/* A constant of 1, 2, 4 or 8 bytes. */
bool code_read(const struct code *code, uint64_t address, unsigned size, uint64_t *value);

/* An address without its mode bit. */
static inline uint64_t code_strip_mode(const struct code *code, uint64_t address)
{
    return address & ~(uint64_t)code->cpu->has_mode_bit;
}
