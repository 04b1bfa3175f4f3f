/* The kernel and its modules. Their names come from the board's kallsyms, by way of the recording
 * or --kallsyms, or from their ELF files, but never from the kernel that the desk runs. */
#include <inttypes.h>

#include "host/base/memory.h"
#include "host/symbols/state.h"

enum { SMALLEST_PAGE = 4096 };

static bool check_vmlinux(const char *path, struct error *error)
{
    struct image *image = image_open(path, error);
    bool usable = image && image_full_symbols(image).count;
    struct error cause = *error;

    if (!image)
        error_set(error,
                  "--vmlinux %s; give the vmlinux at the top of the kernel's build folder, not a "
                  "boot image",
                  cause.text);
    else if (!usable)
        error_set(error,
                  "--vmlinux %s: it is stripped; give the one from the kernel's build folder",
                  path);
    image_destroy(image);
    return usable;
}

bool kernel_init(struct resolver *resolver, struct error *error)
{
    struct kernel_names *kernel = &resolver->kernel;
    const char *vmlinux = resolver->options.vmlinux, *kallsyms = resolver->options.kallsyms;

    kernel->release = kernel->anchor_name = "";
    kernel->recorded.later_wins = true;
    if (vmlinux && !check_vmlinux(vmlinux, error))
        return false;
    if (!kallsyms)
        return true;
    if (!symbol_list_read(kallsyms, &kernel->listed_text, error))
        return false;
    if (resolver->options.keeps_files)
        buffer_add(&kernel->listed_copy, kernel->listed_text.items, kernel->listed_text.count);
    return kallsyms_parse(&kernel->listed, &kernel->listed_text, kallsyms, error);
}

void kernel_deinit(struct kernel_names *kernel)
{
    kallsyms_deinit(&kernel->listed);
    vec_deinit(&kernel->listed_text);
    vec_deinit(&kernel->listed_copy);
    vec_deinit(&kernel->recorded.entries);
    vec_deinit(&kernel->generated.entries);
    table_each(slot, &kernel->recorded_by_stamp) {
        vec_deinit(&((struct symbol_table *)slot->value)->entries);
        free(slot->value);
    }
    table_deinit(&kernel->recorded_by_stamp);
}

/* KASLR moves a kernel by whole pages, so any other distance shows another build. */
static bool find_slide(const struct kernel_names *kernel, uint64_t anchor, const char *file,
                       uint64_t *slide)
{
    *slide = anchor && kernel->anchor_address ? kernel->anchor_address - anchor : 0;
    if (*slide % SMALLEST_PAGE == 0)
        return true;
    notice("%s: %s is at %" PRIx64 " there and at %" PRIx64 " in the recording, so it is of "
           "another kernel; not used",
           file, kernel->anchor_name, anchor, kernel->anchor_address);
    return false;
}

void resolver_follow_modules(struct resolver *resolver)
{
    resolver->kernel.follows_modules = true;
}

void resolver_set_kernel(struct resolver *resolver, const char *release, const char *anchor_name,
                         uint64_t anchor_address)
{
    struct kernel_names *kernel = &resolver->kernel;

    /* It becomes part of paths. */
    if (release && *release != '.' && !strchr(release, '/'))
        kernel->release = arena_intern(&resolver->arena, release);
    if (!anchor_name || !anchor_address)
        return;
    kernel->anchor_name = arena_intern(&resolver->arena, anchor_name);
    kernel->anchor_address = anchor_address;

    uint64_t listed = strcmp(anchor_name, "_text") == 0    ? kernel->listed.text
                      : strcmp(anchor_name, "_stext") == 0 ? kernel->listed.stext
                                                           : 0;

    if (!find_slide(kernel, listed, resolver->options.kallsyms, &kernel->listed_slide)) {
        kallsyms_deinit(&kernel->listed);
        kernel->listed_wrong = true;
    }
}

/* NULL for a module of which no symbol was recorded. */
static struct symbol_table *recorded_table(struct kernel_names *kernel, uint32_t stamp)
{
    return stamp ? table_get(&kernel->recorded_by_stamp, stamp) : &kernel->recorded;
}

void resolver_add_kernel_symbol(struct resolver *resolver, const struct kernel_symbol *symbol)
{
    struct symbol_table *table = recorded_table(&resolver->kernel, symbol->stamp);

    /* Code that came during the recording has mappings of its own. These names are for what was
     * there before it, which is the first that the agent saw in each place. */
    if (!symbol->stamp && kernel_symbol_is_generated(symbol->module)) {
        table = &resolver->kernel.generated;
        if (symbol_table_find(table, symbol->start))
            return;
    }
    if (!table) {
        table = memory_alloc(1, sizeof *table);
        table->later_wins = true;
        table_add(&resolver->kernel.recorded_by_stamp, symbol->stamp, table);
    }
    symbol_table_add(table,
                     (struct symbol_entry){.start = symbol->start,
                                           .size = symbol->size,
                                           .name = arena_strdup(&resolver->arena, symbol->name)});
}

