#include <elf.h>
#include <inttypes.h>

#include "host/base/text.h"
#include "host/symbols/demangle.h"
#include "host/symbols/plt.h"
#include "host/symbols/state.h"

static bool in_kernel(const struct object *object)
{
    return object->kind == OBJECT_KERNEL || object->kind == OBJECT_MODULE;
}

const struct image *object_image(struct object *object)
{
    struct object_state *state = object_state(object);

    if (!state->image_searched && object->kind != OBJECT_ANONYMOUS)
        state->image = search_image(state);
    state->image_searched = true;
    return state->image;
}

const struct image *object_debug_image(struct object *object)
{
    struct object_state *state = object_state(object);
    const struct image *image = object_image(object);

    if (!state->debug_searched && object->kind != OBJECT_ANONYMOUS &&
        !(image && image_has_section(image, ".debug_info") && image_has_section(image, ".symtab")))
        state->debug = search_debug_image(state);
    if (!state->debug_searched && state->debug && image)
        image_rebase(state->debug, image);
    state->debug_searched = true;
    return state->debug;
}

const struct go_table *object_go_table(struct object *object)
{
    struct object_state *state = object_state(object);

    if (!state->go_searched && !in_kernel(object) && object_image(object)) {
        state->go = go_table_open(state->image);
        state->go_searched = true;
    }
    return state->go;
}

const struct cpu *object_cpu(struct object *object)
{
    const struct image *image = object_image(object);

    if (!image)
        image = object_debug_image(object);
    return image ? image->cpu : &cpu_unknown;
}

bool object_section(struct object *object, uint64_t address, const char **name, uint64_t *start)
{
    const struct image *image = object_image(object);
    const struct image_section *section = image ? image_code_section_at(image, address) : NULL;

    if (section) {
        *name = section->name;
        *start = section->address;
    }
    return section;
}

/* Code may share a page of the file with data, so an executable segment goes first. */
static uint64_t address_of_offset(const struct image *image, uint64_t offset)
{
    const struct image_segment *found = NULL;

    for (size_t i = 0; i < image->segment_count; i++) {
        const struct image_segment *segment = &image->segments[i];

        if (segment->type == PT_LOAD && offset - segment->offset < segment->range.size &&
            (!found || (segment->flags & PF_X)))
            found = segment;
    }
    return found ? offset - found->offset + found->range.address : offset;
}

/* A debug file keeps the segments' addresses and sizes, but not their offsets. So find the one
 * that, rounded to some page size, is as long as the mapping. */
static uint64_t address_by_length(const struct image *debug, const struct placement *placement,
                                  uint64_t ip)
{
    if (debug->type == ET_EXEC)
        return ip;
    for (uint64_t page = 4 << 10; page <= 64 << 10; page *= 2) {
        for (size_t i = 0; i < debug->segment_count; i++) {
            const struct image_segment *segment = &debug->segments[i];
            uint64_t start = segment->range.address & -page;
            uint64_t end = (segment->range.address + segment->memory_size + page - 1) & -page;

            if (segment->type == PT_LOAD && (segment->flags & PF_X) &&
                end - start == placement->length)
                return ip - placement->start + start;
        }
    }
    /* Leave it unresolved: a guessed address might get another function's name. */
    return ip;
}

uint64_t object_file_offset(struct object *object, const struct placement *placement, uint64_t ip)
{
    struct object_state *state = object_state(object);

    if (!state->image_searched)
        state->first_hit = *placement;
    return ip - placement->start + (object->kind == OBJECT_VDSO ? 0 : placement->offset) -
           state->member_offset;
}

uint64_t object_address(struct object *object, const struct placement *placement, uint64_t ip)
{
    if (in_kernel(object))
        return kernel_address(object_state(object), placement, ip);
    if (object->kind == OBJECT_ANONYMOUS)
        return ip;

    uint64_t offset = object_file_offset(object, placement, ip);
    const struct image *image = object_image(object);

    if (!image)
        return object_debug_image(object)
                   ? address_by_length(object_debug_image(object), placement, ip)
                   : offset;
    return address_of_offset(image, offset);
}

/* Returns how many the table has. */
static size_t add_full_symbols(struct object_state *state, const struct image *image)
{
    struct image_symbols symbols = image ? image_full_symbols(image) : (struct image_symbols){0};

    elf_symbols_add(&state->table, image, &symbols, true);
    state->complete = state->table.entries.count;
    return symbols.count;
}

