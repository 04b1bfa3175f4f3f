#include "host/symbols/debug_info.h"

#ifndef NO_LIBDW

#include <dwarf.h>
#include <elfutils/libdwfl.h>
#include <errno.h>
#include <unistd.h>

#include "host/base/memory.h"
#include "host/base/rank.h"
#include "host/symbols/image_parts.h"
#include "host/symbols/line_table.h"

/* A module is placed above 0, which is where the linker puts code that it has discarded. */
enum { MODULE_BASE = 0x10000, SCOPE_DEPTH_MAX = 256 };

/* One range of a unit's or a function's code. libdw's own look-ups need .debug_aranges, which clang
 * doesn't write, and scan a whole unit for each address. */
struct die_range {
    uint64_t start, end;
    uint64_t max_end; /* The highest end among this range and those sorted before it. */
    Dwarf_Die die;
};

typedef VEC(struct die_range) die_range_list;

struct compile_unit {
    Dwarf_Die die; /* With -gsplit-dwarf, the one in the .dwo file. */
    die_range_list functions;
    struct line_table lines;
};

struct debug_info {
    const struct image *image;
    Dwfl *session;
    Dwfl_Module *module;
    Dwarf *dwarf, *shared;
    int shared_fd;
    uint64_t bias; /* The object's addresses minus the DWARF's. */
    struct image_range line_section;
    uint64_t *section_bases; /* Where libdw put a module's sections, by index. */
    die_range_list unit_ranges;
    struct table units; /* Those that were hit, by the address of their DIE. */
};

/* libdw fails alike on missing data and without memory, and only the first may be passed over. */
static void check_memory(void)
{
    if (errno == ENOMEM)
        memory_require(NULL);
}

__attribute__((noreturn)) static void out_of_memory(void)
{
    memory_require(NULL);
    abort();
}

static int compare_ranges(const void *left, const void *right)
{
    const struct die_range *a = left, *b = right;

    if (a->start != b->start)
        return a->start > b->start ? 1 : -1;
    /* Every unit that had a copy of an inline function claims it, and the first one's was kept. */
    return (a->die.addr < b->die.addr) - (a->die.addr > b->die.addr);
}

/* Linkers point the DWARF of dropped code at 0, 1 or -1. gold adds each function's offset in the
 * dropped section, so some of its ranges pass this test, and lie across those of other code. */
static bool is_code(const void *context, uint64_t address)
{
    const struct debug_info *info = context;

    if (info->section_bases)
        return address >= MODULE_BASE;
    return image_code_section_at(info->image, address + info->bias);
}

static void add_ranges(const struct debug_info *info, die_range_list *ranges, Dwarf_Die *die)
{
    Dwarf_Addr base, start, end;

    for (ptrdiff_t at = 0; (at = dwarf_ranges(die, at, &base, &start, &end)) > 0;)
        if (start < end && is_code(info, start))
            vec_push(ranges, (struct die_range){.start = start, .end = end, .die = *die});
}

static void sort_ranges(die_range_list *ranges)
{
    uint64_t max_end = 0;

    vec_sort(ranges, compare_ranges);
    vec_each(range, ranges)
        range->max_end = max_end = range->end > max_end ? range->end : max_end;
}

/* The ranges that hold an address, from the last to start. `after` is NULL for the first. */
static struct die_range *next_range(const die_range_list *ranges, uint64_t address,
                                    const struct die_range *after)
{
    size_t left = after ? (size_t)(after - ranges->items) : vec_rank(ranges, address);

    for (; left && address < ranges->items[left - 1].max_end; left--)
        if (address < ranges->items[left - 1].end)
            return &ranges->items[left - 1];
    return NULL;
}

/* libdw's copy, which is uncompressed, and relocated in a module. */
static struct image_range find_line_section(const struct debug_info *info)
{
    const struct image_section *section = image_find_section(info->image, ".debug_line");
    size_t index = section ? (size_t)(section - image_parts(info->image)->sections) : SHN_UNDEF;
    Elf_Data *data = elf_getdata(elf_getscn(dwarf_getelf(info->dwarf), index), NULL);

    return data && data->d_buf ? (struct image_range){data->d_buf, 0, data->d_size}
                               : (struct image_range){0};
}

static void find_section_bases(struct debug_info *info)
{
    size_t sections = image_parts(info->image)->section_count;
    int count = dwfl_module_getsymtab(info->module);

    info->section_bases = memory_alloc(sections, sizeof *info->section_bases);
    for (int i = 1; i < count; i++) {
        GElf_Sym symbol;
        GElf_Addr address;
        GElf_Word section;

        if (dwfl_module_getsym_info(info->module, i, &symbol, &address, &section, NULL, NULL) &&
            section < sections && !info->section_bases[section])
            info->section_bases[section] = (address & ~1ULL) - (symbol.st_value & ~1ULL);
    }
}

/* Finding files is the resolver's job: libdw would look all over the desk. */
static int find_no_file(Dwfl_Module *module, void **data, const char *name, Dwarf_Addr base,
                        const char *file, const char *link, GElf_Word checksum, char **found)
{
    (void)module, (void)data, (void)name, (void)base, (void)file, (void)link, (void)checksum,
        (void)found;
    return -1;
}

