#include "host/symbols/probe_address.h"

#include <inttypes.h>

#include "host/base/memory.h"
#include "host/base/text.h"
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

static enum probe_search judge(struct object *object, struct function_search *search,
                               struct error *error)
{
    if (!object_image(object)) {
        error_set(error, "the desk doesn't have the file; give the board's root with --symfs");
        return PROBE_UNKNOWN;
    }
    object_table(object_state(object));
    object_list_functions(object, take_function, search);
    if (!search->starts.count) {
        error_set(error, "%s has no such function; it may have been inlined or stripped",
                  object_image(object)->path);
        return PROBE_UNKNOWN;
    }
    if (search->starts.count > 1)
        error_set(error, "%zu functions have that name; write %s", search->starts.count,
                  text_clean(buffer_text(&search->choices)));
    else if (search->is_indirect)
        error_set(error, "it only chooses a function for the CPU, once; probe the one it chooses");
    else if (object_go_table(object))
        error_set(error, "a return probe would crash a Go program");
    else
        return PROBE_FOUND;
    return PROBE_REFUSED;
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

enum probe_search probe_address_find(struct resolver *resolver, const char *text,
                                     struct buffer *out, struct error *error)
{
    struct probe_spec spec;

    probe_spec_parse(&spec, text);

    struct object *object = find_object(resolver, spec.file);
    struct function_search search = {.spec = &spec};
    enum probe_search result = judge(object, &search, error);

    if (result == PROBE_FOUND) {
        const struct symbol *symbol = object_symbol(object, search.start);

        buffer_printf(out, "%s:%s@%#" PRIx64 ",%#" PRIx64, spec.file, spec.function,
                      search.start | (symbol && symbol->mode_bit),
                      image_fingerprint(object_image(object)));
    } else {
        error_prefix(error, "%s:%s", spec.file, spec.function);
    }
    table_deinit(&search.starts);
    vec_deinit(&search.name);
    vec_deinit(&search.choices);
    return result;
}
