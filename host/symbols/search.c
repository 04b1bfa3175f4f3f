/* Looks for an object's files, in the order that docs/symbols.md gives, and takes only those that
 * can be shown to be the build that ran. */
#include <elf.h>
#include <errno.h>
#include <limits.h>
#include <stdarg.h>
#include <sys/auxv.h>
#include <zlib.h>

#include "host/base/memory.h"
#include "host/base/text.h"
#include "host/symbols/state.h"

/* What becomes of the reason why a file won't do. */
enum rejection { REJECT_ALOUD, REJECT_QUIETLY /* It is kept for the report. */, REJECT_SILENTLY };

struct file_search {
    struct object_state *state;
    struct resolver *resolver;
    struct arena arena; /* For paths and reasons. */
    struct build_id wanted;
    /* Returns why a file won't do: NULL if it will, and "" if that isn't worth a notice. */
    const char *(*check)(struct file_search *search, const struct image *image);
    const char **rejected;
    const struct image *program; /* Whose debug file is wanted. */
    const char *debuglink;       /* The name in its debuglink, or NULL, */
    uint32_t debuglink_checksum;
    bool by_debuglink; /* and whether that led to the file in hand. */
    VEC(const char *) seen;
    struct image *found;
    const char *found_path; /* NULL if it is in memory. */
    bool done;
};

static const char *check_build_id(struct file_search *search, const struct image *image)
{
    return identity_mismatch(&(struct file_identity){.build_id = search->wanted}, image,
                             &search->arena);
}

static const char *check_unidentified(struct file_search *search, const struct image *image)
{
    const struct object_state *state = search->state;
    const struct resolver *resolver = search->resolver;

    if (image->is_zip)
        return NULL;
    if (resolver->cpu != &cpu_unknown && (cpu_family(image->cpu) != cpu_family(resolver->cpu) ||
                                          image->big_endian != resolver->big_endian))
        return "it is for another CPU than the recording";
    if (!resolver->options.check_file || state->object.kind != OBJECT_FILE ||
        image_lacks_code(image))
        return NULL;
    return resolver->options.check_file(resolver->options.check_file_context, state->recorded_path,
                                        state->first_hit.length ? &state->first_hit : NULL, image,
                                        &search->arena);
}

static const char *check_program(struct file_search *search, const struct image *image)
{
    const struct object *object = &search->state->object;
    /* A file without code is left for the search for debug files. Only for a kernel will it do
     * here. */
    bool lacks_code = image_lacks_code(image) && object->kind != OBJECT_KERNEL;

    if (lacks_code && object->identity.fingerprint)
        return "";

    const char *reason = identity_is_known(&object->identity)
                             ? identity_mismatch(&object->identity, image, &search->arena)
                             : check_unidentified(search, image);

    return reason || !lacks_code ? reason : "";
}

/* Whether `image` is the program before it was stripped. */
static bool same_code(const struct image *program, const struct image *image)
{
    struct image_range text, stripped;

    if (!image_section(image, ".text", &text))
        return false;
    text.address += image_distance(image, program);
    if (!image_section(program, ".text", &stripped))
        stripped = image_bytes_at(program, text.address);
    return stripped.address == text.address && stripped.size >= text.size &&
           memcmp(stripped.bytes, text.bytes, text.size) == 0;
}

static const char *check_debug_file(struct file_search *search, const struct image *image)
{
    const struct image *program = search->program;
    bool lines = image_has_section(image, ".debug_info");

    if (!lines && (search->found || !image_has_section(image, ".symtab")))
        return "";

    bool unstripped =
        program && (search->by_debuglink || !search->wanted.size) && same_code(program, image);

    if (search->by_debuglink && !unstripped) {
        uint32_t checksum = crc32_z(0, image->bytes, image->size);

        if (checksum != search->debuglink_checksum)
            return arena_printf(&search->arena, "checksum %08x is not the debuglink's %08x",
                                checksum, search->debuglink_checksum);
    } else if (!search->wanted.size && !unstripped) {
        if (!image_lacks_code(image))
            return "its code is not that of the file that ran";
        return "no build-id or debuglink shows that it is of the same build";
    }
    return check_build_id(search, image);
}

