/* prelink moves a library to a fixed address and keeps its build-id. Debug files and MiniDebugInfo
 * that were split off before then still have the old addresses. */
#include <elf.h>

#include "host/symbols/image_parts.h"

static uint64_t end_of_code(const struct image *image)
{
    uint64_t end = 0;

    for (size_t i = 0; i < image->segment_count; i++)
        if (image->segments[i].type == PT_LOAD && (image->segments[i].flags & PF_X))
            end = image->segments[i].range.address + image->segments[i].memory_size;
    return end;
}

/* A segment's start says nothing: prelink makes room for its relocations in front of the code. */
uint64_t image_distance(const struct image *from, const struct image *to)
{
    const struct image_section *old_text = image_find_section(from, ".text");
    const struct image_section *new_text = image_find_section(to, ".text");

    if (from->type != ET_DYN)
        return 0;
    if (old_text && new_text)
        return new_text->address - old_text->address;
    if (from->entry && to->entry)
        return to->entry - from->entry;
    return end_of_code(from) && end_of_code(to) ? end_of_code(to) - end_of_code(from) : 0;
}

void image_rebase(struct image *debug, const struct image *program)
{
    struct image_parts *parts = image_parts(debug);
    struct image_segment *segments = (struct image_segment *)debug->segments;
    uint64_t distance = image_distance(debug, program);

    debug->shift += distance;
    debug->entry += debug->entry ? distance : 0;
    for (size_t i = 0; i < debug->segment_count; i++)
        segments[i].range.address += distance;
    for (size_t i = 0; i < parts->section_count; i++)
        if (parts->sections[i].flags & SHF_ALLOC)
            parts->sections[i].address += distance;
}
