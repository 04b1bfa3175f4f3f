#include "host/base/text.h"
#include "host/cli/input_command.h"
#include "host/view/common/format.h"

extern const struct subcommand buildid_list_command;

struct buildid_list_args {
    bool with_hits, kernel, ignored;
    struct input_options input;
};

#define AT(member) offsetof(struct buildid_list_args, member)

static const struct option_spec specs[] = {
    {'H', OPTION_FLAG, AT(with_hits), "with-hits", NULL, "list only files that hold a sample"},
    {'k', OPTION_FLAG, AT(kernel), "kernel", NULL, "print only the recorded kernel's build-id"},
    {'f', OPTION_FLAG, AT(ignored), "force", NULL, NULL},
    {0},
};

struct buildid_listing {
    struct arena arena; /* Interns the output lines. */
    struct table known; /* The lines so far, by interned address. */
    struct buffer line;
    VEC(const char *) lines;
    VEC(bool) hit; /* By the object's id. */
};

static void list_file(struct buildid_listing *listing, const struct build_id *build_id,
                      const char *path)
{
    listing->line.count = 0;
    text_add_hex(&listing->line, build_id->bytes, build_id->size);
    format_pad(&listing->line, 0, 2 * (size_t)BUILD_ID_MAX);
    format_char(&listing->line, ' ');
    text_add_clean(&listing->line, path, strlen(path));

    const char *line = arena_intern(&listing->arena, buffer_text(&listing->line));

    if (!table_put(&listing->known, (uintptr_t)line, listing))
        vec_push(&listing->lines, line);
}

static void take_record(void *listing, const struct record *record)
{
    if (record->type == PERF_RECORD_MMAP2 && record->mmap.build_id.size)
        list_file(listing, &record->mmap.build_id, record->mmap.path);
}

/* An object that is no file, such as "[unknown time]". */
static bool is_synthetic(const struct object *object)
{
    return object->kind == OBJECT_FILE && *object->path == '[';
}

static void take_sample(void *context, const struct resolved_sample *sample)
{
    struct buildid_listing *listing = context;
    const struct object *object = sample->stack->leaf->object;

    if (!object || object->kind == OBJECT_ANONYMOUS || is_synthetic(object))
        return;
    if (object->id >= listing->hit.count)
        vec_resize(&listing->hit, (size_t)object->id + 1);
    if (!listing->hit.items[object->id])
        list_file(listing, &object->identity.build_id, object->path);
    listing->hit.items[object->id] = true;
}

static bool print_files(bool with_hits, struct input *input, struct error *error)
{
    struct buildid_listing listing = {0};
    struct pipeline_sink sink = {.record = with_hits ? NULL : take_record,
                                 .sample = with_hits ? take_sample : NULL,
                                 .context = &listing};

    input->file_order = !with_hits;

    bool done = input_run(input, &sink, error);

    vec_each(file, &input->recording->files)
        if (!with_hits && file->build_id.size)
            list_file(&listing, &file->build_id, file->path);
    vec_each(line, &listing.lines)
        puts(*line);
    if (done && !listing.lines.count)
        notice("%s has no build-ids", input->name);
    vec_deinit(&listing.lines);
    vec_deinit(&listing.line);
    vec_deinit(&listing.hit);
    table_deinit(&listing.known);
    arena_deinit(&listing.arena);
    return done;
}

static bool print_kernel(struct input *input, struct error *error)
{
    if (!input_run(input, &(struct pipeline_sink){0}, error))
        return false;
    vec_each(file, &input->recording->files) {
        if (file->build_id.size && strcmp(file->path, "[kernel.kallsyms]") == 0) {
            for (unsigned i = 0; i < file->build_id.size; i++)
                printf("%02x", file->build_id.bytes[i]);
            putchar('\n');
            return true;
        }
    }
    return error_set(error, "%s has no build-id for the kernel", input->name);
}

static bool skip_callers(void *args, struct error *error __attribute__((unused)))
{
    ((struct buildid_list_args *)args)->input.pipeline.leaf_only = true;
    return true;
}

static bool print(const void *context, struct input *input, struct error *error)
{
    const struct buildid_list_args *args = context;

    return args->kernel ? print_kernel(input, error) : print_files(args->with_hits, input, error);
}

static int run(char **argv)
{
    struct buildid_list_args args = {0};
    const struct input_command command = {&buildid_list_command, specs,        &args, &args.input,
                                          .check = skip_callers, .work = print};

    return input_command_run(&command, argv);
}

const struct subcommand buildid_list_command = {
    .name = "buildid-list",
    .usage = "[options]",
    .summary = "List the build-ids of the files that a recording names.",
    .run = run,
};
