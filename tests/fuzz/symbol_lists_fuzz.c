/* kallsyms and perf maps, and the demangling of the names in them. */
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

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    struct buffer text = {0};
    struct kallsyms list = {0};
    struct symbol_table map = {0};
    struct error error;

    buffer_add(&text, bytes, size);
    if (kallsyms_parse(&list, &text, "kallsyms", &error))
        table_each(slot, &list.parts)
            check_table(&((struct kallsyms_part *)slot->value)->table);
    kallsyms_deinit(&list);

    text.count = 0;
    buffer_add(&text, bytes, size);
    perf_map_parse(&map, &text, "map");
    check_table(&map);
    vec_deinit(&map.entries);
    vec_deinit(&text);
    return 0;
}
