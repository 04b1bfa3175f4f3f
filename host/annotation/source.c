#include "host/annotation/source.h"

#include <sys/stat.h>

#include "host/annotation/listing.h"
#include "host/base/file.h"
#include "host/base/memory.h"
#include "host/symbols/root.h"

/* At most so many lines without code of their own are shown before one that has some. */
enum { CONTEXT_LINES = 5 };

struct source_file {
    const char *name; /* Interned. */
    struct mapped_file text;
    VEC(size_t) line_ends; /* The offset after line N is item N, and item 0 is 0. */
    unsigned last_shown;
};

struct interleaver {
    struct annotation *annotation;
    const struct annotate_options *options;
    VEC(struct source_file) files;
};

void source_locate(struct annotation *annotation)
{
    vec_each(line, &annotation->lines) {
        const struct source_position *positions;

        if (object_source_positions(annotation->symbol->object, line->address + annotation->bias,
                                    &positions) &&
            positions->file) {
            line->file = arena_intern(&annotation->arena, positions->file);
            line->line = positions->line;
        }
    }
}

/* The file's own name always stays. */
static const char *strip_folders(const char *path, uint64_t count)
{
    for (path += strspn(path, "/"); count && strchr(path, '/'); count--) {
        path = strchr(path, '/');
        path += strspn(path, "/");
    }
    return path;
}

static const char *prefix_of(const struct annotate_options *options)
{
    return options->prefix ? options->prefix : options->prefix_strip ? "." : NULL;
}

static char *find_under_prefix(struct object *object, const char *name,
                               const struct annotate_options *options)
{
    const char *prefix = prefix_of(options), *rest = strip_folders(name, options->prefix_strip);
    struct stat status;

    if (!prefix)
        return NULL;
    if (object_is_from_archive(object))
        return root_resolve(&(struct symfs_root){.folder = prefix}, rest);

    char *path = memory_printf("%s/%s", prefix, rest);

    if (stat(path, &status) == 0 && S_ISREG(status.st_mode))
        return path;
    free(path);
    return NULL;
}

/* A path that --prefix doesn't lead to may be found without it, as those of system headers are. */
char *source_find(struct object *object, const char *name, const struct annotate_options *options)
{
    return find_under_prefix(object, name, options) ?: object_find_source(object, name);
}

static void index_lines(struct source_file *file)
{
    const uint8_t *bytes = file->text.bytes;

    vec_push(&file->line_ends, 0);
    for (size_t at = 0; at < file->text.size;) {
        const uint8_t *newline = memchr(bytes + at, '\n', file->text.size - at);

        at = newline ? (size_t)(newline - bytes) + 1 : file->text.size;
        vec_push(&file->line_ends, at);
    }
}

static void explain_missing(const struct interleaver *interleaver, const char *name,
                            struct error *why)
{
    const struct annotate_options *options = interleaver->options;

    if (object_is_from_archive(interleaver->annotation->symbol->object))
        error_set(why, "%s is not in the archive, which has sources only with --sources", name);
    else if (prefix_of(options))
        error_set(why, "%s/%s: No such file or directory", prefix_of(options),
                  strip_folders(name, options->prefix_strip));
    else
        error_set(why, "%s: No such file or directory", name);
}

static void load(struct interleaver *interleaver, struct source_file *file)
{
    struct annotation *annotation = interleaver->annotation;
    char *path = source_find(annotation->symbol->object, file->name, interleaver->options);
    struct error why;

    if (!path)
        explain_missing(interleaver, file->name, &why);
    if (path && file_map(&file->text, path, &why)) {
        index_lines(file);
    } else if (!annotation->source_problem) {
        const char *problem =
            arena_printf(&annotation->arena,
                         "no source: %s; find it with --prefix DIR and --prefix-strip N", why.text);

        annotation->source_problem = listing_clean(&annotation->arena, problem, strlen(problem));
    }
    free(path);
}

static struct source_file *find_file(struct interleaver *interleaver, const char *name)
{
    vec_each(file, &interleaver->files)
        if (file->name == name)
            return file;
    vec_push(&interleaver->files, (struct source_file){.name = name});
    load(interleaver, vec_last(&interleaver->files));
    return vec_last(&interleaver->files);
}

static const char *line_text(struct arena *arena, const struct source_file *file, unsigned number)
{
    size_t start = file->line_ends.items[number - 1];

    return listing_clean(arena, (const char *)file->text.bytes + start,
                         file->line_ends.items[number] - start);
}

/* The context ends at what was shown before, at an empty line, or at another function's end. */
static unsigned first_to_show(struct arena *arena, const struct source_file *file, unsigned number)
{
    unsigned first = number;

    while (first - 1 > file->last_shown && number - first < CONTEXT_LINES &&
           !strchr("}", *line_text(arena, file, first - 1)))
        first--;
    return first;
}

static void add_source(struct interleaver *interleaver, const char *name, unsigned number)
{
    struct annotation *annotation = interleaver->annotation;
    struct source_file *file = find_file(interleaver, name);
    struct annotation_line line = {
        .is_source = true, .file = name, .line = number, .jump_target = -1};

    if (number >= file->line_ends.count) {
        line.is_position = true;
        line.text = arena_printf(&annotation->arena, "%s:%u", name, number);
        vec_push(&annotation->lines, line);
        return;
    }
    for (line.line = first_to_show(&annotation->arena, file, number); line.line <= number;
         line.line++) {
        line.text = line_text(&annotation->arena, file, line.line);
        vec_push(&annotation->lines, line);
    }
    if (number > file->last_shown)
        file->last_shown = number;
}

void source_interleave(struct annotation *annotation, const struct annotate_options *options)
{
    struct interleaver interleaver = {.annotation = annotation, .options = options};
    __typeof__(annotation->lines) code = annotation->lines;
    const struct annotation_line *last_located = NULL;

    memset(&annotation->lines, 0, sizeof annotation->lines);
    vec_each(line, &code) {
        if (line->file && line->line &&
            (!last_located || last_located->file != line->file ||
             last_located->line != line->line)) {
            add_source(&interleaver, line->file, line->line);
            last_located = line;
        }
        vec_push(&annotation->lines, *line);
    }
    if (!last_located)
        annotation->source_problem =
            arena_printf(&annotation->arena,
                         "no source: %s has no line information; build it with -g, or put its "
                         "debug file in a --symfs root",
                         annotation->symbol->object->name);
    vec_each(file, &interleaver.files) {
        file_unmap(&file->text);
        vec_deinit(&file->line_ends);
    }
    vec_deinit(&interleaver.files);
    vec_deinit(&code);
}
