#include "host/profile/data_keys.h"

#include <inttypes.h>

#include "host/perfdata/data_source.h"
#include "host/profile/data_access.h"

enum { ANY_WEIGHT = PERF_SAMPLE_WEIGHT | PERF_SAMPLE_WEIGHT_STRUCT };

/* The samples of a derived event have none. */
static const struct data_access *access_of(const struct histogram_entry *entry)
{
    static const struct data_access none = {.fields.data_source = DATA_SOURCE_UNKNOWN};

    return entry->access ? entry->access : &none;
}

static struct data_source source_of(const struct histogram_entry *entry)
{
    return data_source_decode(access_of(entry)->fields.data_source);
}

static char mode_of(const struct data_access *access)
{
    return access->line.in_kernel ? 'k' : '.';
}

static void print_address(struct buffer *out, char mark, uint64_t address)
{
    buffer_printf(out, "[%c] %#.16" PRIx64, mark, address);
}

/* A variable is the same in every process, wherever it was loaded. */
static struct sort_value symbol_value(const struct histogram_entry *entry)
{
    const struct data_access *access = access_of(entry);
    struct data_symbol symbol = access->location.symbol;

    if (symbol.name)
        return (struct sort_value){symbol.name, symbol.offset, symbol.name};
    return (struct sort_value){.number = access->address};
}

static void symbol_print(struct buffer *out, const struct histogram_entry *entry)
{
    const struct data_access *access = access_of(entry);
    struct data_symbol symbol = access->location.symbol;

    if (symbol.name)
        buffer_printf(out, "[%c] %s+0x%" PRIx64, mode_of(access), symbol.name, symbol.offset);
    else
        print_address(out, mode_of(access), access->address);
}

static struct sort_value region_value(const struct histogram_entry *entry)
{
    const struct data_region *region = access_of(entry)->location.region;

    return (struct sort_value){.text = region ? region->name : "[unknown]"};
}

static void region_print(struct buffer *out, const struct histogram_entry *entry)
{
    buffer_add_text(out, region_value(entry).text);
}

static struct sort_value line_value(const struct histogram_entry *entry)
{
    const struct cacheline_id *line = &access_of(entry)->line;
    /* It is only compared, and tells apart the memories that have a line at this offset. */
    uintptr_t memory = hash_mix(hash_mix(line->device, line->inode),
                                (uint64_t)(uint32_t)line->pid << 1 | line->in_kernel);

    /* NOLINTNEXTLINE(performance-no-int-to-ptr) */
    return (struct sort_value){.number = line->start, .owner = (const void *)memory};
}

/* A line may begin before the variable that was used in it. */
static void line_print(struct buffer *out, const struct histogram_entry *entry)
{
    const struct data_access *access = access_of(entry);
    const struct data_location *location = &access->location;
    int64_t offset = (int64_t)(location->symbol.offset - (location->offset - access->line.start));
    char mark = mode_of(access);

    if (!location->region)
        mark = 'X';
    else if (location->region->is_shared && location->region->inode)
        mark = 's';
    if (location->symbol.name)
        buffer_printf(out, "[%c] %s%c0x%" PRIx64, mark, location->symbol.name,
                      offset < 0 ? '-' : '+', offset < 0 ? -(uint64_t)offset : (uint64_t)offset);
    else
        print_address(out, mark, access->line.start);
}

static struct sort_value physical_value(const struct histogram_entry *entry)
{
    return (struct sort_value){.number = access_of(entry)->fields.physical_address};
}

static void physical_print(struct buffer *out, const struct histogram_entry *entry)
{
    print_address(out, mode_of(access_of(entry)), physical_value(entry).number);
}

static struct sort_value level_value(const struct histogram_entry *entry)
{
    struct data_source source = source_of(entry);

    return (struct sort_value){.number = (uint64_t)source.level << 24 | source.level_number << 16 |
                                         source.hops << 8 | source.is_remote};
}

static void level_print(struct buffer *out, const struct histogram_entry *entry)
{
    data_source_print_level(out, source_of(entry));
}

