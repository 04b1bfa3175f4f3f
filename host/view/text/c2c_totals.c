#include <inttypes.h>

#include "host/base/memory.h"
#include "host/view/common/format.h"
#include "host/view/text/c2c_text.h"

enum { BANNER_WIDTH = 49, LABEL_WIDTH = 34 };

#define LAST_LEVEL_HITS (ACCESSES(LOADS_LAST_LEVEL) | ACCESSES(LOADS_LOCAL_HITM))

struct c2c_total {
    const char *label;
    access_set counts;
    access_set whole; /* If not 0, it is shown as a share of this. */
};

static const struct c2c_display displays[] = {
    {"tot", "Total HITMs", {"Tot", "Hitm"}, LOADS_HITM},
    {"lcl", "Local HITMs", {"Lcl", "Hitm"}, ACCESSES(LOADS_LOCAL_HITM)},
    {"rmt", "Remote HITMs", {"Rmt", "Hitm"}, ACCESSES(LOADS_REMOTE_HITM)},
    {"peer", "Peer Snoop", {"Peer", "Snoop"}, LOADS_PEER},
};

static const struct c2c_total of_all[] = {
    {"Total records", ACCESSES(ACCESS_RECORDS), 0},
    {"Locked Load/Store Operations", ACCESSES(ACCESS_LOCKED), 0},
    {"Load Operations", ACCESSES(LOADS), 0},
    {"Loads - uncacheable", ACCESSES(LOADS_UNCACHED), 0},
    {"Loads - IO", ACCESSES(LOADS_IO), 0},
    {"Loads - Miss", ACCESSES(LOADS_MISSED), 0},
    {"Loads - no mapping", ACCESSES(LOADS_WITHOUT_ADDRESS), 0},
    {"Load Fill Buffer Hit", ACCESSES(LOADS_FILL_BUFFER), 0},
    {"Load L1D hit", ACCESSES(LOADS_L1), 0},
    {"Load L2D hit", ACCESSES(LOADS_L2), 0},
    {"Load LLC hit", LAST_LEVEL_HITS, 0},
    {"Load Local HITM", ACCESSES(LOADS_LOCAL_HITM), 0},
    {"Load Remote HITM", ACCESSES(LOADS_REMOTE_HITM), 0},
    {"Load Remote HIT", ACCESSES(LOADS_REMOTE_HIT), 0},
    {"Load Local DRAM", ACCESSES(LOADS_LOCAL_RAM), 0},
    {"Load Remote DRAM", ACCESSES(LOADS_REMOTE_RAM), 0},
    {"Load MESI State Exclusive", ACCESSES(LOADS_EXCLUSIVE), 0},
    {"Load MESI State Shared", ACCESSES(LOADS_SHARED), 0},
    {"Load LLC Misses", LOADS_PAST_LAST_LEVEL, 0},
    {"Load access blocked by data", ACCESSES(ACCESS_BLOCKED_BY_DATA), 0},
    {"Load access blocked by address", ACCESSES(ACCESS_BLOCKED_BY_ADDRESS), 0},
    {"Load HIT Local Peer", ACCESSES(LOADS_LOCAL_PEER), 0},
    {"Load HIT Remote Peer", ACCESSES(LOADS_REMOTE_PEER), 0},
    {"LLC Misses to Local DRAM", ACCESSES(LOADS_LOCAL_RAM), LOADS_PAST_LAST_LEVEL},
    {"LLC Misses to Remote DRAM", ACCESSES(LOADS_REMOTE_RAM), LOADS_PAST_LAST_LEVEL},
    {"LLC Misses to Remote cache (HIT)", ACCESSES(LOADS_REMOTE_HIT), LOADS_PAST_LAST_LEVEL},
    {"LLC Misses to Remote cache (HITM)", ACCESSES(LOADS_REMOTE_HITM), LOADS_PAST_LAST_LEVEL},
    {"Store Operations", ACCESSES(STORES), 0},
    {"Store - uncacheable", ACCESSES(STORES_UNCACHED), 0},
    {"Store - no mapping", ACCESSES(STORES_WITHOUT_ADDRESS), 0},
    {"Store L1D Hit", ACCESSES(STORES_L1_HIT), 0},
    {"Store L1D Miss", ACCESSES(STORES_L1_MISS), 0},
    {"Store No available memory level", ACCESSES(STORES_UNKNOWN_LEVEL), 0},
    {"No Page Map Rejects", ACCESSES(ACCESS_UNMAPPED), 0},
    {"Unable to parse data source", ACCESSES(ACCESS_UNPARSED), 0},
    {0},
};

