#include "host/symbols/data_symbols.h"

#include <elf.h>

#include "host/symbols/state.h"

static void add_variables(struct symbol_table *table, const struct image *image,
                          struct image_symbols symbols)
{
    for (size_t i = 0; i < symbols.count; i++) {
        struct image_symbol symbol = image_symbol(image, &symbols, i);

        if (symbol.type == STT_OBJECT && symbol.size && symbol.section != SHN_UNDEF &&
            symbol.section != SHN_ABS)
            symbol_table_add(table, (struct symbol_entry){.start = symbol.value,
                                                          .size = symbol.size,
                                                          .name = symbol.name,
                                                          .priority = symbol.binding != STB_WEAK});
    }
}

static struct symbol_table *variables_of(struct object_state *state, const struct image *image)
{
    struct symbol_table *table = &state->variables;

    if (state->variables_loaded)
        return table;
    state->variables_loaded = true;
    add_variables(table, image, image_full_symbols(image));

    const struct image *debug = table->entries.count ? NULL : object_debug_image(&state->object);

    if (debug)
        add_variables(table, debug, image_full_symbols(debug));
    add_variables(table, image, image_dynamic_symbols(image));
    return table;
}

/* Segments may share a page of the file, so the executable one goes first. */
static const struct image_segment *segment_mapped_by(const struct image *image,
                                                     const struct placement *code)
{
    const struct image_segment *found = NULL;

    for (size_t i = 0; i < image->segment_count; i++) {
        const struct image_segment *segment = &image->segments[i];

        if (segment->type == PT_LOAD && segment->offset < code->offset + code->length &&
            code->offset < segment->offset + segment->range.size &&
            (!found || (segment->flags & PF_X)))
            found = segment;
    }
    return found;
}

/* All of an object's segments move by the same distance, which its code shows. */
static bool find_own_address(struct object *object, const struct placement *code, uint64_t *address)
{
    uint64_t as_code = object_address(object, code, *address);
    const struct image *image = object_image(object);

    if (object->kind == OBJECT_KERNEL)
        *address = as_code;
    if (!image || object->kind != OBJECT_FILE)
        return image && object->kind == OBJECT_KERNEL;

    const struct image_segment *segment = segment_mapped_by(image, code);

    if (segment)
        *address += code->offset - code->start + segment->range.address - segment->offset;
    return segment;
}

struct data_symbol data_symbol_find(struct object *object, const struct placement *code,
                                    uint64_t address, bool is_anonymous)
{
    struct object_state *state = object_state(object);
    struct data_symbol none = {0};

    if (!find_own_address(object, code, &address) ||
        (is_anonymous && image_segment_at(state->image, address)))
        return none;

    const struct symbol_entry *variable =
        symbol_table_find(variables_of(state, state->image), address);
    const struct symbol *symbol = variable       ? object_variable_symbol(state, variable)
                                  : is_anonymous ? NULL
                                                 : object_symbol(object, address);

    return symbol ? (struct data_symbol){symbol->name, address - symbol->start} : none;
}
