#include "host/input/plausibility.h"

#include <elf.h>
#include <inttypes.h>

#include "host/symbols/image_parts.h"
#include "host/unwind/code_analysis/instruction.h"

enum {
    SMALLEST_PAGE = 4 << 10,
    LARGEST_PAGE = 64 << 10,
    /* A loader may map more than the whole file, to align it. */
    LARGEST_ALIGNMENT = 2 << 20,
    FUNCTION_SIZE_MAX = 1 << 20,
    /* One sample between instructions could be our decoder's fault. */
    BAD_ADDRESSES_MIN = 2,
    BAD_ADDRESSES_ONE_IN = 10, /* At least so large a share of those that were checked. */
};

static uint64_t round_up(uint64_t value, uint64_t page)
{
    return (value + page - 1) & -page;
}

/* A loader maps a segment by itself, or first maps the whole file from there on. The records of
 * the data that it then maps over the rest aren't in most recordings. */
static bool is_loader_length(const struct image *image, const struct image_segment *code,
                             uint64_t length, uint64_t page)
{
    uint64_t start = code->range.address & -page, whole = 0;

    for (const struct image_segment *segment = code;
         segment < image->segments + image->segment_count; segment++) {
        if (segment->type != PT_LOAD)
            continue;
        whole = round_up(segment->range.address + segment->memory_size, page) - start;
        if (length == whole ||
            length == round_up(segment->range.address + segment->range.size, page) - start ||
            (segment != code && length == (segment->range.address & -page) - start))
            return true;
    }
    /* Only the first segment is mapped with extra room for alignment. */
    return code->offset < page && length > whole && length - whole <= LARGEST_ALIGNMENT &&
           whole > round_up(code->range.size, page);
}

/* A mapping that begins inside a segment tells nothing by its length. */
static bool fits_segments(const struct image *image, const struct placement *mapping)
{
    bool starts_a_segment = false, overlaps_code = false;

    for (size_t i = 0; i < image->segment_count; i++) {
        const struct image_segment *segment = &image->segments[i];

        if (segment->type != PT_LOAD || !(segment->flags & PF_X))
            continue;
        overlaps_code |= segment->offset < mapping->offset + mapping->length &&
                         mapping->offset < segment->offset + segment->range.size;
        for (uint64_t page = SMALLEST_PAGE; page <= LARGEST_PAGE; page *= 2) {
            if (mapping->offset != (segment->offset & -page) || mapping->length % page)
                continue;
            if (is_loader_length(image, segment, mapping->length, page))
                return true;
            starts_a_segment |= page == SMALLEST_PAGE;
        }
    }
    return overlaps_code && !starts_a_segment;
}

enum byte_kind { UNREACHED, INSIDE_INSTRUCTION, INSTRUCTION_START };

/* The bytes of one function. Only what its branches lead to is decoded, as data may lie between. */
struct function_map {
    const struct symbol *symbol;
    VEC(uint8_t) bytes;
    VEC(uint64_t) to_follow;
};

static void follow(const struct code *code, struct function_map *map, uint64_t address)
{
    struct code_position position = {.address = address};
    struct instruction instruction;

    for (;;) {
        uint64_t at = code_strip_mode(code, position.address) - map->symbol->start;

        if (at >= map->bytes.count || map->bytes.items[at] == INSTRUCTION_START ||
            !instruction_next(code, &position, &instruction))
            return;
        map->bytes.items[at] = INSTRUCTION_START;
        for (uint64_t i = at + 1; i < at + instruction.size && i < map->bytes.count; i++)
            if (map->bytes.items[i] == UNREACHED)
                map->bytes.items[i] = INSIDE_INSTRUCTION;
        if (instruction.flow == FLOW_BRANCH || instruction.flow == FLOW_JUMP)
            vec_push(&map->to_follow, instruction.target);
        if (!instruction_falls_through(&instruction))
            return;
    }
}

static void map_function(const struct code *code, struct function_map *map,
                         const struct symbol *symbol)
{
    map->symbol = symbol;
    map->bytes.count = 0;
    vec_resize(&map->bytes, symbol->size);
    vec_push(&map->to_follow, symbol->start | symbol->mode_bit);
    while (map->to_follow.count)
        follow(code, map, map->to_follow.items[--map->to_follow.count]);
}

