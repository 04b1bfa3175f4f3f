#include "target/preload/next_symbols.h"

#include <link.h>
#include <string.h>

enum { VERSION_HIDDEN = 0x8000 };

struct symbol_search {
    const char *const *names;
    struct next_symbol *symbols;
    struct code_range own; /* Empty until the walk has passed us. */
};

struct dynamic_tables {
    uintptr_t base;
    const ElfW(Sym) * symbols;
    const char *strings;
    const uint16_t *versions;
    const uint32_t *hash, *gnu_hash;
};

static bool defines(const struct dynamic_tables *tables, uint32_t index, const char *name)
{
    const ElfW(Sym) *symbol = &tables->symbols[index];

    return symbol->st_shndx != SHN_UNDEF && ELF32_ST_TYPE(symbol->st_info) == STT_FUNC &&
           !(tables->versions && tables->versions[index] & VERSION_HIDDEN) &&
           strcmp(tables->strings + symbol->st_name, name) == 0;
}

/* These two return the symbol's index, or 0. */
static uint32_t find_by_gnu_hash(const struct dynamic_tables *tables, const char *name)
{
    const uint32_t *header = tables->gnu_hash;
    const uint32_t *buckets = header + 4 + header[2] * (sizeof(uintptr_t) / 4);
    uint32_t bucket_count = header[0], first = header[1], hash = 5381;

    for (const char *at = name; *at; at++)
        hash = hash * 33 + (uint8_t)*at;
    for (uint32_t index = buckets[hash % bucket_count]; index; index++) {
        if (defines(tables, index, name))
            return index;
        if (buckets[bucket_count + index - first] & 1)
            break;
    }
    return 0;
}

static uint32_t find_by_hash(const struct dynamic_tables *tables, const char *name)
{
    const uint32_t *buckets = tables->hash + 2;
    uint32_t bucket_count = tables->hash[0], hash = 0, index;

    for (const char *at = name; *at; at++) {
        hash = (hash << 4) + (uint8_t)*at;
        hash = (hash ^ (hash >> 24 & 0xf0)) & 0x0fffffff;
    }
    index = buckets[hash % bucket_count];
    while (index && !defines(tables, index, name))
        index = buckets[bucket_count + index];
    return index;
}

static void read_dynamic(struct dynamic_tables *tables, struct code_range object,
                         const ElfW(Dyn) * entry)
{
    for (; entry->d_tag != DT_NULL; entry++) {
        /* Only some dynamic linkers relocate these in place, and an old vDSO is linked at the top
         * of the address space. */
        uintptr_t value = entry->d_un.d_ptr;
        const void *table =
            (const void *)(code_range_holds(object, value) ? value : value + tables->base);

        if (entry->d_tag == DT_SYMTAB)
            tables->symbols = table;
        else if (entry->d_tag == DT_STRTAB)
            tables->strings = table;
        else if (entry->d_tag == DT_VERSYM)
            tables->versions = table;
        else if (entry->d_tag == DT_HASH)
            tables->hash = table;
        else if (entry->d_tag == DT_GNU_HASH)
            tables->gnu_hash = table;
    }
}

static uint32_t find(const struct dynamic_tables *tables, const char *name)
{
    return tables->gnu_hash ? find_by_gnu_hash(tables, name) : find_by_hash(tables, name);
}

static bool is_searchable(const struct dynamic_tables *tables)
{
    return tables->symbols && tables->strings && (tables->gnu_hash || tables->hash);
}

/* Returns the object's range. */
static struct code_range read_object(const struct dl_phdr_info *info, struct dynamic_tables *tables)
{
    struct code_range object = {0};
    const ElfW(Dyn) *dynamic = NULL;

    *tables = (struct dynamic_tables){.base = info->dlpi_addr};
    for (const ElfW(Phdr) *segment = info->dlpi_phdr; segment < info->dlpi_phdr + info->dlpi_phnum;
         segment++) {
        uintptr_t start = tables->base + segment->p_vaddr;

        if (segment->p_type == PT_DYNAMIC)
            dynamic = (const void *)start;
        if (segment->p_type == PT_LOAD) {
            object.start = object.size ? object.start : start;
            object.size = start + segment->p_memsz - object.start;
        }
    }
    if (dynamic)
        read_dynamic(tables, object, dynamic);
    return object;
}

static int search_object(struct dl_phdr_info *info, size_t size, void *context)
{
    struct symbol_search *search = context;
    struct dynamic_tables tables;
    struct code_range object = read_object(info, &tables);
    bool is_after_us = search->own.size;

    (void)size;
    if (code_range_holds(object, (uintptr_t)search_object))
        search->own = object;
    if (!is_after_us || !is_searchable(&tables))
        return 0;
    for (size_t i = 0; search->names[i]; i++) {
        if (search->symbols[i].function.start)
            continue;

        uint32_t index = find(&tables, search->names[i]);
        const ElfW(Sym) *symbol = &tables.symbols[index];

        if (index)
            search->symbols[i] =
                (struct next_symbol){{tables.base + symbol->st_value, symbol->st_size}, object};
    }
    return 0;
}

struct code_range next_symbols_find(const char *const *names, struct next_symbol *symbols)
{
    struct symbol_search search = {names, symbols, {0}};

    dl_iterate_phdr(search_object, &search);
    return search.own;
}

/* The walk ends with the first result that isn't 0. */
static int search_ahead(struct dl_phdr_info *info, size_t size, void *name)
{
    struct dynamic_tables tables;

    (void)size;
    if (code_range_holds(read_object(info, &tables), (uintptr_t)search_ahead))
        return -1;
    return is_searchable(&tables) && find(&tables, name);
}

bool next_symbols_is_defined_ahead(const char *name)
{
    return dl_iterate_phdr(search_ahead, (void *)name) > 0;
}

/* In either table the second word bounds the undefined symbols. */
static int search_imports(struct dl_phdr_info *info, size_t size, void *name)
{
    struct dynamic_tables tables;

    (void)size;
    read_object(info, &tables);
    for (uint32_t i = 1; is_searchable(&tables) && i < (tables.hash ?: tables.gnu_hash)[1]; i++)
        if (tables.symbols[i].st_shndx == SHN_UNDEF &&
            strcmp(tables.strings + tables.symbols[i].st_name, name) == 0)
            return true;
    return false;
}

bool next_symbols_is_imported(const char *name)
{
    return dl_iterate_phdr(search_imports, (void *)name);
}