/* Through libdwfl, which applies a module's relocations. */
static bool open_dwarf(struct debug_info *info, const struct image *shared, struct error *error)
{
    static const Dwfl_Callbacks callbacks = {.find_debuginfo = find_no_file,
                                             .section_address = dwfl_offline_section_address};
    const struct image *image = info->image;
    int fd = image_open_uncompressed(image);

    if (fd < 0)
        return error_set(error, "%m");
    info->session = memory_require(dwfl_begin(&callbacks));
    info->module = dwfl_report_elf(info->session, "", image->path ? image->path : "", fd,
                                   image->type == ET_REL ? MODULE_BASE : 0, true);
    if (!info->module)
        close(fd);
    dwfl_report_end(info->session, NULL, NULL);
    info->dwarf = dwfl_module_getdwarf(info->module, &info->bias);
    if (!info->dwarf)
        return error_set(error, "libdw: %s", dwfl_errmsg(-1));
    dwarf_new_oom_handler(info->dwarf, out_of_memory);
    info->bias += image->shift;
    info->line_section = find_line_section(info);
    if (!shared)
        return true;
    info->shared_fd = image_open_uncompressed(shared);
    info->shared = dwarf_begin(info->shared_fd, DWARF_C_READ);
    if (!info->shared)
        return error_set(error, "its dwz file: libdw: %s", dwarf_errmsg(-1));
    dwarf_new_oom_handler(info->shared, out_of_memory);
    dwarf_setalt(info->dwarf, info->shared);
    return true;
}

struct debug_info *debug_info_open(const struct image *image, const struct image *shared,
                                   struct error *error)
{
    struct debug_info *info = memory_alloc(1, sizeof *info);
    Dwarf_Die die;

    *info = (struct debug_info){.image = image, .shared_fd = -1};
    errno = 0;
    if (!open_dwarf(info, shared, error)) {
        check_memory();
        debug_info_close(info);
        return NULL;
    }
    if (image->type == ET_REL)
        find_section_bases(info);
    for (Dwarf_CU *unit = NULL;
         !dwarf_get_units(info->dwarf, unit, &unit, NULL, NULL, &die, NULL);) {
        /* libdw doesn't check the allocation of a unit's tables, and would crash on them. */
        check_memory();
        if (die.addr)
            add_ranges(info, &info->unit_ranges, &die);
    }
    check_memory();
    sort_ranges(&info->unit_ranges);
    return info;
}

void debug_info_close(struct debug_info *info)
{
    if (!info)
        return;
    table_each(slot, &info->units) {
        struct compile_unit *unit = slot->value;

        vec_deinit(&unit->functions);
        line_table_deinit(&unit->lines);
        free(unit);
    }
    table_deinit(&info->units);
    vec_deinit(&info->unit_ranges);
    dwfl_end(info->session);
    dwarf_end(info->shared);
    if (info->shared_fd >= 0)
        close(info->shared_fd);
    free(info->section_bases);
    free(info);
}

/* A function's code may be described inside another function, as a lambda's is, or a type. */
static void list_functions(const struct debug_info *info, die_range_list *functions,
                           Dwarf_Die *parent, unsigned depth)
{
    Dwarf_Die die;

    if (depth == SCOPE_DEPTH_MAX || dwarf_child(parent, &die) != 0)
        return;
    do {
        switch (dwarf_tag(&die)) {
        case DW_TAG_subprogram:
            if (dwarf_hasattr(&die, DW_AT_declaration))
                break;
            add_ranges(info, functions, &die);
            /* fall through */
        case DW_TAG_namespace:
        case DW_TAG_module:
        case DW_TAG_lexical_block:
        case DW_TAG_class_type:
        case DW_TAG_structure_type:
        case DW_TAG_union_type:
        case DW_TAG_enumeration_type:
            list_functions(info, functions, &die, depth + 1);
            break;
        default:
            break;
        }
    } while (dwarf_siblingof(&die, &die) == 0);
}

static void read_lines(const struct debug_info *info, Dwarf_Die *die, struct line_table *lines)
{
    struct cursor in = image_cursor(info->image, info->line_section);
    Dwarf_Attribute attribute;
    Dwarf_Word offset;

    if (dwarf_formudata(dwarf_attr(die, DW_AT_stmt_list, &attribute), &offset) != 0)
        return;
    cursor_seek(&in, offset);
    line_table_read(lines, in, is_code, info);
}

static struct compile_unit *unit_of(struct debug_info *info, Dwarf_Die *die)
{
    struct compile_unit *unit = table_get(&info->units, (uintptr_t)die->addr);
    Dwarf_Die split;
    uint8_t type;

