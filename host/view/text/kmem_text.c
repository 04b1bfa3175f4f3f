#include <inttypes.h>

#include "host/base/memory.h"
#include "host/base/release.h"
#include "host/view/common/format.h"
#include "host/view/text/kmem_stat.h"

enum { RULE_WIDTH = 105, NAME_WIDTH = 34, TYPE_WIDTH = 12, KIB = 1024 };

struct kmem_sheet {
    FILE *file;
    struct buffer out;
    struct kmem_stat *stat;
    enum kmem_allocator allocator;
    enum kmem_event event; /* Whose rows are being printed. */
    enum kmem_grouping grouping;
};

static const struct kmem_tally *tally_of(const struct kmem_sheet *sheet, enum kmem_event event)
{
    return &sheet->stat->tallies[sheet->allocator][event];
}

static void add_rule(struct buffer *out)
{
    format_repeat(out, '-', RULE_WIDTH);
    format_char(out, '\n');
}

/* The frame of the call that returns there, if it has a name that is to be shown. */
static const struct frame *named_call(const struct kmem_sheet *sheet, uint64_t call_site)
{
    const struct frame *frame = pipeline_kernel_frame(sheet->stat->input->pipeline, call_site - 1);

    return frame->symbol && !sheet->stat->style->raw_ip ? frame : NULL;
}

static void add_slab_headings(struct kmem_sheet *sheet)
{
    buffer_printf(&sheet->out,
                  " %-*s | Total_alloc/Per | Total_req/Per   | Hit      | Ping-pong | Frag\n",
                  NAME_WIDTH, sheet->grouping == KMEM_BY_CALLER ? "Callsite" : "Alloc Ptr");
}

/* NULL stands for the rows that are left out. */
static void add_slab_row(struct kmem_sheet *sheet, const struct kmem_row *row)
{
    struct buffer *out = &sheet->out;

    if (!row) {
        buffer_printf(out, " %-*s | %-15s | %-15s | %-8s | %-9s | %-6s\n", NAME_WIDTH, "...", "...",
                      "...", "...", "...", "...");
        return;
    }

    bool by_caller = sheet->grouping == KMEM_BY_CALLER;
    const struct frame *call = by_caller ? named_call(sheet, row->last.call_site) : NULL;
    size_t start = out->count;

    if (call)
        buffer_printf(out, " %s+%" PRIx64, call->symbol->name,
                      call->address + 1 - call->symbol->start);
    else
        buffer_printf(out, " %#" PRIx64, by_caller ? row->last.call_site : row->last.address);
    format_pad(out, start, 1 + NAME_WIDTH);
    buffer_printf(out, " | %9" PRIu64 "/%-5" PRIu64, row->bytes, row->bytes / row->hits);
    buffer_printf(out, " | %9" PRIu64 "/%-5" PRIu64, row->bytes_requested,
                  row->bytes_requested / row->hits);
    buffer_printf(out, " | %8" PRIu64 " | %9" PRIu64 " | %6.3f%%\n", row->hits, row->ping_pongs,
                  kmem_fragmentation(row->bytes_requested, row->bytes));
}

/* Linux 4.4 swapped the numbers of the movable and the reclaimable type. */
static uint32_t type_as_of_today(const struct kmem_sheet *sheet, uint32_t type)
{
    enum { MOVABLE = 1, RECLAIMABLE = 2 };

    if (!release_is_before(sheet->stat->input->recording->os_release, 4, 4))
        return type;
    return type == MOVABLE ? RECLAIMABLE : type == RECLAIMABLE ? MOVABLE : type;
}

static int flags_width(const struct kmem_sheet *sheet)
{
    size_t heading = strlen("GFP flags"), widest = sheet->stat->flags.widest;

    return (int)(widest > heading ? widest : heading);
}

static void add_page_headings(struct kmem_sheet *sheet)
{
    static const char *const kinds[KMEM_EVENTS] = {"Live", "Maybe", "Total"};

    if (sheet->grouping == KMEM_BY_ADDRESS)
        buffer_printf(&sheet->out, " %-16s |",
                      kmem_has_frame_numbers(sheet->stat->reader) ? "PFN" : "Page");
    buffer_printf(&sheet->out, " %5s alloc (KB) | Hits      | Order | Mig.type | %-*s | Callsite\n",
                  kinds[sheet->event], flags_width(sheet), "GFP flags");
}

