#include "host/probe/probe_value.h"

#include <inttypes.h>

#include "host/base/memory.h"
#include "host/base/text.h"
#include "host/probe/probe_points.h"
#include "host/symbols/demangle.h"
#include "host/symbols/functions.h"
#include "host/symbols/state.h"
#include "shared/probe_spec.h"

enum { CHOICES_SHOWN = 8 };

struct function_search {
    const struct probe_spec *spec;
    struct table starts; /* Of the functions that have the name. */
    uint64_t start;
    bool is_indirect;
    struct buffer name, choices;
};

/* As it is in the file, or demangled, and then with or without its parameters. */
static bool has_name(struct function_search *search, const char *name)
{
    const char *wanted = search->spec->function;

    search->name.count = 0;
    demangle_name(&search->name, name);
    search->name.count = strcspn(buffer_text(&search->name), "@");

    bool matches = strcmp(name, wanted) == 0 || strcmp(buffer_text(&search->name), wanted) == 0;

    demangle_parameters(&search->name, name);
    return matches || strcmp(buffer_text(&search->name), wanted) == 0;
}

static void take_function(void *context, const struct object_function *function)
{
    struct function_search *search = context;
    uint64_t chosen = search->spec->address;

    if ((chosen && (chosen | 1) != (function->start | 1)) || !has_name(search, function->name) ||
        table_put(&search->starts, function->start, search))
        return;
    search->start = function->start;
    search->is_indirect = function->is_indirect;
    if (search->starts.count <= CHOICES_SHOWN)
        buffer_printf(&search->choices, "%s%s@%#" PRIx64 " for %s%s%s",
                      search->choices.count ? ", " : "", search->spec->function, function->start,
                      buffer_text(&search->name), *function->unit ? " in " : "", function->unit);
}

static bool find_function(struct object *object, struct function_search *search,
                          struct error *error)
{
    if (!object_image(object))
        return error_set(error,
                         "the desk doesn't have the file; give the board's root with --symfs");
    object_table(object_state(object));
    object_list_functions(object, take_function, search);
    if (!search->starts.count)
        return error_set(error, "%s has no such function; it may have been inlined or stripped",
                         object_image(object)->path);
    if (search->starts.count > 1)
        return error_set(error, "%zu functions have that name; write %s", search->starts.count,
                         text_clean(buffer_text(&search->choices)));
    if (search->is_indirect)
        return error_set(error,
                         "it only chooses a function for the CPU, once; probe the one it chooses");
    if (object_go_table(object))
        return error_set(error, "Go moves a call to other stacks and threads, so its end can't be "
                                "told from another's; sample it with -g");
    return true;
}

/* The agent's working directory is unknown here. So a relative path starts at the top of each root,
 * or without any, at the desk's working directory. The fingerprint catches a wrong guess. */
static struct object *find_object(struct resolver *resolver, const char *file)
{
    char *path = *file == '/' || resolver->options.symfs.count ? NULL : realpath(file, NULL);

    if (!path)
        path = memory_printf("/%s", file + strspn(file, "/"));

    struct object *object = resolver_object(resolver, path, NULL, false, 0);

    free(path);
    return object;
}

static bool print_spec(const struct probe_spec *spec, struct buffer *out, struct error *error)
{
    size_t start = out->count;

    buffer_printf(out, "%s:%s@%#" PRIx64 ",%#" PRIx64, spec->file, spec->function, spec->address,
                  spec->fingerprint);
    for (const struct probe_point *point = spec->points; point < spec->points + spec->point_count;
         point++) {
        buffer_printf(out, ",%c%#" PRIx64, point->kind, point->address);
        if (point->depth)
            buffer_printf(out, "/%" PRIu64, point->depth);
    }
    return out->count - start < PROBE_SPEC_SIZE ||
           error_set(error, "with its exits, that is too long; write a shorter path or name");
}

bool probe_value_complete(struct resolver *resolver, const char *text, struct buffer *out,
                          struct error *error)
{
    struct probe_spec spec;

    probe_spec_parse(&spec, text);
    if (spec.point_count) {
        buffer_add_text(out, text);
        return true;
    }

    struct object *object = find_object(resolver, spec.file);
    struct function_search search = {.spec = &spec};
    bool ok = find_function(object, &search, error);

    if (ok) {
        spec.address = search.start;
        spec.fingerprint = image_fingerprint(object_image(object));
        ok = probe_points_find(object, &spec, error) && print_spec(&spec, out, error);
    }
    table_deinit(&search.starts);
    vec_deinit(&search.name);
    vec_deinit(&search.choices);
    return ok || error_prefix(error, "%s:%s", spec.file, spec.function);
}