    if (unit)
        return unit;
    unit = memory_alloc(1, sizeof *unit);
    unit->die = *die;
    if (dwarf_cu_info(die->cu, NULL, &type, NULL, &split, NULL, NULL, NULL) == 0 &&
        type == DW_UT_skeleton && split.addr)
        unit->die = split;
    list_functions(info, &unit->functions, &unit->die, 0);
    sort_ranges(&unit->functions);
    read_lines(info, die, &unit->lines);
    table_add(&info->units, (uintptr_t)die->addr, unit);
    return unit;
}

/* The call inlined directly into `scope` that holds an address. */
static bool find_call(Dwarf_Die *scope, uint64_t address, unsigned depth, Dwarf_Die *call)
{
    Dwarf_Die die;

    if (depth == SCOPE_DEPTH_MAX || dwarf_child(scope, &die) != 0)
        return false;
    do {
        int tag = dwarf_tag(&die);

        if (tag == DW_TAG_inlined_subroutine && dwarf_haspc(&die, address) > 0) {
            *call = die;
            return true;
        }
        /* A block's own ranges may be missing, or leave out some of what is inside it. */
        if (tag == DW_TAG_lexical_block && find_call(&die, address, depth + 1, call))
            return true;
    } while (dwarf_siblingof(&die, &die) == 0);
    return false;
}

static const char *function_name(Dwarf_Die *die)
{
    static const unsigned kinds[] = {DW_AT_linkage_name, DW_AT_MIPS_linkage_name, DW_AT_name};
    Dwarf_Attribute attribute;

    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        const char *name = dwarf_formstring(dwarf_attr_integrate(die, kinds[i], &attribute));

        if (name)
            return name;
    }
    return "??";
}

static const char *file_name(Dwarf_Die *unit, uint64_t index)
{
    Dwarf_Files *files;

    return dwarf_getsrcfiles(unit, &files, NULL) == 0 ? dwarf_filesrc(files, index, NULL, NULL)
                                                      : NULL;
}

static void read_call_site(Dwarf_Die *unit, Dwarf_Die *call, struct debug_position *position)
{
    Dwarf_Attribute attribute;
    Dwarf_Word value;

    if (dwarf_formudata(dwarf_attr(call, DW_AT_call_file, &attribute), &value) == 0)
        position->file = file_name(unit, value);
    if (dwarf_formudata(dwarf_attr(call, DW_AT_call_line, &attribute), &value) == 0)
        position->line = (unsigned)value;
}

static uint64_t dwarf_address(const struct debug_info *info, uint64_t address)
{
    if (!info->section_bases)
        return address - info->bias;

    const struct image_section *section = image_code_section_at(info->image, address);

    if (!section)
        return 0;
    return address - section->address +
           info->section_bases[section - image_parts(info->image)->sections];
}

/* The unit that has a line for an address. Others may claim it for code that was dropped. */
static struct die_range *find_unit(struct debug_info *info, uint64_t address)
{
    struct die_range *range = next_range(&info->unit_ranges, address, NULL);

    while (range && !line_table_find(&unit_of(info, &range->die)->lines, address))
        range = next_range(&info->unit_ranges, address, range);
    return range;
}

/* Discarded functions may overlap the address. The real one has the symbol's range. */
static const struct die_range *find_function(const struct debug_info *info,
                                             const struct compile_unit *unit, uint64_t address,
                                             const struct symbol *symbol)
{
    const struct die_range *first = next_range(&unit->functions, address, NULL), *range = first;

    if (address >= unit->lines.dropped_end || !symbol)
        return first;

    uint64_t start = dwarf_address(info, symbol->start);
    uint64_t mode_bit = info->image->cpu->has_mode_bit;

    while (range && ((range->start & ~mode_bit) != start ||
                     (range->end & ~mode_bit) != start + symbol->size))
        range = next_range(&unit->functions, address, range);
    return range;
}

size_t debug_info_find(struct debug_info *info, uint64_t address, const struct symbol *symbol,
                       struct debug_position positions[INLINE_DEPTH_MAX])
{
    /* The rows for MIPS16e code have the mode bit. With it set here too, an instruction's own row
     * isn't above its address. */
    address = dwarf_address(info, address) | info->image->cpu->has_mode_bit;
    errno = 0;

    struct die_range *unit_range = find_unit(info, address);

    check_memory();
    if (!unit_range)
        return 0;

    Dwarf_Attribute attribute;
    struct compile_unit *unit = unit_of(info, &unit_range->die);
    const struct die_range *function = find_function(info, unit, address, symbol);
    const struct line_row *row = line_table_find(&unit->lines, address);
    const char *folder = dwarf_formstring(dwarf_attr(&unit_range->die, DW_AT_comp_dir, &attribute));
    size_t count = 1;

    positions[0] = (struct debug_position){.folder = folder};
    if (function) {
        for (Dwarf_Die scope = function->die;
             count < INLINE_DEPTH_MAX && find_call(&scope, address, 0, &scope); count++) {
            read_call_site(&unit->die, &scope, &positions[count - 1]);
            positions[count] =
                (struct debug_position){.inlined = function_name(&scope), .folder = folder};
        }
    }
    positions[count - 1].file = file_name(&unit_range->die, row->file);
    positions[count - 1].line = row->line;
    check_memory();
    return count;
}

#endif
