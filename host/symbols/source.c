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
                               const struct source_position **places)
{
    (void)object, (void)address;
    *places = NULL;
    return 0;
}

void source_destroy(struct source *source)
{
    (void)source;
}

#else

#include "host/base/memory.h"
#include "host/base/text.h"
#include "host/symbols/debug_info.h"

struct answer {
    size_t count;
    struct source_position places[];
};

struct source {
    struct debug_info *info; /* NULL if there is none. */
    struct image *shared;
    struct table answers;
    struct table symbols, files; /* By the address of libdw's text for them. */
};

bool resolver_require_source(const char *option, struct error *error)
{
    (void)option, (void)error;
    return true;
}

static void open_source(struct object_state *state, struct source *source)
{
    const struct image *image = object_image(&state->object);
    struct error error;

    if (!image || !image_has_section(image, ".debug_info"))
        image = object_debug_image(&state->object);
    if (!image || !image_has_section(image, ".debug_info"))
        return;
    if (image_has_section(image, ".gnu_debugaltlink") &&
        !(source->shared = search_shared_debug_image(state, image)))
        error_set(&error, "the file that dwz shares among debug files is missing; add the "
                          "package's usr/lib/debug/.dwz to a --symfs root");
    else
        source->info = debug_info_open(image, source->shared, &error);
    if (!source->info)
        notice("%s: no source lines: %s", state->object.path, error.text);
}

static const struct symbol *symbol_for(struct object_state *state, const char *name)
{
    struct table *symbols = &state->source->symbols;
    const struct symbol *symbol = table_get(symbols, (uintptr_t)name);

    if (!symbol) {
        symbol = object_inlined_symbol(state, name);
        table_add(symbols, (uintptr_t)name, (void *)symbol);
    }
    return symbol;
}

static const char *file_for(struct object_state *state, const struct debug_position *place)
{
    struct table *files = &state->source->files;
    struct buffer *path = &state->resolver->scratch;
    const char *file = table_get(files, (uintptr_t)place->file);

    if (file || !place->file)
        return file;
    path->count = 0;
    /* libdw has put the folder in front already unless the file's own is relative to it. */
    if (place->folder && *place->file != '/' &&
        strncmp(place->file, place->folder, strlen(place->folder)) != 0)
        buffer_printf(path, "%s/", place->folder);
    buffer_add_text(path, place->file);
    file = arena_intern(&state->resolver->arena, text_clean(buffer_text(path)));
    table_add(files, (uintptr_t)place->file, (void *)file);
    return file;
}

static struct answer *work_out(struct object_state *state, uint64_t address)
{
    struct debug_position found[INLINE_DEPTH_MAX];
    const struct symbol *symbol = object_symbol(&state->object, address);
    size_t count = debug_info_find(state->source->info, address, symbol, found);
    struct answer *answer =
        arena_alloc(&state->resolver->arena, sizeof *answer + count * sizeof *answer->places);

    answer->count = count;
    for (size_t i = 0; i < count; i++) {
        const struct debug_position *place = &found[count - 1 - i];

        answer->places[i] = (struct source_position){
            .inlined = place->inlined ? symbol_for(state, place->inlined) : NULL,
            .file = file_for(state, place),
            .line = place->line,
        };
    }
    return answer;
}

size_t object_source_positions(struct object *object, uint64_t address,
                               const struct source_position **places)
{
    struct object_state *state = object_state(object);

    if (!state->source) {
        state->source = memory_alloc(1, sizeof *state->source);
        open_source(state, state->source);
    }
    *places = NULL;
    if (!state->source->info)
        return 0;

    struct answer *answer = table_get(&state->source->answers, address);

    if (!answer) {
        answer = work_out(state, address);
        table_add(&state->source->answers, address, answer);
    }
    *places = answer->places;
    return answer->count;
}

void source_destroy(struct source *source)
{
    if (!source)
        return;
    debug_info_close(source->info);
    image_destroy(source->shared);
    table_deinit(&source->answers);
    table_deinit(&source->symbols);
    table_deinit(&source->files);
    free(source);
}

#endif
