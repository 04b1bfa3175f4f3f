#include "host/profile/missing_files.h"

#include "host/base/memory.h"
#include "host/base/text.h"

enum { FILES_SHOWN = 5 };

static const double share_min = 0.01;

struct missing_file {
    struct object *object;
    double share; /* Of the weight, in stacks where a frame of it has no name. */
    const struct profile_row *last_row;
};

typedef VEC(struct missing_file) missing_file_list;

static bool lacks_name(const struct frame *frame)
{
    return frame->object && (!frame->symbol || frame->symbol->unnamed);
}

static double share_of(const struct profile *profile, const struct profile_row *row)
{
    const struct weight *total = &profile->totals.items[row->event->index];

    return total->period ? (double)row->weight.period / (double)total->period
                         : (double)row->weight.samples / (double)total->samples;
}

/* `files` is by the object's id. */
static void add_row(missing_file_list *files, const struct profile_row *row, double share)
{
    for (unsigned i = 0; i < row->stack->depth; i++) {
        const struct frame *frame = row->stack->frames[i];

        if (!lacks_name(frame))
            continue;
        if (frame->object->id >= files->count)
            vec_resize(files, (size_t)frame->object->id + 1);

        struct missing_file *file = &files->items[frame->object->id];

        if (file->last_row != row)
            *file = (struct missing_file){frame->object, file->share + share, row};
    }
}

static int compare_files(const void *left, const void *right)
{
    const struct missing_file *a = left, *b = right;

    if (a->share != b->share)
        return a->share > b->share ? -1 : 1;
    return a->object && b->object ? strcmp(a->object->path, b->object->path) : 0;
}

/* No build has a file for generated code, or for a mapping that the agent couldn't identify. */
static bool a_file_would_help(struct object *object)
{
    bool has_file = object->kind == OBJECT_KERNEL || object->kind == OBJECT_MODULE ||
                    (object->kind == OBJECT_FILE && *object->path != '[');

    return has_file && !object->identity.is_gone && object_problem(object);
}

static const char *file_name(const struct object *object)
{
    return object->kind == OBJECT_KERNEL ? "vmlinux" : object->path;
}

void missing_files_describe(const struct profile *profile, struct buffer *lines)
{
    missing_file_list files = {0};
    unsigned shown = 0;
    double total = 0;

    if (!profile->provenance)
        return;
    vec_each(row, &profile->rows) {
        if (row->event->traits.repeats || !row->weight.samples)
            continue;

        double samples =
            share_of(profile, row) * (double)profile->totals.items[row->event->index].samples;

        add_row(&files, row, samples);
        total += samples;
    }
    vec_each(file, &files)
        file->share /= total > 0 ? total : 1;
    vec_sort(&files, compare_files);
    vec_each(file, &files)
        if (shown < FILES_SHOWN && file->share >= share_min && a_file_would_help(file->object))
            buffer_printf(lines, "%s%s (%.0f%%)",
                          shown++ ? ", " : "Files whose symbols would name the most: ",
                          file_name(file->object), 100 * file->share);
    if (shown) {
        struct buffer advice = {0};

        resolver_describe_build(profile->provenance->resolver, &advice);
        buffer_printf(lines, "\n  %s\n", text_clean(buffer_text(&advice)));
        vec_deinit(&advice);
    }
    vec_deinit(&files);
}
