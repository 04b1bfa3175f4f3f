#include "host/symbols/root.h"

#include <errno.h>
#include <fnmatch.h>
#include <fts.h>
#include <limits.h>
#include <sys/stat.h>
#include <unistd.h>

#include "host/base/buffer.h"
#include "host/base/memory.h"

enum { LINKS_MAX = 40 };

struct walk {
    struct buffer done; /* The root's folder and the names so far, none of them a link. */
    size_t floor;       /* The length of the root's folder. */
    char *path;
    const char *rest; /* What is left of `path`. */
    unsigned links;
};

static void step_up(struct walk *walk)
{
    while (walk->done.count > walk->floor && walk->done.items[--walk->done.count] != '/')
        ;
}

static bool follow_link(struct walk *walk)
{
    char target[PATH_MAX];
    ssize_t length = readlink(buffer_text(&walk->done), target, sizeof target);

    if (length <= 0)
        return false;
    if (++walk->links > LINKS_MAX) {
        errno = ELOOP;
        return false;
    }

    char *path = memory_printf("%.*s/%s", (int)length, target, walk->rest);

    free(walk->path);
    walk->rest = walk->path = path;
    step_up(walk);
    if (target[0] == '/')
        walk->done.count = walk->floor;
    return true;
}

static bool step(struct walk *walk, struct stat *status)
{
    const char *name = walk->rest;
    size_t length = strcspn(name, "/");

    walk->rest += length + strspn(name + length, "/");
    if (length <= 2 && strspn(name, ".") == length) {
        if (length == 2)
            step_up(walk);
        status->st_mode = S_IFDIR;
        return true;
    }
    buffer_printf(&walk->done, "/%.*s", (int)length, name);
    return lstat(buffer_text(&walk->done), status) == 0 &&
           (!S_ISLNK(status->st_mode) || follow_link(walk));
}

char *root_resolve(const struct root *root, const char *path)
{
    struct walk walk = {.floor = strlen(root->folder), .path = memory_strdup(path)};
    struct stat status = {0};
    bool ok = true;

    buffer_add_text(&walk.done, root->folder);
    for (walk.rest = walk.path; ok && *walk.rest;)
        ok = step(&walk, &status);

    int cause = ok ? ENOENT : errno;

    free(walk.path);
    if (ok && S_ISREG(status.st_mode))
        return buffer_text(&walk.done);
    vec_deinit(&walk.done);
    errno = cause;
    return NULL;
}

char *module_name_of(const char *path, struct arena *arena)
{
    const char *file = basename(path);

    if (fnmatch("*.ko?(.gz|.xz|.zst)", file, FNM_EXTMATCH) != 0)
        return NULL;

    char *name = arena_copy(arena, file, strstr(file, ".ko") - file);

    for (char *dash = name; (dash = strchr(dash, '-'));)
        *dash = '_';
    return name;
}

/* The walk follows no link, and what it finds goes through root_resolve() like any other path. */
static void list_modules(struct root *root, const char *folder, struct arena *arena)
{
    char *top[] = {arena_printf(arena, "%s%s", root->folder, folder), NULL};
    FTS *tree = memory_require(fts_open(top, FTS_PHYSICAL | FTS_NOCHDIR | FTS_NOSTAT, NULL));

    for (FTSENT *entry; (errno = 0, entry = fts_read(tree));) {
        const char *name = module_name_of(entry->fts_name, arena);

        if (!name)
            continue;

        uint64_t key = hash_bytes(name, strlen(name));

        /* As for modprobe, a module in updates/ overrides the kernel's own. */
        if (!table_get(&root->modules, key) || strstr(entry->fts_path, "/updates/"))
            table_put(&root->modules, key,
                      arena_strdup(arena, entry->fts_path + strlen(root->folder)));
    }
    if (errno == ENOMEM)
        memory_require(NULL);
    fts_close(tree);
}

const char *root_find_module(struct root *root, const char *release, const char *module,
                             struct arena *arena)
{
    if (!root->modules_listed && *release) {
        list_modules(root, arena_printf(arena, "/usr/lib/modules/%s", release), arena);
        if (!root->modules.count)
            list_modules(root, arena_printf(arena, "/lib/modules/%s", release), arena);
        root->modules_listed = true;
    }
    return table_get(&root->modules, hash_bytes(module, strlen(module)));
}