static void trace(const struct file_search *search, const char *path, const char *outcome)
{
    if (search->resolver->options.verbose)
        notice_unlogged("%s: tried %s: %s", search->state->object.name, path, outcome);
}

static void reject(struct file_search *search, const char *text, enum rejection rejection)
{
    const struct resolver_options *options = &search->resolver->options;
    size_t notices = search->resolver->notices.interned.count;

    /* The search for a debug file passes the same files again. */
    arena_intern(&search->resolver->notices, text);
    if (search->resolver->notices.interned.count > notices &&
        (rejection == REJECT_ALOUD ? !options->quiet : options->verbose))
        notice("%s; not used", text);
    if (!*search->rejected && rejection != REJECT_SILENTLY)
        *search->rejected = text_clean(arena_strdup(&search->resolver->arena, text));
}

/* `shown` is what messages call the file. */
static void try_file(struct file_search *search, const char *path, const char *shown,
                     enum rejection rejection)
{
    struct error error;

    vec_each(seen, &search->seen)
        if (strcmp(*seen, path) == 0)
            return;
    vec_push(&search->seen, arena_strdup(&search->arena, path));

    struct image *image = image_open(path, &error);
    const char *reason = image ? search->check(search, image) : "";

    if (!image) {
        reject(search, error.text, rejection == REJECT_ALOUD ? REJECT_ALOUD : REJECT_SILENTLY);
    } else if (reason && *reason) {
        reject(search, arena_printf(&search->arena, "%s: %s", shown, reason), rejection);
    } else if (reason) {
        trace(search, shown,
              search->check == check_debug_file ? "nothing more in it" : "no code in it");
    } else {
        struct image *earlier = search->found;

        trace(search, shown, "found");
        search->found = image;
        search->found_path = *vec_last(&search->seen);
        /* Symbols alone will do, but search on for a file with source lines too. */
        search->done = search->check != check_debug_file || image_has_section(image, ".debug_info");
        image = earlier;
    }
    image_destroy(image);
}

static const char *path_in(struct file_search *search, const struct symfs_root *root,
                           const char *path)
{
    return arena_printf(&search->arena, "%s/%s", root->folder, path + (*path == '/'));
}

static char *locate(struct file_search *search, const struct symfs_root *root, const char *path)
{
    char *resolved = root_resolve(root, path);
    int cause = errno;

    if (resolved)
        return resolved;

    const char *tried = path_in(search, root, path);

    if (cause == ENOENT || cause == ENOTDIR)
        trace(search, tried, "no such file");
    else
        reject(search, arena_printf(&search->arena, "%s: %s", tried, strerror(cause)),
               REJECT_ALOUD);
    return NULL;
}

/* For a file that is taken as it is, such as a perf map. An archive gets it under the same path. */
static char *resolve(struct file_search *search, const struct symfs_root *root, const char *path)
{
    char *found = locate(search, root, path);

    if (found)
        used_files_note(search->state,
                        &(struct search_result){ROLE_SYMBOL_MAP, found, .board_path = path});
    return found;
}

static void try_in(struct file_search *search, const struct symfs_root *root, const char *path)
{
    char *resolved = search->done ? NULL : locate(search, root, path);

    if (resolved)
        try_file(search, resolved, root->packed ? path_in(search, root, path) : resolved,
                 root->is_quiet ? REJECT_QUIETLY : REJECT_ALOUD);
    free(resolved);
}

static void try_roots(struct file_search *search, const char *format, ...) PRINTF_LIKE(2, 3);
static void try_roots(struct file_search *search, const char *format, ...)
{
    char path[PATH_MAX];
    va_list arguments;

    va_start(arguments, format);
    int length = vsnprintf(path, sizeof path, format, arguments);
    va_end(arguments);
    if (length < (int)sizeof path)
        vec_each(root, &search->resolver->roots)
            try_in(search, root, path);
}

