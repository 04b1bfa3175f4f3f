#include "host/symbols/go_table.h"

#include <elf.h>

#include "host/base/memory.h"
#include "host/symbols/go_module.h"

struct go_table {
    struct go_module module;
    const struct go_layout *layout;
    unsigned entry_size; /* Of a function's start, in the list of functions and in its record. */
    bool has_flags, has_inlined_calls;
};

/* A function's record has its start, and then these fields of 32 bits. */
enum record_field {
    FIELD_NAME = 0,
    FIELD_FRAME_SIZES = 3,
    FIELD_FILES,
    FIELD_LINES,
    FIELD_TABLE_COUNT,
    FIELD_UNIT,
};

/* The last field is four bytes. The offsets of more tables follow it, and then the data. */
enum { LAST_FIELD_FLAGS = 1, LAST_FIELD_DATA_COUNT = 3 };
enum { TABLE_INLINED_CALLS = 2 };

static const struct go_layout {
    unsigned field_count;
    unsigned inline_tree; /* Which of a function's data is the array of its inlined calls. */
    /* In that array: an element's size, and where it has the callee's name and the call. */
    unsigned call_size, call_name, call_site;
} layouts[] = {
    [GO_1_2] = {8, 4, 20, 12, 16},
    [GO_1_16] = {9, 3, 20, 12, 16},
    [GO_1_18] = {9, 3, 20, 12, 16},
    [GO_1_20] = {10, 3, 16, 4, 8},
};

static uint64_t field_address(const struct go_table *table, const struct go_function *function,
                              unsigned field)
{
    return function->record + table->entry_size + UINT64_C(4) * field;
}

static uint32_t field_of(const struct go_table *table, const struct go_function *function,
                         unsigned field)
{
    return go_read_u32(&table->module, field_address(table, function, field));
}

static uint8_t last_field_byte(const struct go_table *table, const struct go_function *function,
                               unsigned byte)
{
    struct cursor in = go_cursor_at(
        &table->module, field_address(table, function, table->layout->field_count - 1) + byte);

    return cursor_u8(&in);
}

static const char *text_at(const struct go_table *table, uint64_t address)
{
    struct cursor in = go_cursor_at(&table->module, address);

    return cursor_string(&in);
}

/* The list has two entries for each function, its start and its record, and then the last's end. */
static uint64_t list_entry(const struct go_table *table, uint64_t index)
{
    uint64_t address = table->module.functions + index * table->entry_size;

    return table->module.format < GO_1_18 ? go_read_pointer(&table->module, address)
                                          : go_read_u32(&table->module, address);
}

static uint64_t function_start(const struct go_table *table, size_t index)
{
    uint64_t offset = list_entry(table, 2 * (uint64_t)index);

    vec_each(section, &table->module.text_sections)
        if (section->offset <= offset && offset < section->end_offset)
            return section->address + offset - section->offset;
    return table->module.text + offset;
}

size_t go_table_count(const struct go_table *table)
{
    return table->module.function_count;
}

bool go_table_has_flags(const struct go_table *table)
{
    return table->has_flags;
}

bool go_table_function(const struct go_table *table, size_t index, struct go_function *function)
{
    uint64_t first = 2 * (uint64_t)index;

    function->start = function_start(table, index);
    function->end = function->start + list_entry(table, first + 2) - list_entry(table, first);
    function->record = table->module.records + list_entry(table, first + 1);
    function->name = text_at(table, table->module.names + field_of(table, function, FIELD_NAME));
    function->flags =
        table->module.format == GO_1_2 ? 0 : last_field_byte(table, function, LAST_FIELD_FLAGS);
    return function->start < function->end && *function->name;
}

bool go_table_find(const struct go_table *table, uint64_t address, struct go_function *function)
{
    size_t low = 0, high = go_table_count(table);

    while (high - low > 1) {
        size_t middle = low + (high - low) / 2;

        if (function_start(table, middle) <= address)
            low = middle;
        else
            high = middle;
    }
    return go_table_function(table, low, function) && function->start <= address &&
           address < function->end;
}

/* A table of values by address is a list of pairs: the change of the value, which starts at -1, and
 * for how many instructions it then holds. Returns -1 where it has none. */
static int32_t value_at(const struct go_table *table, const struct go_function *function,
                        unsigned field, uint64_t address)
{
    uint32_t offset = field_of(table, function, field), value = UINT32_MAX;
    struct cursor in = go_cursor_at(&table->module, table->module.values + offset);

    for (uint64_t end = function->start; offset;) {
        uint64_t change = cursor_uleb(&in), length = cursor_uleb(&in);

        if (in.failed || (!change && (end != function->start || !length)))
            break;
        value += (uint32_t)zigzag_decode(change);
        end += length * table->module.quantum;
        if (address < end)
            return (int32_t)value;
    }
    return -1;
}

