#include "host/symbols/functions.h"

#include <elf.h>

#include "host/symbols/state.h"

static uint64_t start_of(const struct image *image, const struct image_symbol *symbol)
{
    const struct image_parts *parts = image_parts(image);
    uint64_t start = image->cpu->has_mode_bit ? symbol->value & ~UINT64_C(1) : symbol->value;

    if (image->type == ET_REL && symbol->section < parts->section_count)
        start += parts->sections[symbol->section].address;
    return start;
}

/* A file symbol stands before the local symbols of each source file. */
static void list_table(const struct image *image, struct image_symbols symbols,
                       object_function_fn *take, void *context)
{
    const char *unit = "";
    unsigned unit_number = 0;

    for (size_t i = 0; i < symbols.count; i++) {
        struct image_symbol symbol = image_symbol(image, &symbols, i);

        if (symbol.type == STT_FILE) {
            unit = symbol.name;
            unit_number++;
        }
        if ((symbol.type != STT_FUNC && symbol.type != STT_GNU_IFUNC) ||
            symbol.section == SHN_UNDEF)
            continue;

        bool is_static = symbol.binding == STB_LOCAL && *unit;

        take(context,
             &(struct object_function){start_of(image, &symbol), symbol.name, is_static ? unit : "",
                                       is_static ? unit_number : 0, symbol.type == STT_GNU_IFUNC});
    }
}

void object_list_functions(struct object *object, object_function_fn *take, void *context)
{
    const struct object_state *state = object_state(object);
    const struct image *images[] = {state->image, state->debug, state->mini};

    for (size_t i = 0; i < sizeof images / sizeof(const struct image *); i++) {
        if (images[i] && image_full_symbols(images[i]).count) {
            list_table(images[i], image_full_symbols(images[i]), take, context);
            break;
        }
    }
    if (state->image)
        list_table(state->image, image_dynamic_symbols(state->image), take, context);
}

uint64_t object_code_fingerprint(struct object *object)
{
    const struct image *image = object_image(object);

    return image ? image_fingerprint(image) : 0;
}

bool object_demangles(struct object *object)
{
    return object_state(object)->resolver->options.demangle;
}