/* In perf's own cache the entry is a folder, and `ending` picks a file of it. */
static void try_build_id(struct file_search *search, const char *ending)
{
    if (!search->wanted.size || search->done)
        return;

    const char *entry = build_id_text(&search->wanted, true, &search->arena);

    try_roots(search, "/usr/lib/debug%s%s", entry, ending);
    try_roots(search, "%s%s", entry, ending);
    try_in(search, &search->resolver->cache, arena_printf(&search->arena, "%s%s", entry, ending));
}

static void try_debuginfod(struct file_search *search, enum debuginfod_file file)
{
    const char *name = search->state->object.name;

    if (search->done || !search->wanted.size || !debuginfod_is_on(&search->resolver->debuginfod))
        return;

    const struct debuginfod_request request = {
        .file = file,
        .build_id = build_id_text(&search->wanted, false, &search->arena),
        .label = file == DEBUGINFOD_EXECUTABLE
                     ? name
                     : arena_printf(&search->arena, "the debug information of %s", name),
    };
    char *path = debuginfod_find(&search->resolver->debuginfod, &request);

    if (path)
        try_file(search, path, path, REJECT_ALOUD);
    else
        trace(search, "debuginfod", "no such file");
    free(path);
}

/* In the builds that --symfs names, every file of a like name. Unless `ending` is NULL, its path
 * must end with that. */
static void try_builds_by_name(struct file_search *search, const char *name, const char *ending)
{
    vec_each(tree, &search->resolver->trees) {
        const path_list *paths = search->done ? NULL : build_tree_by_name(*tree, name);

        for (size_t i = 0; paths && !search->done && i < paths->count; i++) {
            const char *path = paths->items[i];

            if (ending && (strlen(path) < strlen(ending) ||
                           strcmp(path + strlen(path) - strlen(ending), ending) != 0))
                continue;
            search->by_debuglink =
                search->debuglink && strcmp(basename(path), search->debuglink) == 0;
            try_file(search, path, path, REJECT_QUIETLY);
            search->by_debuglink = false;
        }
    }
}

/* For a program that was installed under another name than it was built with. */
static void try_builds_by_header(struct file_search *search)
{
    if (!search->program || image_has_section(search->program, ".symtab"))
        return;
    vec_each(tree, &search->resolver->trees) {
        const path_list *paths =
            search->found ? NULL : build_tree_by_header(*tree, search->program);

        for (size_t i = 0; paths && !search->done && i < paths->count; i++)
            try_file(search, paths->items[i], paths->items[i], REJECT_SILENTLY);
    }
}

static struct file_search start_search(struct object_state *state)
{
    return (struct file_search){.state = state,
                                .resolver = state->resolver,
                                .wanted = state->object.identity.build_id,
                                .check = check_program,
                                .rejected = &state->rejected};
}

static struct image *finish_search(struct file_search *search)
{
    vec_deinit(&search->seen);
    arena_deinit(&search->arena);
    return search->found;
}

/* The same, for a search whose find an archive would need. */
static struct image *keep_find(struct file_search *search, enum file_role role,
                               const char *board_path)
{
    if (search->found)
        used_files_note(search->state,
                        &(struct search_result){role, search->found_path, search->found, board_path,
                                                search->debuglink, search->wanted});
    return finish_search(search);
}

/* The file's path on the board, or NULL if it had none. */
static const char *board_path(struct file_search *search)
{
    static const char deleted[] = " (deleted)";
    struct object_state *state = search->state;
    const char *path = state->recorded_path;
    size_t length = strlen(path);

    if (state->object.kind == OBJECT_MODULE && *path == '[') {
        vec_each(root, &search->resolver->roots)
            if ((path = root_find_module(root, search->resolver->kernel.release, state->module,
                                         &search->resolver->arena)))
                break;
        return path;
    }
    if (length >= sizeof deleted && strcmp(path + length - strlen(deleted), deleted) == 0)
        length -= strlen(deleted);
    return *path == '[' ? NULL : arena_copy(&search->arena, path, length);
}

/* A build has several files of that name, such as the one that only unpacks the kernel. */
static const char *check_built_kernel(struct file_search *search, const struct image *image)
{
    const char *banner =
        arena_printf(&search->arena, "Linux version %s ", search->resolver->kernel.release);

    if (!image_has_section(image, ".symtab") ||
        (!search->wanted.size && !memmem(image->bytes, image->size, banner, strlen(banner))))
        return "";
    return check_program(search, image);
}

