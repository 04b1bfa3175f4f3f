#include <dirent.h>
#include <errno.h>
#include <fnmatch.h>

#include "host/base/memory.h"
#include "host/base/text.h"
#include "host/symbols/state.h"
#include "shared/anonymous.h"

static char *cache_folder(const struct resolver_options *options)
{
    const char *cache = getenv("XDG_CACHE_HOME"), *home = getenv("HOME");

    if (options->buildid_dir)
        return memory_strdup(options->buildid_dir);
    if (cache && *cache)
        return memory_printf("%s/phost", cache);
    return memory_printf("%s/.cache/phost", home && *home ? home : ".");
}

char *resolver_cache_path(const struct resolver_options *options, const struct object *object)
{
    struct arena arena = {0};
    char *folder = cache_folder(options);
    char *path = memory_printf("%s%s", folder, identity_cache_entry(object, &arena));

    free(folder);
    arena_deinit(&arena);
    return path;
}

static struct symfs_root make_root(struct resolver *resolver, const char *folder)
{
    size_t length = strlen(folder);

    while (length && folder[length - 1] == '/')
        length--;
    return (struct symfs_root){.folder = arena_copy(&resolver->arena, folder, length)};
}

static void add_packed_roots(struct resolver *resolver, const struct packed_files *archive)
{
    for (unsigned i = 0; i < OPTION_LIST_MAX; i++) {
        const char *name = packed_root_name(i, &resolver->arena);

        if (!packed_files_have_folder(archive, name))
            return;
        vec_push(&resolver->roots,
                 (struct symfs_root){
                     .folder = arena_printf(&resolver->arena, "%s:%s", archive->archive_name, name),
                     .packed = archive,
                     .packed_folder = name,
                     .is_quiet = true});
    }
}

/* If the folder is the top of a build, so are the roots within that. */
static void add_folder(struct resolver *resolver, const char *folder)
{
    size_t known = resolver->trees.count;
    path_list roots = {0};

    vec_push(&resolver->roots, make_root(resolver, folder));
    build_tree_detect(vec_last(&resolver->roots)->folder, &resolver->trees);
    for (size_t i = known; i < resolver->trees.count; i++) {
        struct build_tree *tree = resolver->trees.items[i];

        build_tree_expand(tree, tree->layout->roots, &roots);
    }
    vec_each(root, &roots)
        vec_push(&resolver->roots, (struct symfs_root){.folder = *root, .is_quiet = true});
    vec_deinit(&roots);
}

static bool add_roots(struct resolver *resolver, struct error *error)
{
    const struct option_list *symfs = &resolver->options.symfs;

    if (resolver->options.archive)
        add_packed_roots(resolver, resolver->options.archive);
    for (unsigned i = 0; i < symfs->count; i++) {
        DIR *folder = opendir(symfs->items[i]);

        if (!folder)
            return error_set(error,
                             "--symfs %s: %m; give a folder that holds the board's files, such as "
                             "its unpacked root file system",
                             symfs->items[i]);
        closedir(folder);
        add_folder(resolver, symfs->items[i]);
    }
    if (!symfs->count && !resolver->options.archive)
        vec_push(&resolver->roots, make_root(resolver, "/"));
    return true;
}

struct resolver *resolver_create(const struct resolver_options *options, struct error *error)
{
    struct resolver *resolver = memory_alloc(1, sizeof *resolver);
    char *cache = cache_folder(options);

    resolver->options = *options;
    resolver->cpu = &cpu_unknown;
    resolver->debuginfod.is_off = options->offline;
    resolver->cache = make_root(resolver, cache);
    free(cache);
    if (add_roots(resolver, error) && kernel_init(resolver, error))
        return resolver;
    resolver_destroy(resolver);
    return NULL;
}

void resolver_release_pages(struct resolver *resolver)
{
    table_each(slot, &resolver->objects) {
        const struct object_state *state = slot->value;

        if (state->image)
            file_release_pages(&image_parts(state->image)->file);
        if (state->debug)
            file_release_pages(&image_parts(state->debug)->file);
    }
}

