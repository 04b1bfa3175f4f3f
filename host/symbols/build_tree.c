#include "host/symbols/build_tree.h"

#include <dirent.h>
#include <elf.h>
#include <fcntl.h>
#include <glob.h>
#include <sys/stat.h>
#include <unistd.h>

#include "host/base/buffer.h"
#include "host/base/memory.h"

/* e_type, e_machine, e_version and e_entry: stripping changes none of them. */
enum { HEADER_KEY_OFFSET = EI_NIDENT, HEADER_KEY_SIZE = 12 };

static void expand(const char *folder, const char *pattern, path_list *paths, struct arena *arena)
{
    struct buffer whole = {0};
    glob_t found = {0};

    for (const char *at = folder; *at; at++)
        buffer_printf(&whole, "%s%c", strchr("*?[]{},\\", *at) ? "\\" : "", *at);
    buffer_printf(&whole, "/%s", pattern);
    if (glob(buffer_text(&whole), GLOB_BRACE, NULL, &found) == GLOB_NOSPACE)
        memory_require(NULL);
    for (size_t i = 0; i < found.gl_pathc; i++) {
        const char *path = found.gl_pathv[i];
        size_t length = strlen(path);

        vec_push(paths, arena_copy(arena, path, length - (path[length - 1] == '/')));
    }
    globfree(&found);
    vec_deinit(&whole);
}

void build_tree_expand(struct build_tree *tree, const char *pattern, path_list *paths)
{
    expand(tree->output, pattern, paths, &tree->arena);
}

static bool has_marks(const struct build_layout *layout, const char *output, struct arena *arena)
{
    bool has_all = true;

    for (size_t i = 0; has_all && i < COUNT_OF(layout->marks) && layout->marks[i]; i++) {
        path_list matches = {0};

        expand(output, layout->marks[i], &matches, arena);
        has_all = matches.count;
        vec_deinit(&matches);
    }
    return has_all;
}

void build_tree_detect(const char *folder, build_tree_list *trees)
{
    struct arena arena = {0};
    path_list outputs = {0};

    /* The desk's own root is no build, whatever its /tmp holds. */
    for (const struct build_layout *layout = build_layouts; *folder && layout->name; layout++) {
        outputs.count = 0;
        expand(folder, layout->outputs, &outputs, &arena);
        vec_each(output, &outputs) {
            if (!has_marks(layout, *output, &arena))
                continue;

            struct build_tree *tree = memory_alloc(1, sizeof *tree);

            tree->layout = layout;
            tree->output = arena_strdup(&tree->arena, *output);
            vec_push(trees, tree);
        }
    }
    vec_deinit(&outputs);
    arena_deinit(&arena);
}

static void index_add(struct table *index, uint64_t key, const char *path)
{
    path_list *paths = table_get(index, key);

    if (!paths) {
        paths = memory_alloc(1, sizeof *paths);
        table_add(index, key, paths);
    }
    vec_push(paths, path);
}

static void index_deinit(struct table *index)
{
    table_each(slot, index) {
        vec_deinit((path_list *)slot->value);
        free(slot->value);
    }
    table_deinit(index);
}

void build_tree_destroy(struct build_tree *tree)
{
    index_deinit(&tree->by_name);
    index_deinit(&tree->by_header);
    vec_deinit(&tree->files);
    arena_deinit(&tree->arena);
    free(tree);
}

/* Of the name without its endings. A module's name has '_' where its file has '-'. */
static uint64_t name_key(const char *name)
{
    const char *unstripped = strstr(name, "_unstripped");
    const char *end = unstripped ? unstripped : strchrnul(name, '.');
    uint64_t key = 0;

    for (; name < end; name++)
        key = hash_mix(key, *name == '-' ? '_' : (uint8_t)*name);
    return key;
}

/* Most of a build's files are sources and objects, which aren't worth remembering. */
static bool may_be_program(const char *name)
{
    static const char *const others[] = {".a",    ".c",  ".cc",  ".cmd",  ".cpp", ".d",   ".dts",
                                         ".dtsi", ".h",  ".hpp", ".html", ".la",  ".lo",  ".o",
                                         ".os",   ".py", ".rst", ".S",    ".txt", ".yaml"};
    const char *ending = strrchr(name, '.');

    for (size_t i = 0; ending && i < COUNT_OF(others); i++)
        if (strcmp(ending, others[i]) == 0)
            return false;
    return *name != '.';
}

static unsigned char type_of(const char *path)
{
    struct stat status;

    return lstat(path, &status) == 0 ? IFTODT(status.st_mode) : DT_UNKNOWN;
}

static bool is_skipped_folder(const char *name)
{
    return strcmp(name, ".") == 0 || strcmp(name, "..") == 0 || strcmp(name, ".git") == 0;
}

/* `path` is restored on return. Symbolic links aren't followed. */
static void list_files(struct build_tree *tree, struct buffer *path, unsigned char type)
{
    const char *name = basename(buffer_text(path));
    size_t length = path->count;

    if (type == DT_UNKNOWN)
        type = type_of(path->items);
    if (type == DT_REG && may_be_program(name))
        vec_push(&tree->files, arena_strdup(&tree->arena, path->items));

    DIR *folder = type == DT_DIR && !is_skipped_folder(name) ? opendir(path->items) : NULL;

    if (!folder)
        return;
    for (const struct dirent *entry; (entry = readdir(folder)); path->count = length) {
        buffer_printf(path, "/%s", entry->d_name);
        list_files(tree, path, entry->d_type);
    }
    closedir(folder);
}

static int compare_paths(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

static void list_names(struct build_tree *tree)
{
    path_list packages = {0};
    struct buffer path = {0};

    if (tree->names_listed)
        return;
    tree->names_listed = true;
    build_tree_expand(tree, tree->layout->packages, &packages);
    vec_each(package, &packages) {
        path.count = 0;
        buffer_add_text(&path, *package);
        /* Buildroot's tools for the desk, which include a whole compiler. */
        if (strncmp(basename(*package), "host-", strlen("host-")) != 0)
            list_files(tree, &path, DT_UNKNOWN);
    }
    vec_sort(&tree->files, compare_paths);
    vec_each(file, &tree->files)
        index_add(&tree->by_name, name_key(basename(*file)), *file);
    vec_deinit(&packages);
    vec_deinit(&path);
}

const path_list *build_tree_by_name(struct build_tree *tree, const char *name)
{
    list_names(tree);
    return table_get(&tree->by_name, name_key(name));
}

static uint64_t header_key(const uint8_t *header)
{
    return hash_bytes(header + HEADER_KEY_OFFSET, HEADER_KEY_SIZE);
}

static void read_header(struct build_tree *tree, const char *path)
{
    uint8_t header[HEADER_KEY_OFFSET + HEADER_KEY_SIZE];
    int fd = access(path, X_OK) == 0 ? open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK) : -1;

    if (fd < 0)
        return;
    if (read(fd, header, sizeof header) == sizeof header && memcmp(header, ELFMAG, SELFMAG) == 0)
        index_add(&tree->by_header, header_key(header), path);
    close(fd);
}

const path_list *build_tree_by_header(struct build_tree *tree, const struct image *image)
{
    list_names(tree);
    if (!tree->headers_read)
        vec_each(file, &tree->files)
            read_header(tree, *file);
    tree->headers_read = true;
    return table_get(&tree->by_header, header_key(image->bytes));
}
