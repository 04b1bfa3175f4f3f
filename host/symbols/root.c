#include "host/symbols/root.h"

#include <dirent.h>
#include <errno.h>
#include <limits.h>
#include <sys/stat.h>
#include <unistd.h>

#include "host/base/buffer.h"
#include "host/base/memory.h"

enum { LINKS_MAX = 40 };

struct path_lookup {
    struct buffer done; /* The root's folder and the names so far, none of them a link. */
    size_t floor;       /* The length of the root's folder. */
    char *path;
    const char *rest; /* What is left of `path`. */
    unsigned links;
};

static void step_up(struct path_lookup *lookup)
{
    while (lookup->done.count > lookup->floor && lookup->done.items[--lookup->done.count] != '/')
        ;
}

static bool follow_link(struct path_lookup *lookup)
{
    char target[PATH_MAX];
    ssize_t length = readlink(buffer_text(&lookup->done), target, sizeof target);

    if (length <= 0)
        return false;
    if (++lookup->links > LINKS_MAX) {
        errno = ELOOP;
        return false;
    }

    char *path = memory_printf("%.*s/%s", (int)length, target, lookup->rest);

    free(lookup->path);
    lookup->rest = lookup->path = path;
    step_up(lookup);
    if (target[0] == '/')
        lookup->done.count = lookup->floor;
    return true;
}

static bool step(struct path_lookup *lookup, struct stat *status)
{
    const char *name = lookup->rest;
    size_t length = strcspn(name, "/");

    lookup->rest += length + strspn(name + length, "/");
    if (length <= 2 && strspn(name, ".") == length) {
        if (length == 2)
            step_up(lookup);
        status->st_mode = S_IFDIR;
        return true;
    }
    buffer_printf(&lookup->done, "/%.*s", (int)length, name);
    return lstat(buffer_text(&lookup->done), status) == 0 &&
           (!S_ISLNK(status->st_mode) || follow_link(lookup));
}

static char *resolve(const struct symfs_root *root, const char *path, mode_t type)
{
    struct path_lookup lookup = {.floor = strlen(root->folder), .path = memory_strdup(path)};
    struct stat status = {0};
    bool ok = true;

    buffer_add_text(&lookup.done, root->folder);
    for (lookup.rest = lookup.path; ok && *lookup.rest;)
        ok = step(&lookup, &status);

    int cause = ok ? ENOENT : errno;

    free(lookup.path);
    if (ok && (status.st_mode & S_IFMT) == type)
        return buffer_text(&lookup.done);
    vec_deinit(&lookup.done);
    errno = cause;
    return NULL;
}

static char *resolve_packed(const struct symfs_root *root, const char *path)
{
    char *name = packed_name(root->packed_folder, path);
    const struct packed_file *file = packed_files_find(root->packed, name);

    free(name);
    errno = ENOENT;
    return file ? memory_strdup(file->path) : NULL;
}

char *root_resolve(const struct symfs_root *root, const char *path)
{
    return root->packed ? resolve_packed(root, path) : resolve(root, path, S_IFREG);
}

char *module_name_of(const char *path, struct arena *arena)
{
    static const char *const endings[] = {".ko", ".ko.gz", ".ko.xz", ".ko.zst"};
    const char *file = basename(path);
    const char *ending = strstr(file, ".ko");

    for (size_t i = 0; ending && i < COUNT_OF(endings); i++) {
        if (strcmp(ending, endings[i]) != 0)
            continue;

        char *name = arena_copy(arena, file, ending - file);

        for (char *dash = name; (dash = strchr(dash, '-'));)
            *dash = '_';
        return name;
    }
    return NULL;
}

static void note_module(struct symfs_root *root, const char *name, char *path)
{
    uint64_t key = hash_bytes(name, strlen(name));

    /* As for modprobe, a module in updates/ overrides the kernel's own. */
    if (!table_get(&root->modules, key) || strstr(path, "/updates/"))
        table_put(&root->modules, key, path);
}

/* `folder` is on the desk. Links below it, such as `build`, aren't followed. */
static void list_modules(struct symfs_root *root, const char *folder, struct arena *arena)
{
    DIR *listing = opendir(folder);
    struct stat status;

    if (!listing && errno == ENOMEM)
        memory_require(NULL);
    for (const struct dirent *entry; listing && (entry = readdir(listing));) {
        char *path = arena_printf(arena, "%s/%s", folder, entry->d_name);
        const char *name = module_name_of(path, arena);

        if (name)
            note_module(root, name, path + strlen(root->folder));
        else if (entry->d_name[0] != '.' && lstat(path, &status) == 0 && S_ISDIR(status.st_mode))
            list_modules(root, path, arena);
    }
    if (listing)
        closedir(listing);
}

const char *root_packed_module(const char *release, const char *module, struct arena *arena)
{
    return arena_printf(arena, "/lib/modules/%s/%s.ko", release, module);
}

const char *root_find_module(struct symfs_root *root, const char *release, const char *module,
                             struct arena *arena)
{
    if (root->packed) {
        const char *path = root_packed_module(release, module, arena);
        char *found = resolve_packed(root, path);

        path = found ? path : NULL;
        free(found);
        return path;
    }
    if (!root->modules_listed && *release) {
        char *folder = resolve(root, arena_printf(arena, "/lib/modules/%s", release), S_IFDIR);

        if (!folder)
            folder = resolve(root, arena_printf(arena, "/usr/lib/modules/%s", release), S_IFDIR);
        if (folder)
            list_modules(root, folder, arena);
        free(folder);
        root->modules_listed = true;
    }
    return table_get(&root->modules, hash_bytes(module, strlen(module)));
}