/* The two functions of a key that is one part of the data source. */
#define SOURCE_PART(part)                                                             \
    static struct sort_value part##_value(const struct histogram_entry *entry)        \
    {                                                                                 \
        return (struct sort_value){.number = source_of(entry).part};                  \
    }                                                                                 \
    static void part##_print(struct buffer *out, const struct histogram_entry *entry) \
    {                                                                                 \
        data_source_print_##part(out, source_of(entry));                              \
    }

SOURCE_PART(snoop)
SOURCE_PART(tlb)
SOURCE_PART(lock)
SOURCE_PART(blocked)

static struct sort_value weight_value(const struct histogram_entry *entry)
{
    return (struct sort_value){.number = access_of(entry)->fields.weight};
}

static void weight_print(struct buffer *out, const struct histogram_entry *entry)
{
    buffer_printf(out, "%" PRIu64, weight_value(entry).number);
}

static void weight_sum_print(struct buffer *out, const struct histogram_entry *entry)
{
    buffer_printf(out, "%" PRIu64, weight_value(entry).number * entry->children->samples);
}

static struct sort_value latency_value(const struct histogram_entry *entry)
{
    return (struct sort_value){.number = access_of(entry)->fields.instruction_latency};
}

static void latency_print(struct buffer *out, const struct histogram_entry *entry)
{
    buffer_printf(out, "%" PRIu64, latency_value(entry).number);
}

static void latency_sum_print(struct buffer *out, const struct histogram_entry *entry)
{
    buffer_printf(out, "%" PRIu64, latency_value(entry).number * entry->children->samples);
}

/* clang-format off */
const struct sort_key data_keys[] = {
    {"symbol_daddr", "Data Symbol", symbol_print, symbol_value, .needs = PERF_SAMPLE_ADDR},
    {"dso_daddr", "Data Object", region_print, region_value, .needs = PERF_SAMPLE_ADDR},
    {"dcacheline", "Data Cacheline", line_print, line_value, .needs = PERF_SAMPLE_ADDR},
    {"phys_daddr", "Data Physical Address", physical_print, physical_value, .needs = PERF_SAMPLE_PHYS_ADDR},
    {"mem", "Memory access", level_print, level_value, .needs = PERF_SAMPLE_DATA_SRC, .least_width = 24},
    {"snoop", "Snoop", snoop_print, snoop_value, .needs = PERF_SAMPLE_DATA_SRC, .least_width = 12},
    {"tlb", "TLB access", tlb_print, tlb_value, .needs = PERF_SAMPLE_DATA_SRC, .least_width = 22},
    {"locked", "Locked", lock_print, lock_value, .needs = PERF_SAMPLE_DATA_SRC},
    {"blocked", "Blocked", blocked_print, blocked_value, .needs = PERF_SAMPLE_DATA_SRC, .least_width = 10},
    {"local_weight", "Local Weight", weight_print, weight_value, .needs = ANY_WEIGHT, .is_number = true},
    {"weight", "Weight", weight_sum_print, weight_value, .needs = ANY_WEIGHT, .is_number = true, .least_width = 12},
    {"local_ins_lat", "Local INSTR Latency", latency_print, latency_value, .needs = ANY_WEIGHT, .is_number = true},
    {"ins_lat", "INSTR Latency", latency_sum_print, latency_value, .needs = ANY_WEIGHT, .is_number = true},
};
/* clang-format on */

bool sort_order_has_data(const struct sort_order *order)
{
    for (size_t i = 0; i < order->count; i++)
        if (order->keys[i]->needs)
            return true;
    return false;
}

bool sort_order_check_data(const struct sort_order *order, const struct recording *recording,
                           struct error *error)
{
    uint64_t recorded = recording_sample_fields(recording);

    for (size_t i = 0; i < order->count; i++) {
        const struct sort_key *key = order->keys[i];

        if (key->needs && !(key->needs & recorded))
            return error_set(error, "the samples have nothing for the key '%s'; record with %s",
                             key->name,
                             key->needs == ANY_WEIGHT              ? "-W"
                             : key->needs == PERF_SAMPLE_PHYS_ADDR ? "perf's --phys-data"
                                                                   : "-d");
    }
    return true;
}
