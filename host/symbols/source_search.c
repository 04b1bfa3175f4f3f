/* Looks for the source files that an object's debug information names, in the order that
 * docs/symbols.md gives. Nothing shows that one is of the right version. */
#include <sys/stat.h>

#include "host/base/memory.h"
#include "host/symbols/state.h"

struct source_search {
    struct object_state *state;
    const char *path;
    const struct image *dwarf; /* The file that names it, or NULL. */
    struct arena arena;
};

static char *find_in(const char *folder, const char *path)
{
    return root_resolve(&(struct symfs_root){.folder = folder}, path);
}

/* Two objects may mean different files by one path, so each has a folder of its own. */
static const char *packed_folder(const struct object *object, struct arena *arena)
{
    const struct file_identity *identity = &object->identity;
    uint64_t hash = hash_mix(hash_bytes(object->path, strlen(object->path)),
                             bytes_u64(identity->build_id.bytes, false) + identity->fingerprint);

    return arena_printf(arena, PACKED_SOURCES "/%08x", (uint32_t)hash);
}

static char *find_in_archive(struct source_search *search, const struct packed_files *archive)
{
    struct symfs_root sources = {
        .packed = archive, .packed_folder = packed_folder(&search->state->object, &search->arena)};

    return root_resolve(&sources, search->path);
}

/* From the folder of the debug information up, as far as the top of the build. */
static char *find_near_dwarf(struct source_search *search, const struct build_tree *tree)
{
    size_t floor = strlen(tree->output);
    char *found = NULL;

    if (!search->dwarf || !search->dwarf->path ||
        strncmp(search->dwarf->path, tree->output, floor) != 0)
        return NULL;

    char *folder = arena_strdup(&search->arena, search->dwarf->path);

    for (char *slash; !found && (slash = strrchr(folder + floor, '/'));) {
        *slash = '\0';
        found = find_in(tree->output,
                        arena_printf(&search->arena, "%s/%s", folder + floor, search->path));
    }
    return found;
}

/* The longest end of the path goes first. A name without any folder could be anyone's. */
static char *find_moved(const path_list *folders, const char *path)
{
    char *found = NULL;

    for (path += strspn(path, "/"); strchr(path, '/'); path = strchr(path, '/') + 1)
        vec_each(folder, folders)
            if ((found = find_in(*folder, path)))
                return found;
    return NULL;
}

static char *find_by_layout(struct build_tree *tree, const struct source_layout *layout,
                            const char *path)
{
    path_list folders = {0};
    char *found = NULL;

    if (layout->prefix && strncmp(path, layout->prefix, strlen(layout->prefix)) != 0)
        return NULL;
    build_tree_expand(tree, layout->pattern, &folders);
    if (!layout->prefix)
        found = find_moved(&folders, path);
    for (size_t i = 0; layout->prefix && !found && i < folders.count; i++)
        found = find_in(folders.items[i], path + strlen(layout->prefix));
    vec_deinit(&folders);
    return found;
}

static char *find_in_tree(struct source_search *search, struct build_tree *tree)
{
    const struct build_layout *layout = tree->layout;
    char *found = find_near_dwarf(search, tree);

    for (size_t i = 0; !found && i < COUNT_OF(layout->sources) && layout->sources[i].pattern; i++)
        found = find_by_layout(tree, &layout->sources[i], search->path);
    return found;
}

static char *find_by_debuginfod(struct source_search *search)
{
    if (!search->dwarf || !search->dwarf->build_id.size)
        return NULL;

    /* A server knows a relative path only with a slash before it. */
    const struct debuginfod_request request = {
        .file = DEBUGINFOD_SOURCE,
        .build_id = build_id_text(&search->dwarf->build_id, false, &search->arena),
        .source = arena_printf(&search->arena, "/%s", search->path + (*search->path == '/')),
        .label = search->path,
    };

    return debuginfod_find(&search->state->resolver->debuginfod, &request);
}

static char *find_anywhere(struct source_search *search)
{
    const struct resolver *resolver = search->state->resolver;
    const struct packed_files *archive = resolver->options.archive;
    char *found = archive ? find_in_archive(search, archive) : NULL;
    struct stat status;

    vec_each(tree, &resolver->trees)
        found = found ?: find_in_tree(search, *tree);
    vec_each(root, &resolver->roots)
        if (!found && !root->packed && *search->path == '/')
            found = root_resolve(root, search->path);
    if (!found && !archive && stat(search->path, &status) == 0 && S_ISREG(status.st_mode))
        found = memory_strdup(search->path);
    return found ?: find_by_debuginfod(search);
}

char *object_find_source(struct object *object, const char *path)
{
    struct source_search search = {.state = object_state(object), .path = path};

    search.dwarf = object_debug_image(object) ?: object_image(object);

    char *found = find_anywhere(&search);

    arena_deinit(&search.arena);
    return found;
}

bool object_is_from_archive(struct object *object)
{
    return object_state(object)->resolver->options.archive;
}

char *object_packed_source_name(const struct object *object, const char *path)
{
    struct arena arena = {0};
    char *name = packed_name(packed_folder(object, &arena), path);

    arena_deinit(&arena);
    return name;
}