void resolver_destroy(struct resolver *resolver)
{
    if (!resolver)
        return;
    table_each(slot, &resolver->objects)
        object_deinit(slot->value);
    vec_each(root, &resolver->roots)
        table_deinit(&root->modules);
    vec_each(tree, &resolver->trees)
        build_tree_destroy(*tree);
    vec_deinit(&resolver->trees);
    debuginfod_deinit(&resolver->debuginfod);
    table_deinit(&resolver->objects);
    vec_deinit(&resolver->roots);
    vec_deinit(&resolver->scratch);
    jit_names_deinit(resolver);
    kernel_deinit(&resolver->kernel);
    image_destroy(resolver->vdso);
    image_destroy(resolver->compat_vdso);
    arena_deinit(&resolver->arena);
    arena_deinit(&resolver->notices);
    free(resolver);
}

static bool starts_with(const char *text, const char *start)
{
    return strncmp(text, start, strlen(start)) == 0;
}

/* A memfd or named memory may hold a copy of a file, and is shown by its name. */
static bool has_own_name(const char *path)
{
    return starts_with(path, "/memfd:") || starts_with(path, "[anon");
}

/* Fills in what tells objects apart. */
static void identify(struct object_state *key, const char *path, bool kernel, int32_t pid)
{
    enum object_kind *kind = &key->object.kind;

    key->recorded_path = path;
    if (kernel && (starts_with(path, "[kernel.") || starts_with(basename(path), "vmlinux"))) {
        *kind = OBJECT_KERNEL;
        key->recorded_path = "[kernel.kallsyms]";
    } else if (kernel) {
        *kind = OBJECT_MODULE;
    } else if (starts_with(path, "[vdso")) {
        *kind = OBJECT_VDSO;
    } else if (mapping_is_anonymous(path) && !has_own_name(path)) {
        *kind = OBJECT_ANONYMOUS;
        key->recorded_path = "";
    } else if (!key->object.identity.build_id.size && !key->object.identity.fingerprint &&
               has_own_name(path)) {
        *kind = OBJECT_ANONYMOUS;
    }
    key->pid = *kind == OBJECT_ANONYMOUS && !key->resolver->shares_jit_object ? pid : 0;
    if (*kind == OBJECT_ANONYMOUS)
        key->object.identity = (struct file_identity){0};
}

static bool is_object(const void *value, const void *wanted)
{
    const struct object_state *a = value, *b = wanted;

    return a->object.kind == b->object.kind && a->pid == b->pid && a->stamp == b->stamp &&
           a->member_offset == b->member_offset &&
           strcmp(a->recorded_path, b->recorded_path) == 0 &&
           identity_equals(&a->object.identity, &b->object.identity);
}

static void name_object(struct object_state *state, struct arena *arena)
{
    struct object *object = &state->object;
    const char *path = text_clean(arena_strdup(arena, state->recorded_path));

    object->path = path;
    object->name = *basename(path) && *path != '[' ? basename(path) : path;
    if (object->kind == OBJECT_ANONYMOUS && !*path && state->resolver->shares_jit_object) {
        object->path = object->name = "[JIT]";
    } else if (object->kind == OBJECT_ANONYMOUS && !*path) {
        object->path = arena_printf(arena, "/tmp/perf-%d.map", state->pid);
        object->name = arena_printf(arena, "[JIT] tid %d", state->pid);
    } else if (object->kind == OBJECT_VDSO) {
        object->path = object->name = "[vdso]";
    } else if (object->kind == OBJECT_MODULE) {
        state->module = module_name_of(path, arena);
        if (state->module)
            object->name = arena_printf(arena, "[%s]", state->module);
        else if (fnmatch("\\[*]", path, 0) == 0)
            state->module = arena_copy(arena, path + 1, strlen(path) - 2);
        else
            state->module = object->name;
    }
}