bool go_frame_size(const struct go_table *table, const struct go_function *function,
                   uint64_t address, uint32_t *size)
{
    int32_t value = value_at(table, function, FIELD_FRAME_SIZES, address);

    *size = (uint32_t)value;
    return value >= 0;
}

static const char *file_at(const struct go_table *table, const struct go_function *function,
                           uint64_t address)
{
    const struct go_module *module = &table->module;
    int64_t number = value_at(table, function, FIELD_FILES, address);

    if (number < 0)
        return "";
    if (module->format == GO_1_2)
        return text_at(table, module->header + go_read_u32(module, module->files + 4 * number));

    uint32_t offset =
        go_read_u32(module, module->units + 4 * (field_of(table, function, FIELD_UNIT) + number));

    return offset == UINT32_MAX ? "" : text_at(table, module->files + offset);
}

const char *go_function_file(const struct go_table *table, const struct go_function *function)
{
    return file_at(table, function, function->start);
}

/* The address of the function's array of inlined calls, or 0. */
static uint64_t inline_tree(const struct go_table *table, const struct go_function *function)
{
    const struct go_module *module = &table->module;
    uint32_t tables = field_of(table, function, FIELD_TABLE_COUNT);
    uint64_t data = field_address(table, function, table->layout->field_count + tables);
    uint64_t word = module->image->word_size, index = table->layout->inline_tree;

    if (!table->has_inlined_calls || tables <= TABLE_INLINED_CALLS ||
        last_field_byte(table, function, LAST_FIELD_DATA_COUNT) <= index)
        return 0;
    if (module->format < GO_1_18)
        return go_read_pointer(module, (data + word - 1) / word * word + index * word);

    uint32_t offset = go_read_u32(module, data + 4 * index);

    return offset == UINT32_MAX ? 0 : module->function_data + offset;
}

/* If the instruction at `*address` was inlined: returns from what, and moves on to that call. */
static const char *leave_inlined_call(const struct go_table *table,
                                      const struct go_function *function, uint64_t *address)
{
    const struct go_module *module = &table->module;
    const struct go_layout *layout = table->layout;
    uint64_t tree = inline_tree(table, function);
    int64_t index =
        tree ? value_at(table, function, layout->field_count + TABLE_INLINED_CALLS, *address) : -1;

    if (index < 0)
        return NULL;

    uint64_t call = tree + (uint64_t)index * layout->call_size;
    uint64_t name = module->names + go_read_u32(module, call + layout->call_name);
    uint64_t site = function->start + go_read_u32(module, call + layout->call_site);

    /* A later Go may keep the format, and yet move the pointer to the functions' data. */
    if (site >= function->end || site == *address || name == module->names ||
        (module->format != GO_1_2 && *text_at(table, name - 1)))
        return NULL;
    *address = site;
    return text_at(table, name);
}

size_t go_table_positions(const struct go_table *table, uint64_t address,
                          struct debug_position positions[INLINE_DEPTH_MAX])
{
    struct go_function function;
    size_t first = INLINE_DEPTH_MAX;

    if (!go_table_find(table, address, &function) || !*file_at(table, &function, address))
        return 0;
    do {
        struct debug_position *position = &positions[--first];
        const char *file = file_at(table, &function, address);
        int32_t line = value_at(table, &function, FIELD_LINES, address);

        *position = (struct debug_position){.file = *file ? file : NULL,
                                            .line = line < 0 ? 0 : (unsigned)line};
        position->inlined = first ? leave_inlined_call(table, &function, &address) : NULL;
    } while (positions[first].inlined);
    memmove(positions, positions + first, (INLINE_DEPTH_MAX - first) * sizeof *positions);
    return INLINE_DEPTH_MAX - first;
}

/* Go 1.13 renumbered the tables of inlined calls without a new format. It also added this mark. */
static bool has_build_info(const struct image *image)
{
    static const char mark[] = "\xff Go buildinf:";

    for (size_t i = 0; i < image->segment_count; i++) {
        const struct image_segment *segment = &image->segments[i];

        if (segment->type == PT_LOAD && segment->flags & PF_W &&
            memmem(segment->range.bytes, segment->range.size, mark, sizeof mark - 1))
            return true;
    }
    return false;
}

struct go_table *go_table_open(const struct image *image)
{
    struct go_table *table = memory_alloc(1, sizeof *table);
    struct go_function function;

    if (!go_module_find(&table->module, image)) {
        go_table_close(table);
        return NULL;
    }

    enum go_format format = table->module.format;

    table->layout = &layouts[format];
    table->entry_size = format < GO_1_18 ? image->word_size : 4;
    table->has_inlined_calls = format != GO_1_2 || has_build_info(image);
    table->has_flags = format > GO_1_16;
    for (size_t i = 0; format == GO_1_16 && !table->has_flags && i < go_table_count(table); i++)
        table->has_flags = go_table_function(table, i, &function) && function.flags;
    return table;
}

void go_table_close(struct go_table *table)
{
    if (table)
        go_module_deinit(&table->module);
    free(table);
}
