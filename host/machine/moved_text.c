#include "host/machine/moved_text.h"

#include "host/machine/address_space.h"
#include "shared/anonymous.h"
#include "shared/code_checksum.h"

enum { SMALLEST_HUGE_PAGE = 2 << 20 };

/* libhugetlbfs copies to a deleted file of its own. */
bool path_may_hold_moved_text(const char *path)
{
    return mapping_is_anonymous(path) || strstr(path, "/libhugetlbfs.tmp.");
}

/* The mapping of the one file that lies under all of the placement, or NULL. */
static const struct mapping *file_under(const struct address_space *space,
                                        const struct placement *placement)
{
    const struct mapping *first = address_space_peek(space, placement->start);
    const struct mapping *last =
        address_space_peek(space, placement->start + placement->length - 1);

    if (!first || !last || first->path != last->path || *first->path != '/' ||
        path_may_hold_moved_text(first->path) ||
        first->placement.start - first->placement.offset !=
            last->placement.start - last->placement.offset)
        return NULL;
    return first;
}

/* STAMP_NONE if the file isn't at hand. */
static uint32_t checksum_in_file(const struct address_space *space, uint64_t ip)
{
    const struct mapping *file = address_space_find(space, ip);
    uint64_t offset = object_file_offset(file->object, &file->placement, ip);
    const struct image *image = object_image(file->object);

    return image && offset < image->size && image->size - offset >= CODE_CHECKSUM_BYTES
               ? code_checksum(image->bytes + offset)
               : STAMP_NONE;
}

bool mapping_is_moved_text(const struct address_space *space, const struct mapping *mapping)
{
    const struct placement *placement = &mapping->placement;
    const struct mapping *file =
        path_may_hold_moved_text(mapping->path) ? file_under(space, placement) : NULL;
    uint32_t checksum;

    if (!file)
        return false;
    if (strcmp(mapping->path, "//anon") == 0 && mapping->stamp >= STAMP_FIRST &&
        (checksum = checksum_in_file(space, placement->start)) != STAMP_NONE)
        return checksum == mapping->stamp;
    /* No record tells that a library was unloaded, so other code may have taken its place. That
     * doesn't happen to the program itself, or by chance on whole huge pages. */
    return file->path == space->program ||
           (placement->start | placement->length) % SMALLEST_HUGE_PAGE == 0;
}