static void add_go_symbols(struct object_state *state)
{
    const struct go_table *table = object_go_table(&state->object);
    struct go_function function;

    for (size_t i = 0; table && i < go_table_count(table); i++)
        if (go_table_function(table, i, &function))
            symbol_table_add(&state->table,
                             (struct symbol_entry){.start = function.start,
                                                   .size = function.end - function.start,
                                                   .name = function.name});
    state->complete = state->table.entries.count;
}

static void load_symbols(struct object_state *state)
{
    const struct image *image = object_image(&state->object);
    size_t count = add_full_symbols(state, image);

    if (!state->complete)
        count = add_full_symbols(state, object_debug_image(&state->object));
    if (!image)
        return;
    if (!state->complete)
        add_full_symbols(state, state->mini = elf_symbols_open_mini(image));
    if (!state->complete)
        add_go_symbols(state);

    /* MiniDebugInfo leaves out what is exported, and so may a partial strip. */
    struct image_symbols exported = image_dynamic_symbols(image);

    if (state->mini || !state->complete || count < exported.count)
        elf_symbols_add(&state->table, image, &exported, state->complete);
}

struct symbol_table *object_table(struct object_state *state)
{
    if (!state->symbols_loaded && state->object.kind != OBJECT_ANONYMOUS)
        load_symbols(state);
    state->symbols_loaded = true;
    return &state->table;
}

/* Valid until the next call. */
static char *printable(struct resolver *resolver, const char *name, const char *ending)
{
    resolver->scratch.count = 0;
    if (resolver->options.demangle)
        demangle_name(&resolver->scratch, name);
    else
        buffer_add_text(&resolver->scratch, name);
    buffer_add_text(&resolver->scratch, ending);
    return text_clean(buffer_text(&resolver->scratch));
}

static struct symbol *new_symbol(struct object_state *state, struct table *table, uint64_t key,
                                 const char *name)
{
    struct resolver *resolver = state->resolver;
    struct symbol *symbol = arena_new(&resolver->arena, struct symbol);

    symbol->id = resolver->symbol_count++;
    symbol->object = &state->object;
    symbol->name = arena_strdup(&resolver->arena, name);
    table_add(table, key, symbol);
    return symbol;
}

static const struct symbol *intern_symbol(struct object_state *state,
                                          const struct symbol_entry *entry, bool stub)
{
    struct table *table = stub ? &state->stubs : &state->symbols;
    struct symbol *symbol = table_get(table, entry->start);

    if (!symbol) {
        symbol = new_symbol(state, table, entry->start,
                            printable(state->resolver, entry->name, stub ? "@plt" : ""));
        symbol->start = entry->start;
        symbol->size = entry->size;
        symbol->mode_bit = entry->mode_bit;
    }
    return symbol;
}

const struct symbol *object_variable_symbol(struct object_state *state,
                                            const struct symbol_entry *entry)
{
    return intern_symbol(state, entry, false);
}

static const struct symbol *plt_symbol(struct object_state *state, uint64_t address)
{
    struct plt_stub stub;

    if (!state->image || in_kernel(&state->object) || !plt_find(state->image, address, &stub))
        return NULL;
    if (!stub.name) {
        const struct symbol_entry *resolver = symbol_table_find(&state->table, stub.resolver);

        stub.name = resolver ? resolver->name : "*ABS*";
    }
    return intern_symbol(
        state,
        &(struct symbol_entry){
            .start = stub.start, .size = stub.size, .name = stub.name, .mode_bit = stub.mode_bit},
        true);
}

const struct symbol *object_symbol(struct object *object, uint64_t address)
{
    struct object_state *state = object_state(object);
    /* A vmlinux that the user names goes before kallsyms, and any other kernel file after it. */
    bool file_first =
        !in_kernel(object) || (object->kind == OBJECT_KERNEL && state->resolver->options.vmlinux);
    const struct symbol_entry *entry =
        file_first ? symbol_table_find(object_table(state), address) : NULL;
    struct symbol_entry listed;

    if (!entry && in_kernel(object))
        entry = kernel_find_symbol(state, address, &listed)
                    ? &listed
                    : symbol_table_find(object_table(state), address);

    const struct symbol *stub = !entry || entry->unsized ? plt_symbol(state, address) : NULL;

    return stub || !entry ? stub : intern_symbol(state, entry, false);
}