static void try_kernel(struct file_search *search)
{
    const char *release = search->resolver->kernel.release;
    const char *named = search->resolver->options.vmlinux;

    if (named) {
        try_file(search, named, named, REJECT_ALOUD);
        return;
    }
    if (*release) {
        try_roots(search, "/boot/vmlinux-%s", release);
        try_roots(search, "/usr/lib/debug/boot/vmlinux-%s", release);
        try_roots(search, "/usr/lib/debug/lib/modules/%s/vmlinux", release);
        try_roots(search, "/lib/modules/%s/build/vmlinux", release);
    }
    if (search->wanted.size) {
        try_roots(search, "/boot/vmlinux");
        try_roots(search, "/vmlinux");
    }
    search->check = check_built_kernel;
    try_builds_by_name(search, "vmlinux", NULL);
    search->check = check_program;
}

static void try_vdso_image(struct file_search *search, const void *bytes, size_t size,
                           const char *name)
{
    struct error error;
    struct image *image = search->done ? NULL : image_from_memory(bytes, size, &error);

    if (image && !check_build_id(search, image)) {
        trace(search, name, "found");
        search->found = image;
        search->done = true;
    } else {
        image_destroy(image);
    }
}

/* The desk's own vDSO serves only if its build-id shows that it is the very same. */
static void try_vdso(struct file_search *search)
{
    const struct image *recorded = search->resolver->vdso;
    const Elf64_Ehdr *own = (const Elf64_Ehdr *)getauxval(AT_SYSINFO_EHDR);

    /* A 64-bit kernel has one for each word size, and a 32-bit agent sends only its own. */
    bool narrow = strcmp(search->state->recorded_path, VDSO32_PATH) == 0;
    bool wide = !narrow && search->resolver->cpu->compat;

    if (narrow && search->resolver->compat_vdso)
        recorded = search->resolver->compat_vdso;
    if (recorded && !(recorded->word_size == 8 ? narrow : wide))
        try_vdso_image(search, recorded->bytes, recorded->size, "the recording");
    try_build_id(search, "/vdso");
    if (search->wanted.size && own && own->e_ident[EI_CLASS] == ELFCLASS64)
        try_vdso_image(search, own, own->e_shoff + own->e_shnum * own->e_shentsize,
                       "this machine's vDSO");
}

struct image *search_image(struct object_state *state)
{
    struct file_search search = start_search(state);
    const char *path = board_path(&search);
    const struct file_identity *identity = &state->object.identity;

    if (identity->is_gone)
        return finish_search(&search);
    if (state->object.kind == OBJECT_KERNEL)
        try_kernel(&search);
    else if (state->object.kind == OBJECT_VDSO)
        try_vdso(&search);
    else if (path)
        try_roots(&search, "%s", path);
    try_build_id(&search, "");
    try_build_id(&search, "/elf");
    if (identity->fingerprint)
        try_in(&search, &state->resolver->cache,
               identity_cache_entry(&state->object, &search.arena));
    /* A folder of loose files has no paths to go by. */
    if (identity_is_known(identity) && path)
        try_roots(&search, "/%s", basename(path));
    else if (search.wanted.size && state->module)
        try_roots(&search, "/%s.ko", state->module);
    if (path || state->module)
        try_builds_by_name(&search, state->module ?: basename(path),
                           identity_is_known(identity) ? NULL : path ?: "/");
    try_debuginfod(&search, DEBUGINFOD_EXECUTABLE);
    return keep_find(&search, ROLE_CODE, path);
}

static void read_debuglink(struct file_search *search)
{
    struct image_range section;

    if (!search->program || !image_section(search->program, ".gnu_debuglink", &section))
        return;

    struct cursor cursor = image_cursor(search->program, section);
    const char *name = cursor_string(&cursor);

    cursor_take(&cursor, -cursor_offset(&cursor) & 3);
    search->debuglink_checksum = cursor_u32(&cursor);
    search->debuglink = cursor.failed ? NULL : name;
}

