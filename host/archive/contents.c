#include "host/archive/contents.h"

#include <sys/param.h>
#include <sys/stat.h>

#include "host/annotation/source.h"
#include "host/base/text.h"
#include "host/input/archive.h"
#include "host/symbols/used_files.h"

/* A function is searched for source files in steps of the shortest usual instruction. */
enum { SOURCE_STEP = 2, FUNCTION_SIZE_MAX = 1 << 20 };

struct object_use {
    bool lacks_names;
    unsigned missing_sources;
    const char *first_missing_source;
};

struct gathering {
    struct archive_contents *contents;
    const struct annotate_options *sources;
    VEC(bool) stack_seen;
    struct table uses;      /* An object_use by object. */
    struct table looked_at; /* Frames, symbols and source files, for their sources. */
};

static uint64_t name_key(const char *name)
{
    return hash_bytes(name, strlen(name));
}

/* False if another file has the name. One that is there already isn't added again. */
static bool add_member(struct archive_contents *contents, struct archive_member member)
{
    const char *origin = member.path ? member.path : "";
    const char *earlier = table_get(&contents->by_name, name_key(member.name));
    struct stat status;

    if (earlier)
        return strcmp(earlier, origin) == 0;
    member.name = arena_strdup(&contents->arena, member.name);
    origin = arena_strdup(&contents->arena, origin);
    if (member.path) {
        member.path = origin;
        member.size = stat(origin, &status) == 0 ? (uint64_t)status.st_size : 0;
    }
    table_add(&contents->by_name, name_key(member.name), (void *)origin);
    vec_push(&contents->members, member);
    return true;
}

static void add_gap(struct archive_contents *contents, const char *path, const char *reason)
{
    vec_push(&contents->gaps,
             (struct archive_gap){path, text_clean(arena_strdup(&contents->arena, reason))});
}

/* Containers, or two versions of a file, share a path. Each then goes into a root of its own. */
static void add_used_file(struct archive_contents *contents, const struct object *object,
                          const struct used_file *file)
{
    static const char *const kinds[] = {[ROLE_CODE] = "code",
                                        [ROLE_DEBUG] = "debug",
                                        [ROLE_SHARED_DEBUG] = "debug",
                                        [ROLE_SYMBOL_MAP] = "map"};
    struct archive_member member = {PACKED_VMLINUX, kinds[file->role], file->path, file->bytes,
                                    file->size};
    bool added = !file->name && add_member(contents, member);

    for (unsigned root = 0; !added && file->name && root < OPTION_LIST_MAX; root++) {
        char *name = packed_name(packed_root_name(root, &contents->arena), file->name);

        member.name = name;
        added = add_member(contents, member);
        free(name);
    }
    if (!added)
        add_gap(contents, object->path, "too many other files have its path");
}

static void add_object(struct gathering *gathering, struct object *object)
{
    struct archive_contents *contents = gathering->contents;
    const used_file_list *files = object_used_files(object);
    const struct object_use *use = table_get(&gathering->uses, (uintptr_t)object);
    bool has_own_file = object->kind == OBJECT_FILE && *object->path != '[';

    vec_each(file, files)
        add_used_file(contents, object, file);
    if (use && use->lacks_names && !files->count && !object_image(object) &&
        (has_own_file || object->kind != OBJECT_FILE) && object_problem(object))
        add_gap(contents, object->path, object_problem(object));
    if (use && use->missing_sources)
        add_gap(contents, object->path,
                arena_printf(&contents->arena,
                             "%u of its source files, such as %s; find them with --prefix DIR and "
                             "--prefix-strip N",
                             use->missing_sources, use->first_missing_source));
}

static struct object_use *use_of(struct gathering *gathering, const struct object *object)
{
    struct object_use *use = table_get(&gathering->uses, (uintptr_t)object);

    if (!use) {
        use = arena_new(&gathering->contents->arena, struct object_use);
        table_add(&gathering->uses, (uintptr_t)object, use);
    }
    return use;
}

static bool is_new(struct gathering *gathering, uint64_t key)
{
    return !table_put(&gathering->looked_at, key, gathering);
}

static void add_source(struct gathering *gathering, struct object *object, const char *file)
{
    char *path = source_find(object, file, gathering->sources);
    char *name = object_packed_source_name(object, file);

    if (path)
        add_member(gathering->contents, (struct archive_member){name, "source", path, NULL, 0});
    else if (!use_of(gathering, object)->missing_sources++)
        use_of(gathering, object)->first_missing_source = file;
    free(name);
    free(path);
}

