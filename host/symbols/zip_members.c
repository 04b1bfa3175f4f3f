/* A library that is mapped straight from a zip is an object of its own, "ZIP!/MEMBER". The zip is
 * searched for and checked like any file, and the library's debug file by the library's name. */
#include "host/symbols/state.h"
#include "host/symbols/zip.h"

/* As sure as the zip's own. */
static struct file_identity member_identity(const struct object *zip, const struct image *image)
{
    if (!identity_is_known(&zip->identity))
        return (struct file_identity){0};
    return image->build_id.size ? (struct file_identity){.build_id = image->build_id}
                                : (struct file_identity){.fingerprint = image_fingerprint(image)};
}

static struct object *open_member(struct object_state *zip, uint64_t offset)
{
    struct zip_member member;
    struct error error;
    struct image *image =
        zip_find_member(zip->image->bytes, zip->image->size, offset, &member)
            ? image_from_memory(zip->image->bytes + member.offset, member.size, &error)
            : NULL;

    if (!image)
        return &zip->object;

    const struct file_identity identity = member_identity(&zip->object, image);
    const char *path = arena_printf(&zip->resolver->arena, "%s!/%.*s", zip->recorded_path,
                                    (int)member.name_size, member.name);
    /* The same library may lie elsewhere in another version of the zip. */
    struct object_state *state = resolver_member(zip->resolver, path, &identity, member.offset);

    if (state->image_searched) {
        image_destroy(image);
    } else {
        state->zip = &zip->object;
        state->image = image;
        state->image_searched = true;
    }
    return &state->object;
}

struct object *object_mapped_at(struct object *object, const struct placement *placement)
{
    struct object_state *state = object_state(object);

    if (object->kind != OBJECT_FILE || object->identity.build_id.size || !placement->offset)
        return object;
    if (!state->image_searched)
        state->first_hit = *placement;
    if (!object_image(object) || !state->image->is_zip)
        return object;

    struct object *member = table_get(&state->members, placement->offset);

    if (!member) {
        member = open_member(state, placement->offset);
        table_add(&state->members, placement->offset, member);
    }
    return member;
}

struct object *object_zip(struct object *object)
{
    return object_state(object)->zip;
}
