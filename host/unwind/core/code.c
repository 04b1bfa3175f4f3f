#include "host/unwind/core/code.h"

#include <elf.h>

#include "host/base/memory.h"
#include "host/unwind/core/cfi.h"

struct code *code_create(struct object *object)
{
    return code_create_from_image(object, object_image(object));
}

struct code *code_create_from_image(struct object *object, const struct image *image)
{
    const struct unwind_cpu *cpu = image ? unwind_cpu_find(image->cpu, image->word_size) : NULL;
    struct code *code;

    if (!cpu)
        return NULL;
    code = memory_alloc(1, sizeof *code);
    code->object = object;
    code->image = image;
    code->cpu = cpu;
    code->word_size = image->word_size;
    code->big_endian_code = image_has_big_endian_code(image);
    for (size_t i = 0; i < image->segment_count; i++) {
        const struct image_segment *segment = &image->segments[i];

        if (segment->type == PT_LOAD && segment->flags & PF_X &&
            segment->range.size > code->text.size)
            code->text = segment->range;
    }
    return code;
}

void code_destroy(struct code *code)
{
    if (!code)
        return;
    cfi_destroy(code->cfi);
    table_deinit(&code->sites);
    table_deinit(&code->rules);
    table_deinit(&code->sweeps);
    table_deinit(&code->prologues);
    table_deinit(&code->closure_parents);
    table_deinit(&code->functions_returning);
    table_deinit(&code->callee_pops);
    arena_deinit(&code->arena);
    free(code);
}

struct image_range code_range_from(const struct code *code, uint64_t address)
{
    const struct image_segment *segment = image_segment_at(code->image, address);
    uint64_t offset;

    if (!segment)
        return (struct image_range){0};
    offset = address - segment->range.address;
    return (struct image_range){segment->range.bytes + offset, address,
                                segment->range.size - offset};
}

struct image_range code_find_segment(const struct code *code, uint32_t type)
{
    for (size_t i = 0; i < code->image->segment_count; i++)
        if (code->image->segments[i].type == type)
            return code->image->segments[i].range;
    return (struct image_range){0};
}

bool code_read(const struct code *code, uint64_t address, unsigned size, uint64_t *value)
{
    const uint8_t *bytes = code_bytes(code, address, size);
    bool big_endian = code->image->big_endian;

    if (!bytes)
        return false;
    if (size <= 2)
        *value = size == 1 ? *bytes : bytes_u16(bytes, big_endian);
    else
        *value = bytes_word(bytes, size, big_endian);
    return true;
}