static void add_sources_at(struct gathering *gathering, struct object *object, uint64_t address)
{
    const struct source_position *positions;
    size_t count = object_source_positions(object, address, &positions);

    for (size_t i = 0; i < count; i++)
        if (positions[i].file &&
            is_new(gathering, hash_mix((uintptr_t)positions[i].file, hash_mix(0, object->id))))
            add_source(gathering, object, positions[i].file);
}

/* All that annotating the frame's function would show. */
static void add_sources_of(struct gathering *gathering, const struct frame *frame)
{
    if (!is_new(gathering, (uintptr_t)frame))
        return;

    const struct symbol *function = annotation_function_of(frame);

    add_sources_at(gathering, frame->object, frame->address - frame->is_return);
    if (function && is_new(gathering, (uintptr_t)function))
        for (uint64_t at = 0; at < MIN(function->size, FUNCTION_SIZE_MAX); at += SOURCE_STEP)
            add_sources_at(gathering, frame->object, function->start + at);
}

static void take_frame(struct gathering *gathering, const struct frame *frame)
{
    if (!frame->object)
        return;
    use_of(gathering, frame->object)->lacks_names |= !frame->symbol;
    if (object_zip(frame->object))
        use_of(gathering, object_zip(frame->object));
    if (gathering->sources)
        add_sources_of(gathering, frame);
}

static void take_sample(void *context, const struct resolved_sample *sample)
{
    struct gathering *gathering = context;
    const struct stack *stack = sample->stack;

    if (stack->id >= gathering->stack_seen.count)
        vec_resize(&gathering->stack_seen, (size_t)stack->id + 1);
    if (gathering->stack_seen.items[stack->id])
        return;
    gathering->stack_seen.items[stack->id] = true;
    take_frame(gathering, stack->leaf);
    for (unsigned i = 0; i < stack->depth; i++)
        take_frame(gathering, stack->frames[i]);
}

/* Without filters, that includes files which the unwinder only consulted. */
static void add_objects(struct gathering *gathering, const struct provenance *provenance)
{
    object_list objects = {0};

    resolver_list_searched(provenance->resolver, &objects);
    vec_each(object, &objects)
        if (!provenance->filter || table_get(&gathering->uses, (uintptr_t)*object))
            add_object(gathering, *object);
    vec_deinit(&objects);
}

static int compare_members(const void *left, const void *right)
{
    return strcmp(((const struct archive_member *)left)->name,
                  ((const struct archive_member *)right)->name);
}

bool archive_contents_init(struct archive_contents *contents, struct input *input,
                           const struct annotate_options *sources, struct error *error)
{
    const struct provenance *provenance = pipeline_provenance(input->pipeline);
    const struct buffer *kallsyms = resolver_kallsyms_text(provenance->resolver);
    const struct mapped_file *recording = input_bytes(input);
    struct gathering gathering = {contents, .sources = sources};

    *contents = (struct archive_contents){.recorded_at = input->recording->storage.modified};
    add_member(contents, (struct archive_member){PACKED_RECORDING, "recording", NULL,
                                                 recording->bytes, recording->size});
    if (kallsyms->count)
        add_member(contents, (struct archive_member){PACKED_KALLSYMS, "symbols", NULL,
                                                     kallsyms->items, kallsyms->count});

    bool ok = input_run(
        input, &(struct pipeline_sink){.sample = take_sample, .context = &gathering}, error);

    if (ok)
        add_objects(&gathering, provenance);
    qsort(contents->members.items + 1, contents->members.count - 1, sizeof(struct archive_member),
          compare_members);
    vec_deinit(&gathering.stack_seen);
    table_deinit(&gathering.uses);
    table_deinit(&gathering.looked_at);
    return ok && (contents->members.count <= ARCHIVE_MEMBERS_MAX ||
                  error_set(error,
                            "an archive may have %d files, and this would have %zu; choose "
                            "fewer with the filters, or leave out --sources",
                            ARCHIVE_MEMBERS_MAX, contents->members.count));
}

void archive_contents_deinit(struct archive_contents *contents)
{
    vec_deinit(&contents->members);
    vec_deinit(&contents->gaps);
    table_deinit(&contents->by_name);
    arena_deinit(&contents->arena);
}