static enum byte_kind kind_at(const struct code *code, struct function_map *map, uint64_t offset)
{
    const struct image *image = code->image;
    uint64_t address = object_address(code->object, &(struct placement){0}, offset);
    const struct image_segment *segment = image_segment_at(image, address);
    const struct symbol *symbol = object_symbol(code->object, address);

    /* Neither data nor padding is ever run. */
    if (!segment || !(segment->flags & PF_X) || image_mapping_symbol(image, address) == 'd' ||
        (image_has_section(image, ".text") && !image_code_section_at(image, address)))
        return INSIDE_INSTRUCTION;
    /* A branch and its delay slot are decoded as one, and all else there is aligned. */
    if (!symbol || symbol->size > FUNCTION_SIZE_MAX || code->cpu->has_delay_slots)
        return symbol ? INSTRUCTION_START : UNREACHED;
    if (symbol != map->symbol)
        map_function(code, map, symbol);
    return address - symbol->start < map->bytes.count ? map->bytes.items[address - symbol->start]
                                                      : UNREACHED;
}

static int compare_offsets(const void *left, const void *right)
{
    uint64_t a = *(const uint64_t *)left, b = *(const uint64_t *)right;

    return (a > b) - (a < b);
}

static const char *check_sampled_addresses(const struct code *code,
                                           const struct file_evidence *evidence,
                                           struct arena *arena)
{
    struct function_map map = {0};
    VEC(uint64_t) offsets = {0};
    size_t bad_addresses = 0, judged = 0;

    vec_each(offset, &evidence->offsets)
        vec_push(&offsets, code_strip_mode(code, *offset));
    vec_sort(&offsets, compare_offsets);
    vec_each(offset, &offsets) {
        enum byte_kind kind = kind_at(code, &map, *offset);

        judged += kind != UNREACHED;
        bad_addresses += kind == INSIDE_INSTRUCTION;
    }
    vec_deinit(&offsets);
    vec_deinit(&map.bytes);
    vec_deinit(&map.to_follow);
    if (bad_addresses < BAD_ADDRESSES_MIN || bad_addresses * BAD_ADDRESSES_ONE_IN < judged)
        return NULL;
    return arena_printf(arena,
                        "%zu of %zu sampled addresses are not at the start of an instruction in "
                        "it, so it is not the build that ran",
                        bad_addresses, judged);
}

/* A resolver of its own keeps a file that proves wrong from leaving symbols behind. */
static const char *check_instructions(const char *desk_path, const struct file_evidence *evidence,
                                      struct arena *arena)
{
    struct error ignored;
    struct resolver *resolver =
        resolver_create(&(struct resolver_options){.quiet = true}, &ignored);
    char *path = realpath(desk_path, NULL);
    struct code *code =
        resolver && path ? code_create(resolver_object(resolver, path, NULL, false, 0)) : NULL;
    const char *objection = code ? check_sampled_addresses(code, evidence, arena) : NULL;

    if (code)
        code_destroy(code);
    free(path);
    resolver_destroy(resolver);
    return objection;
}

/* A tool that writes perf.data from another profile synthesizes a mapping: one that no kernel would
 * make, or that is large enough for the whole file. Its addresses may be synthetic too. */
static bool is_synthesized(const struct image *image, const struct file_evidence *evidence)
{
    const struct placement *mapping = evidence->mappings.items;

    return !evidence->has_inode && evidence->mappings.count &&
           (mapping->length % SMALLEST_PAGE ||
            (!mapping->offset && mapping->length >= image->size + LARGEST_PAGE));
}

const char *plausibility_check(const struct image *image, const struct file_evidence *evidence,
                               struct arena *arena)
{
    if (is_synthesized(image, evidence))
        return NULL;
    vec_each(mapping, &evidence->mappings)
        if (!fits_segments(image, mapping))
            return arena_printf(arena,
                                "none of its segments of code fits the %" PRIu64
                                " KiB that were mapped from offset %#" PRIx64
                                ", so it is not the build that ran",
                                mapping->length >> 10, mapping->offset);
    return image->path ? check_instructions(image->path, evidence, arena) : NULL;
}