static uint64_t hash_of(const struct object_state *key)
{
    const struct file_identity *identity = &key->object.identity;

    return hash_mix(hash_bytes(key->recorded_path, strlen(key->recorded_path)),
                    bytes_u64(identity->build_id.bytes, false) + identity->fingerprint +
                        (uint32_t)key->pid + key->stamp);
}

/* In a live view, a file's identity may arrive after its first samples. If the file that named
 * those has this identity, the object is kept. */
static struct object_state *adopt_unidentified(struct resolver *resolver,
                                               const struct object_state *key)
{
    struct object_state bare = *key;

    bare.object.identity = (struct file_identity){0};

    struct object_state *state = table_find(&resolver->objects, hash_of(&bare), is_object, &bare);

    if (!state || !state->image || key->object.identity.is_gone ||
        identity_mismatch(&key->object.identity, state->image, &resolver->arena))
        return NULL;
    table_remove(&resolver->objects, hash_of(&bare), state);
    state->object.identity = key->object.identity;
    table_add(&resolver->objects, hash_of(key), state);
    return state;
}

static struct object *intern_object(struct resolver *resolver, const struct object_state *key)
{
    uint64_t hash = hash_of(key);
    struct object_state *state = table_find(&resolver->objects, hash, is_object, key);

    if (!state && !(state = adopt_unidentified(resolver, key))) {
        state = arena_copy(&resolver->arena, key, sizeof *key);
        state->object.id = resolver->objects.count;
        state->recorded_path = arena_strdup(&resolver->arena, key->recorded_path);
        name_object(state, &resolver->arena);
        table_add(&resolver->objects, hash, state);
    }
    return &state->object;
}

static struct object_state key_with(struct resolver *resolver, const struct file_identity *identity)
{
    struct object_state key = {.resolver = resolver};

    /* A build-id of zeros is none. */
    if (identity && !identity_equals(identity, &key.object.identity))
        key.object.identity = *identity;
    return key;
}

struct object *resolver_object(struct resolver *resolver, const char *path,
                               const struct file_identity *identity, bool kernel, int32_t pid)
{
    struct object_state key = key_with(resolver, identity);

    identify(&key, path, kernel, pid);
    return intern_object(resolver, &key);
}

struct object *resolver_module(struct resolver *resolver, const char *path,
                               const struct file_identity *identity, uint32_t stamp)
{
    struct object_state key = key_with(resolver, identity);

    key.stamp = stamp;
    identify(&key, path, true, 0);
    return intern_object(resolver, &key);
}

struct object_state *resolver_member(struct resolver *resolver, const char *path,
                                     const struct file_identity *identity, uint64_t offset)
{
    struct object_state key = key_with(resolver, identity);

    key.recorded_path = path;
    key.member_offset = offset;
    return object_state(intern_object(resolver, &key));
}

void resolver_set_cpu(struct resolver *resolver, const struct cpu *cpu, bool big_endian)
{
    resolver->cpu = cpu;
    resolver->big_endian = big_endian;
}

static void set_vdso(struct resolver *resolver, struct image **vdso, const void *bytes, size_t size)
{
    struct error error;

    if (*vdso || !image_is_whole(bytes, size))
        return;
    *vdso = image_from_memory(arena_copy(&resolver->arena, bytes, size), size, &error);
    if (!*vdso)
        notice("the recorded vDSO: %s", error.text);
    table_each(slot, &resolver->objects) {
        struct object_state *state = slot->value;

        if (state->object.kind == OBJECT_VDSO && !state->image && !state->debug)
            state->image_searched = state->debug_searched = state->symbols_loaded = false;
    }
}

void resolver_set_vdso(struct resolver *resolver, const void *bytes, size_t size)
{
    set_vdso(resolver, &resolver->vdso, bytes, size);
}

void resolver_set_compat_vdso(struct resolver *resolver, const void *bytes, size_t size)
{
    set_vdso(resolver, &resolver->compat_vdso, bytes, size);
}