static void add_page_row(struct kmem_sheet *sheet, const struct kmem_row *row)
{
    static const char *const types[] = {"UNMOVABL", "MOVABLE", "RECLAIM", "RESERVED", "CMA/ISLT"};
    struct buffer *out = &sheet->out;
    bool by_address = sheet->grouping == KMEM_BY_ADDRESS;

    if (!row) {
        buffer_printf(out, "%s %-16s | %-9s | %-5s | %-8s | %-*s | ...\n",
                      by_address ? " ...              |" : "", "...", "...", "...", "...",
                      flags_width(sheet), "...");
        return;
    }

    const struct kmem_record *last = &row->last;
    const struct frame *call = named_call(sheet, last->call_site);
    uint32_t type = type_as_of_today(sheet, last->migrate_type);

    if (by_address && kmem_has_frame_numbers(sheet->stat->reader))
        buffer_printf(out, " %16" PRIu64 " |", last->address);
    else if (by_address)
        buffer_printf(out, " %016" PRIx64 " |", last->address);
    buffer_printf(out, " %16" PRIu64 " | %9" PRIu64 " | %5" PRIu32 " | %8s | %-*s | ",
                  row->bytes / KIB, row->hits, last->order,
                  type < COUNT_OF(types) ? types[type] : "UNKNOWN", flags_width(sheet),
                  gfp_names_brief(&sheet->stat->flags, last->gfp_flags));
    if (call || !last->call_site)
        buffer_printf(out, "%s\n", call ? call->symbol->name : "[unknown]");
    else
        buffer_printf(out, "%" PRIx64 "\n", last->call_site);
}

static void add_table(struct kmem_sheet *sheet)
{
    static const struct kmem_sort_order by_waste = {
        {KMEM_SORT_FRAGMENTATION, KMEM_SORT_HITS, KMEM_SORT_BYTES}, 3};
    static const struct kmem_sort_order by_size = {{KMEM_SORT_BYTES, KMEM_SORT_HITS}, 2};
    const struct kmem_style *style = sheet->stat->style;
    const struct kmem_table_style *table = &style->tables[sheet->allocator][sheet->grouping];
    struct kmem_rows *rows =
        &sheet->stat->tallies[sheet->allocator][sheet->event].rows[sheet->grouping];
    bool of_slab = sheet->allocator == KMEM_SLAB;
    const struct kmem_sort_order *usual = of_slab && !style->live ? &by_waste : &by_size;

    if (!table->is_shown)
        return;
    kmem_rows_sort(rows, sheet->grouping, table->order.count ? &table->order : usual);
    buffer_add_text(&sheet->out, of_slab ? "" : "\n");
    add_rule(&sheet->out);
    (of_slab ? add_slab_headings : add_page_headings)(sheet);
    add_rule(&sheet->out);
    for (size_t i = 0; i < rows->list.count && i <= table->lines; i++) {
        (of_slab ? add_slab_row : add_page_row)(sheet,
                                                i < table->lines ? rows->list.items[i] : NULL);
        format_drain(&sheet->out, sheet->file);
    }
    add_rule(&sheet->out);
}

static void add_tables(struct kmem_sheet *sheet, enum kmem_event event)
{
    sheet->event = event;
    for (sheet->grouping = 0; sheet->grouping < KMEM_GROUPINGS; sheet->grouping++)
        add_table(sheet);
}

static void add_summary_title(struct buffer *out, const char *allocator)
{
    buffer_printf(out, "\nSUMMARY (%s allocator)\n========================\n", allocator);
}

static void add_slab_summary(struct kmem_sheet *sheet)
{
    const struct kmem_tally *all = tally_of(sheet, KMEM_ALLOCATED);
    uint64_t allocated = all->allocated.bytes, requested = all->bytes_requested;
    struct buffer *out = &sheet->out;

    add_summary_title(out, "SLAB");
    buffer_printf(out, "Total bytes requested: %" PRIu64 "\n", requested);
    buffer_printf(out, "Total bytes allocated: %" PRIu64 "\n", allocated);
    buffer_printf(out, "Total bytes freed:     %" PRIu64 "\n", all->freed.bytes);
    if (sheet->stat->has_gaps)
        buffer_add_text(out, "Net total bytes allocated: unknown, since frees may be missing\n");
    else if (allocated > all->freed.bytes)
        buffer_printf(out, "Net total bytes allocated: %" PRIu64 "\n",
                      allocated - all->freed.bytes);
    buffer_printf(out, "Total bytes wasted on internal fragmentation: %" PRId64 "\n",
                  (int64_t)(allocated - requested));
    buffer_printf(out, "Internal fragmentation: %f%%\n", kmem_fragmentation(requested, allocated));
    buffer_printf(out, "Cross CPU allocations: %" PRIu64 "/%" PRIu64 "\n", all->on_other_node,
                  all->allocated.count);
    for (enum kmem_event i = 0; sheet->stat->style->live && i < KMEM_ALLOCATED; i++)
        buffer_printf(out, "%s bytes: %" PRIu64 " in %" PRIu64 " allocations\n",
                      i == KMEM_LIVE ? "Live" : "Unconfirmed", tally_of(sheet, i)->allocated.bytes,
                      tally_of(sheet, i)->allocated.count);
}

