/* kallsyms, perf maps and jitdumps, and the demangling of the names in them. */
#include <assert.h>

#include "host/symbols/demangle.h"
#include "host/symbols/symbol_lists.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

static void check_table(struct symbol_table *table)
{
    struct buffer name = {0};
    size_t count = symbol_table_rank(table, UINT64_MAX);

    for (size_t i = 0; i < count; i++) {
        const struct symbol_entry *entry = &table->entries.items[i];
        uint64_t last = entry->start + entry->size - 1;
        const struct symbol_entry *found = symbol_table_find(table, last);

        assert(i == 0 || entry[-1].start < entry->start);
        assert(!entry->size || symbol_table_find(table, entry->start));
        assert(!found || last - found->start < found->size);
        name.count = 0;
        demangle_name(&name, entry->name);
    }
    vec_deinit(&name);
}

static void check_map(const struct jit_map *map, uint64_t address, uint64_t time)
{
    bool is_listed;
    const struct jit_entry *entry =
        jit_map_find(map, address, (struct jit_moment){.time = time}, &is_listed);

    assert(!entry || (is_listed && address - entry->function.start < entry->function.size));
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    struct buffer text = {0};
    struct kallsyms list = {0};
    struct jit_map map = {0};
    struct error error;

    buffer_add(&text, bytes, size);
    if (kallsyms_parse(&list, &text, "kallsyms", &error))
        table_each(slot, &list.parts)
            check_table(&((struct kallsyms_part *)slot->value)->table);
    kallsyms_deinit(&list);

    text.count = 0;
    buffer_add(&text, bytes, size);
    perf_map_parse(&map, &text, "map");
    jitdump_parse(&map, cursor_over(bytes, size, false), true);
    for (struct cursor in = cursor_over(bytes, size, false); cursor_left(&in);) {
        struct jit_function function = jit_function_take(&in);

        if (!in.failed)
            jit_map_add(&map, &function);
        check_map(&map, function.start, function.latest);
    }
    jit_map_deinit(&map);
    vec_deinit(&text);
    return 0;
}