static bool has_kaslr(const struct image *image)
{
    struct image_symbols symbols = image ? image_full_symbols(image) : (struct image_symbols){0};

    for (size_t i = 0; i < symbols.count; i++)
        if (strstr(image_symbol(image, &symbols, i).name, "kaslr"))
            return true;
    return false;
}

/* Where the recording doesn't say, --kallsyms does: it is then taken to be of the same boot. */
static struct kernel_names board_layout(const struct kernel_names *kernel)
{
    struct kernel_names layout = *kernel;

    if (!kernel->anchor_address) {
        layout.anchor_name = kernel->listed.text ? "_text" : "_stext";
        layout.anchor_address = kernel->listed.text ? kernel->listed.text : kernel->listed.stext;
    }
    return layout;
}

/* Sets the base, or returns why the vmlinux can't be used. */
static const char *find_base(struct object_state *state, const struct image *image)
{
    struct kernel_names layout = board_layout(&state->resolver->kernel);
    const struct image *debug = object_debug_image(&state->object);
    const char *file = image->path ? image->path : "vmlinux";
    uint64_t anchor = layout.anchor_address ? elf_symbols_value(image, layout.anchor_name) : 0;

    if (!anchor && layout.anchor_address && debug)
        anchor = elf_symbols_value(debug, layout.anchor_name);
    if (!anchor && (has_kaslr(image) || has_kaslr(debug)))
        return "the vmlinux is built for KASLR, and the recording doesn't show where it was loaded";
    return find_slide(&layout, anchor, file, &state->base) ? NULL
                                                           : "the vmlinux is of another kernel";
}

/* Runs only once, so that an address in the kernel object never changes its meaning. */
static void find_kernel_base(struct object_state *state)
{
    const struct image *image = object_image(&state->object);
    const char *problem;

    state->base_known = true;
    if ((!image && !(image = object_debug_image(&state->object))) ||
        !(problem = find_base(state, image)))
        return;
    image_destroy(state->image);
    image_destroy(state->debug);
    state->image = state->debug = NULL;
    state->debug_searched = true;
    state->base = 0;
    state->rejected = problem;
}

uint64_t kernel_address(struct object_state *state, const struct placement *placement, uint64_t ip)
{
    if (state->object.kind == OBJECT_MODULE) {
        state->base = placement->start;
        state->length = placement->length;
    } else if (!state->base_known) {
        find_kernel_base(state);
    }
    return ip - state->base;
}

/* `end` is where the object ends, or 0 if that isn't known. */
static bool find_in(struct symbol_table *table, uint64_t ip, uint64_t end,
                    struct symbol_entry *entry)
{
    const struct symbol_entry *found = table ? symbol_table_find(table, ip) : NULL;

    if (!found)
        return false;
    *entry = *found;
    if (entry->unsized && entry->size == KALLSYMS_OPEN_ENDED)
        entry->size = end ? end - entry->start : SMALLEST_PAGE;
    return ip - entry->start < entry->size;
}

static bool find_listed(struct object_state *state, uint64_t ip, struct symbol_entry *entry)
{
    const struct kernel_names *kernel = &state->resolver->kernel;

    if (!state->module &&
        find_in(kallsyms_table(&kernel->listed, ""), ip - kernel->listed_slide, 0, entry)) {
        entry->start += kernel->listed_slide;
        return true;
    }
    /* A list from another boot has the modules elsewhere. */
    if (kernel->listed_slide)
        return false;
    if (state->module)
        return find_in(kallsyms_table(&kernel->listed, state->module), ip,
                       state->base + state->length, entry) &&
               entry->start >= state->base;
    /* Where the agent follows the modules, one that isn't mapped wasn't there at the time. */
    table_each(slot, &kernel->listed.parts) {
        struct kallsyms_part *part = slot->value;

        if ((!kernel->follows_modules || kernel_symbol_is_generated(part->module)) &&
            find_in(&part->table, ip, 0, entry))
            return true;
    }
    return false;
}

bool kernel_has_names(const struct object_state *state)
{
    struct kernel_names *kernel = &state->resolver->kernel;
    const struct symbol_table *recorded = recorded_table(kernel, state->stamp);

    return (recorded && recorded->entries.count) ||
           kallsyms_table(&kernel->listed, state->module ? state->module : "");
}

bool kernel_find_symbol(struct object_state *state, uint64_t address, struct symbol_entry *entry)
{
    uint64_t ip = address + state->base;

    if (!find_in(recorded_table(&state->resolver->kernel, state->stamp), ip, 0, entry) &&
        !find_in(state->stamp ? NULL : &state->resolver->kernel.generated, ip, 0, entry) &&
        !find_listed(state, ip, entry))
        return false;
    entry->start -= state->base;
    return true;
}