static void add_amount(struct buffer *out, const char *label, struct kmem_amount amount)
{
    buffer_printf(out, "%-30s: %16" PRIu64 "   [ %16" PRIu64 " KB ]\n", label, amount.count,
                  amount.bytes / KIB);
}

static void add_orders(struct kmem_sheet *sheet, const struct kmem_tally *tally)
{
    static const char *const types[KMEM_MIGRATE_TYPES] = {"Unmovable", "Movable", "Reclaimable",
                                                          "Reserved", "CMA/Isolated"};
    struct buffer *out = &sheet->out;

    buffer_add_text(out, "\nOrder");
    for (uint32_t type = 0; type < KMEM_MIGRATE_TYPES; type++)
        format_text(out, types[type_as_of_today(sheet, type)], 2 + TYPE_WIDTH);
    buffer_add_text(out, "\n-----");
    for (size_t type = 0; type < KMEM_MIGRATE_TYPES; type++) {
        buffer_add_text(out, "  ");
        format_repeat(out, '-', TYPE_WIDTH);
    }
    for (size_t order = 0; order < KMEM_ORDERS; order++) {
        buffer_printf(out, "\n%5zu", order);
        for (size_t type = 0; type < KMEM_MIGRATE_TYPES; type++) {
            if (tally->by_order[order][type])
                format_decimal(out, tally->by_order[order][type], 2 + TYPE_WIDTH, ' ');
            else
                format_text(out, ".", 2 + TYPE_WIDTH);
        }
    }
    format_char(out, '\n');
}

static void add_page_summary(struct kmem_sheet *sheet)
{
    static const char never_freed[] = "Total alloc-only requests";
    const struct kmem_tally *all = tally_of(sheet, KMEM_ALLOCATED);
    struct buffer *out = &sheet->out;
    bool live = sheet->stat->style->live;
    /* A page may be freed with a larger order than it was allocated with. */
    uint64_t net_bytes =
        all->allocated.bytes > all->freed.bytes ? all->allocated.bytes - all->freed.bytes : 0;

    add_summary_title(out, "page");
    add_amount(out, "Total allocation requests", all->allocated);
    add_amount(out, "Total free requests",
               (struct kmem_amount){all->freed.count + all->unmatched.count,
                                    all->freed.bytes + all->unmatched.bytes});
    format_char(out, '\n');
    add_amount(out, "Total alloc+freed requests", all->freed);
    if (sheet->stat->has_gaps)
        buffer_printf(out, "%-30s: unknown, since frees may be missing\n", never_freed);
    else
        add_amount(out, never_freed,
                   (struct kmem_amount){all->allocated.count - all->freed.count, net_bytes});
    add_amount(out, "Total free-only requests", all->unmatched);
    format_char(out, '\n');
    add_amount(out, "Total allocation failures", all->failed);
    if (live) {
        add_amount(out, "Live allocations", tally_of(sheet, KMEM_LIVE)->allocated);
        add_amount(out, "Unconfirmed allocations", tally_of(sheet, KMEM_UNCONFIRMED)->allocated);
    }
    add_orders(sheet, live ? tally_of(sheet, KMEM_LIVE) : all);
}

void kmem_text_print(FILE *file, struct kmem_stat *stat, enum kmem_allocator allocator)
{
    const struct kmem_table_style *tables = stat->style->tables[allocator];
    bool has_tables = tables[KMEM_BY_CALLER].is_shown || tables[KMEM_BY_ADDRESS].is_shown;
    struct kmem_sheet sheet = {.file = file, .stat = stat, .allocator = allocator};

    if (has_tables && allocator == KMEM_PAGES)
        gfp_names_print(&sheet.out, &stat->flags);
    add_tables(&sheet, stat->style->live ? KMEM_LIVE : KMEM_ALLOCATED);
    if (has_tables && tally_of(&sheet, KMEM_UNCONFIRMED)->allocated.count) {
        buffer_add_text(&sheet.out,
                        "\n# Unconfirmed: these may have been freed without a record\n");
        add_tables(&sheet, KMEM_UNCONFIRMED);
    }
    (allocator == KMEM_SLAB ? add_slab_summary : add_page_summary)(&sheet);
    format_flush(&sheet.out, file);
    vec_deinit(&sheet.out);
}
