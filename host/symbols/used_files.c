#include "host/symbols/used_files.h"

#include "host/symbols/state.h"

static const char *code_name(const struct object_state *state, const struct search_result *found,
                             struct arena *arena)
{
    const struct resolver *resolver = state->resolver;
    const char *release = resolver->kernel.release;

    if (state->object.kind == OBJECT_KERNEL && resolver->options.vmlinux)
        return NULL;
    if (found->board_path && *state->recorded_path != '[')
        return arena_strdup(arena, found->board_path);
    if (found->build_id.size)
        return build_id_text(&found->build_id, true, arena);
    if (state->module)
        return root_packed_module(release, state->module, arena);
    return arena_printf(arena, "/boot/vmlinux-%s", release);
}

static const char *debug_name(const struct object_state *state, const struct search_result *found,
                              struct arena *arena)
{
    if (found->build_id.size)
        return arena_printf(arena, "/usr/lib/debug%s.debug",
                            build_id_text(&found->build_id, true, arena));

    const char *path = *state->recorded_path != '[' && found->board_path
                           ? found->board_path
                           : code_name(state, found, arena) ?: "/vmlinux";

    if (found->debuglink)
        return arena_printf(arena, "%.*s.debug/%s", (int)(basename(path) - path), path,
                            found->debuglink);
    return arena_printf(arena, "/usr/lib/debug%s.debug", path);
}

static bool has_bytes(const struct image *image, const void *bytes)
{
    return image && image->bytes == bytes;
}

void used_files_note(struct object_state *state, const struct search_result *found)
{
    struct arena *arena = &state->resolver->arena;
    struct used_file file = {.role = found->role};

    if (!state->resolver->options.keeps_files)
        return;
    if (found->role == ROLE_SYMBOL_MAP)
        file.name = arena_strdup(arena, found->board_path);
    else
        file.name = (found->role == ROLE_CODE ? code_name : debug_name)(state, found, arena);
    if (found->path) {
        file.path = arena_strdup(arena, found->path);
    } else {
        file.bytes = found->image->bytes;
        file.size = found->image->size;
    }
    /* The recording holds the vDSO already, unless it was the desk's own. */
    if (!has_bytes(state->resolver->vdso, file.bytes) &&
        !has_bytes(state->resolver->compat_vdso, file.bytes))
        vec_push(&state->used_files, file);
}

const used_file_list *object_used_files(struct object *object)
{
    struct object_state *state = object_state(object);
    const struct image *image = object_image(object), *debug = object_debug_image(object);
    const struct image *dwarf = image && image_has_section(image, ".debug_info") ? image : debug;

    object_table(state);
    if (dwarf && image_has_section(dwarf, ".gnu_debugaltlink"))
        image_destroy(search_shared_debug_image(state, dwarf));
    return &state->used_files;
}

static int compare_ids(const void *left, const void *right)
{
    const struct object *a = *(struct object *const *)left, *b = *(struct object *const *)right;

    return (a->id > b->id) - (a->id < b->id);
}

void resolver_list_searched(struct resolver *resolver, object_list *objects)
{
    table_each(slot, &resolver->objects) {
        struct object_state *state = slot->value;

        if (state->image_searched || state->symbols_loaded || state->used_files.count)
            vec_push(objects, &state->object);
    }
    vec_sort(objects, compare_ids);
}

const struct buffer *resolver_kallsyms_text(const struct resolver *resolver)
{
    return &resolver->kernel.listed_copy;
}