static const struct c2c_total of_shared[] = {
    {"Load HITs on shared lines", ACCESSES(LOADS), 0},
    {"Fill Buffer Hits on shared lines", ACCESSES(LOADS_FILL_BUFFER), 0},
    {"L1D hits on shared lines", ACCESSES(LOADS_L1), 0},
    {"L2D hits on shared lines", ACCESSES(LOADS_L2), 0},
    {"LLC hits on shared lines", LAST_LEVEL_HITS, 0},
    {"Load hits on peer cache or nodes", LOADS_PEER, 0},
    {"Locked Access on shared lines", ACCESSES(ACCESS_LOCKED), 0},
    {"Blocked Access on shared lines",
     ACCESSES(ACCESS_BLOCKED_BY_DATA) | ACCESSES(ACCESS_BLOCKED_BY_ADDRESS), 0},
    {"Store HITs on shared lines", ACCESSES(STORES), 0},
    {"Store L1D hits on shared lines", ACCESSES(STORES_L1_HIT), 0},
    {"Store No available memory level", ACCESSES(STORES_UNKNOWN_LEVEL), 0},
    {"Total Merged records", LOADS_HITM | ACCESSES(STORES), 0},
    {0},
};

const struct c2c_display *c2c_display_find(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(displays); i++)
        if (strcmp(displays[i].name, name) == 0)
            return &displays[i];
    return NULL;
}

void c2c_add_banner(struct buffer *out, int indent, const char *title)
{
    format_repeat(out, '=', BANNER_WIDTH);
    buffer_printf(out, "\n%*s%-*s\n", indent, "", BANNER_WIDTH - indent, title);
    format_repeat(out, '=', BANNER_WIDTH);
    format_char(out, '\n');
}

static void add_label(struct buffer *out, const char *label)
{
    buffer_printf(out, "  %-*s: ", LABEL_WIDTH, label);
}

static void add_totals(struct buffer *out, const struct c2c_total *total,
                       const struct access_counts *counts)
{
    for (; total->label; total++) {
        uint64_t sum = access_counts_sum(counts, total->counts);
        uint64_t whole = access_counts_sum(counts, total->whole);

        add_label(out, total->label);
        if (total->whole)
            buffer_printf(out, "%10.1f%%\n", whole ? (double)sum / (double)whole * 100 : 0);
        else
            buffer_printf(out, "%10" PRIu64 "\n", sum);
    }
    format_char(out, '\n');
}

void c2c_print_totals(FILE *file, const struct cachelines *lines, const struct c2c_style *style)
{
    struct buffer out = {0};

    c2c_add_banner(&out, 12, "Trace Event Information");
    add_totals(&out, of_all, &lines->all);
    c2c_add_banner(&out, 4, "Global Shared Cache Line Event Information");
    add_label(&out, "Total Shared Cache Lines");
    buffer_printf(&out, "%10" PRIu64 "\n", lines->shared_count);
    add_totals(&out, of_shared, &lines->of_shared);
    c2c_add_banner(&out, 17, "c2c details");
    vec_each(event, &lines->recording->events) {
        if ((*event)->derived)
            continue;
        add_label(&out, (*event)->index ? "" : "Events");
        buffer_printf(&out, "%s\n", (*event)->name);
    }
    add_label(&out, "Cachelines sort on");
    buffer_printf(&out, "%s\n", style->display->title);
    add_label(&out, "Cacheline data grouping");
    buffer_printf(&out, "offset,%s\n", style->coalesce);
    format_flush(&out, file);
    vec_deinit(&out);
}
