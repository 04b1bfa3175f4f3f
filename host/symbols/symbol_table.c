#include "host/symbols/symbol_table.h"

#include <string.h>

#include "host/base/memory.h"
#include "host/base/rank.h"

enum { DIGIT_BITS = 11, DIGITS = 1 << DIGIT_BITS, NESTING_MAX = 64 };

void symbol_table_add(struct symbol_table *table, struct symbol_entry entry)
{
    if (entry.size > UINT64_MAX - entry.start)
        entry.size = UINT64_MAX - entry.start;
    entry.order = table->entries.count;
    vec_push(&table->entries, entry);
    table->sorted = false;
}

static void sort_by_digit(const struct symbol_entry *from, struct symbol_entry *to, size_t count,
                          unsigned shift)
{
    size_t starts[DIGITS + 1] = {0};

    for (size_t i = 0; i < count; i++)
        starts[(from[i].start >> shift) % DIGITS + 1]++;
    for (size_t i = 1; i < DIGITS; i++)
        starts[i] += starts[i - 1];
    for (size_t i = 0; i < count; i++)
        to[starts[(from[i].start >> shift) % DIGITS]++] = from[i];
}

/* A radix sort, because it is stable, and because qsort() would take most of a short report's time
 * on a compiler's or a kernel's symbols. */
static void sort_by_start(struct symbol_table *table)
{
    struct symbol_entry *items = table->entries.items;
    size_t count = table->entries.count;
    uint64_t varying = 0;
    bool in_order = true;

    for (size_t i = 1; i < count; i++) {
        varying |= items[i].start ^ items[0].start;
        in_order &= items[i - 1].start <= items[i].start;
    }
    if (in_order)
        return;

    struct symbol_entry *spare = memory_resize(NULL, count, sizeof *spare);

    for (unsigned shift = __builtin_ctzll(varying); shift < 64; shift += DIGIT_BITS) {
        struct symbol_entry *from = items;

        if ((varying >> shift) % DIGITS == 0)
            continue;
        sort_by_digit(from, spare, count, shift);
        items = spare;
        spare = from;
    }
    free(spare);
    table->entries.items = items;
    table->entries.capacity = count;
}

/* The choice among aliases agrees with perf's, so that the two reports can be compared. */
static bool replaces(const struct symbol_table *table, const struct symbol_entry *later,
                     const struct symbol_entry *earlier)
{
    if (!later->name || !earlier->name)
        return later->name;
    if (later->priority != earlier->priority)
        return later->priority > earlier->priority;
    if (table->later_wins)
        return true;

    size_t later_underscores = strspn(later->name, "_");
    size_t earlier_underscores = strspn(earlier->name, "_");

    if (later_underscores != earlier_underscores)
        return later_underscores < earlier_underscores;
    return strlen(later->name) > strlen(earlier->name);
}

/* Also drops labels inside a function, which would split its row. */
static void drop_aliases(struct symbol_table *table)
{
    struct symbol_entry *items = table->entries.items;
    size_t kept = 0;
    uint64_t sized_end = 0;

    for (size_t i = 0; i < table->entries.count;) {
        struct symbol_entry best = items[i];

        while (++i < table->entries.count && items[i].start == best.start)
            if (replaces(table, &items[i], &best))
                best = items[i];
        if (best.unsized && best.start < sized_end)
            continue;
        if (!best.unsized && best.start + best.size > sized_end)
            sized_end = best.start + best.size;
        items[kept++] = best;
    }
    table->entries.count = kept;
}

static void resolve_overlaps(struct symbol_table *table)
{
    struct symbol_entry *items = table->entries.items;
    uint32_t kept = 0;

    for (size_t i = 0; i < table->entries.count; i++) {
        struct symbol_entry entry = items[i];

        if (!entry.name)
            continue;
        if (entry.unsized && i + 1 < table->entries.count &&
            entry.size > items[i + 1].start - entry.start)
            entry.size = items[i + 1].start - entry.start;
        entry.outer = kept;
        while (entry.outer &&
               entry.start - items[entry.outer - 1].start >= items[entry.outer - 1].size)
            entry.outer = items[entry.outer - 1].outer;
        items[kept++] = entry;
    }
    table->entries.count = kept;
}

static bool is_rank(const struct symbol_table *table, size_t rank, uint64_t address)
{
    const struct symbol_entry *items = table->entries.items;
    size_t count = table->entries.count;

    return rank <= count && (!rank || items[rank - 1].start <= address) &&
           (rank == count || address < items[rank].start);
}

size_t symbol_table_rank(struct symbol_table *table, uint64_t address)
{
    if (!table->sorted) {
        sort_by_start(table);
        drop_aliases(table);
        resolve_overlaps(table);
        table->sorted = true;
    }
    /* Naming a function asks several times about the same place. */
    if (!is_rank(table, table->last_rank, address))
        table->last_rank = vec_rank(&table->entries, address);
    return table->last_rank;
}

const struct symbol_entry *symbol_table_find(struct symbol_table *table, uint64_t address)
{
    const struct symbol_entry *found = NULL;
    size_t next = symbol_table_rank(table, address);

    for (unsigned depth = 0; next && depth < NESTING_MAX; depth++) {
        const struct symbol_entry *entry = &table->entries.items[next - 1];

        if (address - entry->start < entry->size && (!found || entry->order > found->order)) {
            found = entry;
            if (!table->later_wins)
                break;
        }
        next = entry->outer;
    }
    return found;
}