static void try_debug_paths(struct file_search *search, const char *path)
{
    const char *name = basename(path);
    int folder = (int)(name - path);

    if (search->debuglink) {
        search->by_debuglink = true;
        try_roots(search, "%.*s%s", folder, path, search->debuglink);
        try_roots(search, "%.*s.debug/%s", folder, path, search->debuglink);
        try_roots(search, "/usr/lib/debug%.*s%s", folder, path, search->debuglink);
        try_roots(search, "/%s", search->debuglink);
        search->by_debuglink = false;
    }
    try_roots(search, "%s", path);
    try_roots(search, "%.*s.debug/%s", folder, path, name);
    try_roots(search, "%.*s.debug/%s.debug", folder, path, name);
    try_roots(search, "%s.debug", path);
    try_roots(search, "/usr/lib/debug%s", path);
    try_roots(search, "/usr/lib/debug%s.debug", path);
    if (search->wanted.size || search->state->object.identity.fingerprint)
        try_roots(search, "/%s", name);
}

struct image *search_debug_image(struct object_state *state)
{
    struct file_search search = start_search(state);
    const struct image *program = state->image;
    const char *path = board_path(&search);

    search.check = check_debug_file;
    search.rejected = &state->rejected_debug;
    search.program = program;
    if (program)
        search.wanted = program->build_id;
    if (!program && !search.wanted.size)
        return finish_search(&search);
    if (program && program->path)
        vec_push(&search.seen, program->path);
    read_debuglink(&search);
    try_build_id(&search, ".debug");
    try_build_id(&search, "/debug");
    if (path)
        try_debug_paths(&search, path);
    /* A link such as libc.so.6 has its debug file under the name that it leads to. */
    vec_each(root, &state->resolver->roots) {
        char *real = path && !search.done && !root->packed ? root_resolve(root, path) : NULL;

        if (real && strcmp(real + strlen(root->folder), path) != 0)
            try_debug_paths(&search, real + strlen(root->folder));
        free(real);
    }
    try_build_id(&search, "");
    if (search.debuglink)
        try_builds_by_name(&search, search.debuglink, NULL);
    if (path || state->module || state->object.kind == OBJECT_KERNEL)
        try_builds_by_name(&search, path ? basename(path) : state->module ?: "vmlinux", NULL);
    try_builds_by_header(&search);
    try_debuginfod(&search, DEBUGINFOD_DEBUG_INFO);
    return keep_find(&search, ROLE_DEBUG, path);
}

struct image *search_shared_debug_image(struct object_state *state, const struct image *debug)
{
    struct file_search search = start_search(state);
    struct image_range section;

    image_section(debug, ".gnu_debugaltlink", &section);

    struct cursor cursor = image_cursor(debug, section);
    const char *path = cursor_string(&cursor);

    search.check = check_build_id;
    search.rejected = &state->rejected_debug;
    search.wanted = (struct build_id){
        .size = cursor_left(&cursor) < BUILD_ID_MAX ? cursor_left(&cursor) : BUILD_ID_MAX};
    memcpy(search.wanted.bytes, cursor.at, search.wanted.size);
    try_build_id(&search, ".debug");
    if (*path == '/')
        try_roots(&search, "%s", path);
    vec_each(root, &state->resolver->roots) {
        size_t length = strlen(root->folder);

        if (*path != '/' && debug->path && strncmp(debug->path, root->folder, length) == 0)
            try_in(&search, root,
                   arena_printf(&search.arena, "%s/../%s", debug->path + length, path));
    }
    try_builds_by_name(&search, basename(path), NULL);
    try_debuginfod(&search, DEBUGINFOD_DEBUG_INFO);
    return keep_find(&search, ROLE_SHARED_DEBUG, NULL);
}

char *search_jit_file(struct object_state *state, const char *path)
{
    struct file_search search = start_search(state);
    char *found = NULL;

    vec_each(root, &state->resolver->roots)
        if ((found = resolve(&search, root, path)) ||
            (found = resolve(&search, root, basename(path))))
            break;
    if (found)
        trace(&search, found, "found");
    finish_search(&search);
    return found;
}