void object_add_symbol(struct object *object, uint64_t start, uint64_t size, const char *name)
{
    struct object_state *state = object_state(object);
    struct symbol_table *table = object_table(state);

    if (!state->complete)
        symbol_table_add(table, (struct symbol_entry){.start = start, .size = size, .name = name});
}

const struct symbol *object_unnamed_symbol(struct object *object, uint64_t start, uint64_t size,
                                           bool mode_bit)
{
    struct object_state *state = object_state(object);
    struct symbol *symbol = table_get(&state->unnamed, start);

    if (symbol)
        return symbol;

    /* An exported function without a size gets its name here, once code analysis has found its
     * bounds. */
    size_t rank = symbol_table_rank(object_table(state), start);
    const struct symbol_entry *entry = rank ? &state->table.entries.items[rank - 1] : NULL;
    bool named = entry && entry->start == start && !entry->size;
    char offset[sizeof "+0x" + 16];

    snprintf(offset, sizeof offset, "+0x%" PRIx64, start);
    symbol = new_symbol(state, &state->unnamed, start,
                        named ? printable(state->resolver, entry->name, "")
                              : printable(state->resolver, object->name, offset));
    symbol->start = start;
    symbol->size = size;
    symbol->mode_bit = mode_bit;
    symbol->unnamed = !named;
    return symbol;
}

static bool has_name(const void *symbol, const void *name)
{
    return strcmp(((const struct symbol *)symbol)->name, name) == 0;
}

const struct symbol *object_inlined_symbol(struct object_state *state, const char *name)
{
    const char *shown = printable(state->resolver, name, "");
    uint64_t key = hash_bytes(shown, strlen(shown));
    struct symbol *symbol = table_find(&state->inlined, key, has_name, shown);

    if (!symbol) {
        symbol = new_symbol(state, &state->inlined, key, shown);
        symbol->inlined = true;
    }
    return symbol;
}

/* One start may have had several functions. In a shared object the starts mean nothing. */
const struct symbol *object_intern_jit_symbol(struct object_state *state,
                                              const struct symbol_entry *entry)
{
    const char *shown = printable(state->resolver, entry->name, "");
    uint64_t place = state->resolver->shares_jit_object ? 0 : hash_mix(entry->start, entry->size);
    uint64_t key = hash_mix(hash_bytes(shown, strlen(shown)), place);
    struct symbol *symbol = table_find(&state->symbols, key, has_name, shown);

    if (!symbol) {
        symbol = new_symbol(state, &state->symbols, key, shown);
        symbol->start = entry->start;
        symbol->size = entry->size;
    }
    return symbol;
}

/* Each start address has one symbol, so a file's entry must not replace that of kallsyms. */
static const struct symbol *symbol_of_entry(struct object *object, const struct symbol_entry *entry)
{
    const struct symbol *symbol = object_symbol(object, entry->start);

    return symbol && symbol->start == entry->start
               ? symbol
               : intern_symbol(object_state(object), entry, false);
}

const struct symbol *object_symbol_before(struct object *object, uint64_t address)
{
    struct object_state *state = object_state(object);
    size_t rank = symbol_table_rank(object_table(state), address);
    const struct symbol_entry *entries = state->table.entries.items;
    const struct symbol *holder = object_symbol(object, address);

    return rank && (!holder || holder->start < entries[rank - 1].start)
               ? symbol_of_entry(object, &entries[rank - 1])
               : holder;
}

void object_neighbours(struct object *object, uint64_t address, const struct symbol **before,
                       const struct symbol **after)
{
    struct symbol_table *table = object_table(object_state(object));
    size_t rank = symbol_table_rank(table, address);

    *before = object_symbol_before(object, address);
    *after =
        rank < table->entries.count ? symbol_of_entry(object, &table->entries.items[rank]) : NULL;
}

void object_deinit(struct object_state *state)
{
    source_lines_destroy(state->lines);
    go_table_close(state->go);
    image_destroy(state->image);
    image_destroy(state->debug);
    image_destroy(state->mini);
    vec_deinit(&state->used_files);
    vec_deinit(&state->table.entries);
    vec_deinit(&state->variables.entries);
    table_deinit(&state->members);
    table_deinit(&state->symbols);
    table_deinit(&state->stubs);
    table_deinit(&state->unnamed);
    table_deinit(&state->inlined);
}
