/* Source lines and inlined calls, worked out once for each address. */
#include "host/symbols/state.h"

#ifdef NO_LIBDW

bool resolver_require_source(const char *option, struct error *error)
{
    return error_set(error,
                     "%s needs libdw, and this phost was built with NO_LIBDW=1; build it "
                     "without that",
                     option);
}

size_t object_source_positions(struct object *object, uint64_t address,
                               const struct source_position **positions)
{
    (void)object, (void)address;
    *positions = NULL;
    return 0;
}

void source_lines_destroy(struct source_lines *lines)
{
    (void)lines;
}

#else

#include "host/base/memory.h"
#include "host/base/text.h"
#include "host/symbols/debug_info.h"

struct position_list {
    size_t count;
    struct source_position positions[];
};

struct source_lines {
    struct debug_info *info; /* NULL if there is none. */
    struct image *shared;
    struct table by_address;
    struct table symbols, files; /* By the address of the file's text for them. */
};

bool resolver_require_source(const char *option, struct error *error)
{
    (void)option, (void)error;
    return true;
}

static void open_debug_info(struct object_state *state, struct source_lines *lines)
{
    const struct image *image = object_image(&state->object);
    struct error error;

    if (!image || !image_has_section(image, ".debug_info"))
        image = object_debug_image(&state->object);
    if (!image || !image_has_section(image, ".debug_info"))
        return;
    if (image_has_section(image, ".gnu_debugaltlink") &&
        !(lines->shared = search_shared_debug_image(state, image)))
        error_set(&error, "the file that dwz shares among debug files is missing; add the "
                          "package's usr/lib/debug/.dwz to a --symfs root");
    else
        lines->info = debug_info_open(image, lines->shared, &error);
    if (!lines->info)
        notice("%s: no source lines: %s", state->object.path, error.text);
}

static const struct symbol *symbol_for(struct object_state *state, const char *name)
{
    struct table *symbols = &state->lines->symbols;
    const struct symbol *symbol = table_get(symbols, (uintptr_t)name);

    if (!symbol) {
        symbol = object_inlined_symbol(state, name);
        table_add(symbols, (uintptr_t)name, (void *)symbol);
    }
    return symbol;
}

static const char *file_for(struct object_state *state, const struct debug_position *position)
{
    struct table *files = &state->lines->files;
    struct buffer *path = &state->resolver->scratch;
    const char *file = table_get(files, (uintptr_t)position->file);

    if (file || !position->file)
        return file;
    path->count = 0;
    /* libdw has put the folder in front already unless the file's own is relative to it. */
    if (position->folder && *position->file != '/' &&
        strncmp(position->file, position->folder, strlen(position->folder)) != 0)
        buffer_printf(path, "%s/", position->folder);
    buffer_add_text(path, position->file);
    file = arena_intern(&state->resolver->arena, text_clean(buffer_text(path)));
    table_add(files, (uintptr_t)position->file, (void *)file);
    return file;
}

static struct position_list *find_positions(struct object_state *state, uint64_t address)
{
    struct debug_position found[INLINE_DEPTH_MAX];
    const struct symbol *symbol = object_symbol(&state->object, address);
    const struct go_table *go = object_go_table(&state->object);
    size_t count = go ? go_table_positions(go, address, found) : 0;

    if (!count && state->lines->info)
        count = debug_info_find(state->lines->info, address, symbol, found);

    struct position_list *list =
        arena_alloc(&state->resolver->arena, sizeof *list + count * sizeof *list->positions);

    list->count = count;
    for (size_t i = 0; i < count; i++) {
        const struct debug_position *position = &found[count - 1 - i];

        list->positions[i] = (struct source_position){
            .inlined = position->inlined ? symbol_for(state, position->inlined) : NULL,
            .file = file_for(state, position),
            .line = position->line,
        };
    }
    return list;
}

size_t object_source_positions(struct object *object, uint64_t address,
                               const struct source_position **positions)
{
    struct object_state *state = object_state(object);

    if (!state->lines) {
        state->lines = memory_alloc(1, sizeof *state->lines);
        open_debug_info(state, state->lines);
    }
    *positions = NULL;
    if (!state->lines->info && !object_go_table(object))
        return 0;

    struct position_list *list = table_get(&state->lines->by_address, address);

    if (!list) {
        list = find_positions(state, address);
        table_add(&state->lines->by_address, address, list);
    }
    *positions = list->positions;
    return list->count;
}

void source_lines_destroy(struct source_lines *lines)
{
    if (!lines)
        return;
    debug_info_close(lines->info);
    image_destroy(lines->shared);
    table_deinit(&lines->by_address);
    table_deinit(&lines->symbols);
    table_deinit(&lines->files);
    free(lines);
}

#endif
