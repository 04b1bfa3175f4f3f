#include "host/machine/data_maps.h"

#include "host/base/memory.h"
#include "host/base/text.h"
#include "host/machine/address_space.h"
#include "shared/stream/stream.h"

enum {
    /* Linux's, on every CPU. */
    LINUX_MAP_SHARED = 1,
    /* Where readable memory is executable too, a program's data lies among the mappings of code. */
    CODE_MAPPINGS_SEARCHED = 8,
};

struct data_maps {
    struct machine *machine;
    struct arena arena;
    struct table spaces; /* By pid. */
    struct table regions;
    struct buffer text;
};

struct data_maps *data_maps_create(struct machine *machine)
{
    struct data_maps *maps = memory_alloc(1, sizeof *maps);

    maps->machine = machine;
    return maps;
}

void data_maps_destroy(struct data_maps *maps)
{
    if (!maps)
        return;
    table_each(slot, &maps->spaces)
        address_space_clear(slot->value);
    table_deinit(&maps->spaces);
    table_deinit(&maps->regions);
    vec_deinit(&maps->text);
    arena_deinit(&maps->arena);
    free(maps);
}

static struct address_space *space_of(struct data_maps *maps, int32_t pid)
{
    struct address_space *space = table_get(&maps->spaces, (uint32_t)pid);

    if (!space) {
        space = arena_new(&maps->arena, struct address_space);
        table_add(&maps->spaces, (uint32_t)pid, space);
    }
    return space;
}

static const char *intern_path(struct data_maps *maps, const char *path)
{
    maps->text.count = 0;
    buffer_add_text(&maps->text, path);
    return arena_intern(&maps->arena, text_clean(buffer_text(&maps->text)));
}

static bool same_region(const void *value, const void *wanted)
{
    const struct data_region *a = value, *b = wanted;

    return a->path == b->path && a->device == b->device && a->inode == b->inode &&
           a->is_shared == b->is_shared && a->is_kernel == b->is_kernel;
}

static const struct data_region *intern_region(struct data_maps *maps, struct data_region wanted)
{
    uint64_t key = hash_mix((uintptr_t)wanted.path, wanted.inode);
    struct data_region *region = table_find(&maps->regions, key, same_region, &wanted);

    if (!region) {
        region = arena_copy(&maps->arena, &wanted, sizeof wanted);
        table_add(&maps->regions, key, region);
    }
    return region;
}

static void apply_mmap(struct data_maps *maps, const struct record *record)
{
    const struct mmap_fields *mmap = &record->mmap;
    struct mapping mapping = {.placement = {mmap->start, mmap->length, mmap->offset}};

    if (strcmp(mmap->path, UNKNOWN_MAPPING_NAME) != 0) {
        mapping.path = intern_path(maps, mmap->path);
        mapping.region = intern_region(
            maps, (struct data_region){.path = mapping.path,
                                       .name = *mapping.path == '/' ? basename(mapping.path)
                                                                    : mapping.path,
                                       .device = (uint64_t)mmap->major << 32 | mmap->minor,
                                       .inode = mmap->inode,
                                       .is_shared = mmap->flags & LINUX_MAP_SHARED});
    }
    address_space_map(space_of(maps, record->pid), &mapping);
}

void data_maps_apply(struct data_maps *maps, const struct record *record)
{
    bool is_mapping = record->type == PERF_RECORD_MMAP || record->type == PERF_RECORD_MMAP2;

    if (is_mapping && (record->misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_USER)
        apply_mmap(maps, record);
    if (record->type == PERF_RECORD_COMM && record->misc & PERF_RECORD_MISC_COMM_EXEC)
        address_space_clear(space_of(maps, record->pid));
    if (record->type != PERF_RECORD_FORK || record->pid != record->tid ||
        record->pid == record->task.parent_pid)
        return;

    struct address_space *child = space_of(maps, record->pid);

    address_space_clear(child);
    /* This flag marks a process that was already running, whose own mappings follow. */
    if (!(record->misc & PERF_RECORD_MISC_FORK_EXEC))
        address_space_inherit(child, space_of(maps, record->task.parent_pid));
}

static bool is_file(const char *path)
{
    return path[0] == '/' && path[1] != '/';
}

/* The lowest mapping of code of the nearest file that starts at or below an address; or NULL. */
static const struct mapping *code_below(const struct address_space *space, uint64_t address)
{
    const struct mapping *found = NULL;

    for (unsigned i = 0; i < CODE_MAPPINGS_SEARCHED; i++) {
        const struct mapping *mapping = address_space_at_or_below(space, address);

        if (!mapping || (found && mapping->path != found->path))
            break;
        if (is_file(mapping->path))
            found = mapping;
        if (!mapping->placement.start)
            break;
        address = mapping->placement.start - 1;
    }
    return found ? address_space_find(space, found->placement.start) : NULL;
}

/* Only mappings of code say which build a file is, so a variable's file is found by those. */
static struct data_symbol name_user_data(struct data_maps *maps, const struct thread *thread,
                                         const struct data_region *region, uint64_t address)
{
    const struct mapping *code = code_below(thread->space, address);
    bool is_anonymous = !is_file(region->path);

    if (!code || (!is_anonymous && intern_path(maps, code->path) != region->path))
        return (struct data_symbol){0};
    return data_symbol_find(code->object, &code->placement, address, is_anonymous);
}

static struct data_location locate_in_kernel(struct data_maps *maps, uint64_t address)
{
    const struct mapping *mapping = machine_kernel_mapping(maps->machine, address);
    struct data_location location = {.offset = address};

    if (!mapping)
        return location;
    location.region =
        intern_region(maps, (struct data_region){mapping->object->path, mapping->object->name,
                                                 .is_kernel = true});
    location.symbol = data_symbol_find(mapping->object, &mapping->placement, address, false);
    return location;
}

struct data_location data_maps_locate(struct data_maps *maps, const struct thread *thread,
                                      uint64_t address, bool in_kernel)
{
    const struct mapping *mapping = address_space_lookup(space_of(maps, thread->pid), address);
    struct data_location location = {.offset = address};

    if (!mapping)
        return in_kernel && address ? locate_in_kernel(maps, address) : location;
    location.region = mapping->region;
    if (mapping->region->inode)
        location.offset += mapping->placement.offset - mapping->placement.start;
    location.symbol = name_user_data(maps, thread, mapping->region, address);
    return location;
}
