/* The codec without frame rules, and without each process's mappings. It does as the whole one does
 * before it knows of either, so the stream has the same format and only takes more bytes. */
#include "shared/stream/codec_parts.h"

#pragma GCC diagnostic ignored "-Wunused-parameter"
/* NOLINTBEGIN(misc-unused-parameters) */

bool frame_walk(struct frame_rules *rules, const struct lean_view *view,
                struct walked_stack *walked)
{
    return false;
}

uint32_t code_walked_stack(struct codec *codec, struct sample_origin *origin,
                           struct lean_view *view, uint64_t *pc, struct codec_item *item)
{
    *pc = 0;
    return 0;
}

uint32_t code_file_key(const char *path, uint32_t stamp, uint64_t start)
{
    return 0;
}

void code_maps_add(struct code_maps *maps, uint32_t id, uint64_t start, uint64_t size,
                   uint64_t offset, uint32_t file)
{
}

void code_maps_fork(struct code_maps *maps, uint32_t id, uint32_t parent_id)
{
}

void code_maps_exec(struct code_maps *maps, uint32_t id)
{
}

void code_maps_exit(struct code_maps *maps, uint32_t id)
{
}

void code_maps_clear(struct code_maps *maps)
{
}

bool code_maps_take_forgotten(struct code_maps *maps, uint32_t process)
{
    return false;
}

struct process_code code_maps_for_sample(struct code_maps *maps, uint32_t id)
{
    return (struct process_code){0};
}

const struct code_mapping *process_code_find(struct process_code *code, uint64_t address)
{
    return NULL;
}

bool process_code_is_in_file(struct process_code *code, uint64_t address)
{
    return false;
}
/* NOLINTEND(misc-unused-parameters) */
