#include <inttypes.h>

#include "host/base/memory.h"
#include "host/base/work_queue.h"
#include "host/profile/hierarchy.h"
#include "host/profile/notes.h"
#include "host/profile/trust.h"
#include "host/view/common/amounts.h"
#include "host/view/common/format.h"
#include "host/view/common/heap_text.h"
#include "host/view/common/parallel_text.h"
#include "host/view/text/report.h"

enum {
    SHARE_WIDTH = 8,
    COUNT_WIDTH = 12,
    /* perf leaves this much room for an address, even where it prints "[unknown]". */
    UNKNOWN_OBJECT_WIDTH = 16,
    CPU_WIDTH = 3,
    LEVEL_INDENT = 3,
    PREFETCH_AHEAD = 16,
    /* The first entries each have nearly all rows in their trees. Whatever the number of threads,
     * the trees that exist at once take the memory of no more than so many of those. */
    WHOLE_TREES_AT_ONCE = 4,
};

struct sheet {
    struct buffer out;
    struct parallel_text *writer;
    const struct report_style *style;
    struct histogram *histogram;
    size_t widths[REPORT_COLUMNS_MAX];
    size_t rows_in_work; /* Of the graphs since the writer was last waited for. */
};

static const char *heading_of(const struct sheet *sheet, const struct report_column *column)
{
    static const char *const headings[] = {"Children", "Overhead", "sys", "usr",
                                           "Samples",  "Period",   "Size"};

    if (column->kind == COLUMN_SELF && sheet->histogram->options.children)
        return "Self";
    return column->kind == COLUMN_KEY ? column->key->heading : headings[column->kind];
}

static size_t larger(size_t a, size_t b)
{
    return a > b ? a : b;
}

/* Sorted entries and their frames are scattered over the heap, so this prefetches the next ones. */
static const struct histogram_entry *entry_at(const struct histogram *histogram, size_t index)
{
    struct histogram_entry *const *entry = histogram->entries.items + index;

    if (index + PREFETCH_AHEAD < histogram->entries.count) {
        __builtin_prefetch(entry[PREFETCH_AHEAD]);
        __builtin_prefetch(entry[PREFETCH_AHEAD / 2]->frame);
        __builtin_prefetch(entry[PREFETCH_AHEAD / 2]->self);
    }
    return *entry;
}

static size_t measure_key(const struct sheet *sheet, const struct sort_key *key)
{
    bool pads_unknown = strcmp(key->name, "dso") == 0 && !sheet->style->separator;
    size_t width = larger(strlen(key->heading), key->least_width);
    struct buffer text = {0};

    if (strcmp(key->name, "cpu") == 0)
        return CPU_WIDTH;
    for (size_t i = 0; i < sheet->histogram->entries.count; i++) {
        const struct histogram_entry *entry = entry_at(sheet->histogram, i);

        text.count = 0;
        key->print(&text, entry);
        width = larger(width, text.count);
        if (pads_unknown && !entry->frame->object)
            width = larger(width, UNKNOWN_OBJECT_WIDTH);
    }
    vec_deinit(&text);
    return width;
}

static void measure(struct sheet *sheet)
{
    for (size_t i = 0; i < sheet->style->column_count; i++) {
        const struct report_column *column = &sheet->style->columns[i];
        size_t each = column->kind < COLUMN_SAMPLES ? SHARE_WIDTH : COUNT_WIDTH;

        if (column->kind == COLUMN_KEY)
            sheet->widths[i] = column->width ? column->width : measure_key(sheet, column->key);
        else
            sheet->widths[i] = larger(column->width, each) * sheet->histogram->columns.count;
    }
}

static void add_set_name(struct buffer *out, struct event_set set)
{
    bool recorded_so = set.count > 1 && set.events[1]->leader == set.events[0]->index &&
                       !event_is_part(set.events[1]);

    buffer_add_text(out, recorded_so ? "anon group { " : "");
    for (size_t i = 0; i < set.count; i++)
        buffer_printf(out, "%s%s", i ? ", " : "", set.events[i]->name);
    buffer_add_text(out, recorded_so ? " }" : "");
}

static void add_title(struct sheet *sheet)
{
    const struct histogram *histogram = sheet->histogram;
    bool is_split = event_set_is_split(histogram->columns);
    const char *unit = " KMG";
    struct weight sum = {0};

    for (size_t i = 0; i < (is_split ? 1 : histogram->columns.count); i++)
        weight_add(&sum, histogram->sums[i]);
    for (; sum.samples > 1000 && unit[1]; unit++)
        sum.samples /= 1000;
    buffer_printf(&sheet->out, "# Samples: %" PRIu64 "%c of event%s '", sum.samples, *unit,
                  histogram->columns.count > 1 ? "s" : "");
    add_set_name(&sheet->out, histogram->columns);
    if (sheet->style->memory_order)
        buffer_printf(&sheet->out, "'\n# Total weight : %" PRIu64 "\n# Sort order   : %s\n",
                      sum.period, sheet->style->memory_order);
    else
        buffer_printf(&sheet->out, "'\n# Event count (approx.): %" PRIu64 "\n", sum.period);
    if (histogram->columns.events[0]->traits.unit == UNIT_BYTES) {
        buffer_add_text(&sheet->out, "# Size: ");
        amount_print_size(&sheet->out, sum.period);
        format_char(&sheet->out, '\n');
    }
    for (size_t i = 0; is_split && i < histogram->columns.count; i++) {
        const struct event *event = histogram->columns.events[i];
        char amount[AMOUNT_TEXT_SIZE];

        amount_format_fixed(amount, histogram->sums[i].period, event, 6);
        buffer_printf(&sheet->out, "# %-9s %14s ", event->name, amount);
        format_percent(&sheet->out, histogram->sums[i].period, sum.period, SHARE_WIDTH - 1);
        buffer_add_text(&sheet->out, "%\n");
    }
    buffer_add_text(&sheet->out, "#\n");
}

/* Under each heading of numbers, the start of each event's name. */
static void add_part_headings(struct sheet *sheet)
{
    struct event_set set = sheet->histogram->columns;

    for (size_t i = 0;
         i < sheet->style->column_count && sheet->style->columns[i].kind != COLUMN_KEY; i++) {
        int each = (int)(sheet->widths[i] / set.count) - 1;

        buffer_add_text(&sheet->out, i ? "  " : "# ");
        for (size_t part = 0; part < set.count; part++)
            buffer_printf(&sheet->out, " %*.*s", each, each, part ? set.events[part]->name : "all");
    }
    buffer_add_text(&sheet->out, sheet->style->columns[0].kind == COLUMN_KEY ? "" : "\n");
}

static void add_headings(struct sheet *sheet)
{
    const struct report_style *style = sheet->style;
    const char *gap = style->separator ? style->separator : "  ";

    for (size_t i = 0; i < style->column_count; i++) {
        int width = (int)sheet->widths[i];

        buffer_printf(&sheet->out, style->columns[i].kind == COLUMN_KEY ? "%s%-*.*s" : "%s%*.*s",
                      i ? gap : "# ", width, width, heading_of(sheet, &style->columns[i]));
    }
    format_char(&sheet->out, '\n');
    if (style->separator)
        return;
    if (event_set_is_split(sheet->histogram->columns))
        add_part_headings(sheet);
    for (size_t i = 0; i < style->column_count; i++) {
        buffer_add_text(&sheet->out, i ? gap : "# ");
        format_repeat(&sheet->out, '.', sheet->widths[i]);
    }
    buffer_add_text(&sheet->out, "\n#\n");
}

/* With callees, where those are counted. A table for programs has plain bytes. */
static void add_size(struct sheet *sheet, const struct histogram_entry *entry, size_t column,
                     size_t width)
{
    struct buffer text = {0};

    if (sheet->style->separator)
        buffer_printf(&text, "%" PRIu64, entry->children[column].period);
    else
        amount_print(&text, entry->children[column].period,
                     sheet->histogram->columns.events[column]);
    format_text(&sheet->out, buffer_text(&text), width);
    vec_deinit(&text);
}

static void add_numbers(struct sheet *sheet, const struct histogram_entry *entry,
                        enum column_kind kind, size_t width)
{
    const struct histogram *histogram = sheet->histogram;
    const struct weight *weights = kind == COLUMN_CHILDREN ? entry->children : entry->self;
    size_t each = sheet->style->separator ? 2 : width / histogram->columns.count;

    for (size_t i = 0; i < histogram->columns.count; i++) {
        format_char(&sheet->out, ' ');
        if (kind < COLUMN_SAMPLES) {
            uint64_t period = weights[i].period;

            if (kind == COLUMN_KERNEL)
                period = histogram_self_in_kernel(histogram, entry)[i].period;
            else if (kind == COLUMN_USER)
                period -= histogram_self_in_kernel(histogram, entry)[i].period;
            format_percent(&sheet->out, period, histogram->totals[i].period, each - 2);
            format_char(&sheet->out, '%');
        } else if (kind == COLUMN_SIZE) {
            add_size(sheet, entry, i, each - 1);
        } else {
            format_decimal(&sheet->out,
                           kind == COLUMN_SAMPLES ? weights[i].samples : weights[i].period,
                           each - 1, ' ');
        }
    }
}

static void add_key(struct sheet *sheet, const struct histogram_entry *entry,
                    const struct report_column *column)
{
    const char *separator = sheet->style->separator;
    struct buffer *out = &sheet->out;
    size_t start = out->count;

    column->key->print(out, entry);
    if (column->width && out->count - start > column->width) {
        out->count = start + column->width;
        while (out->count > start && (out->items[out->count] & 0xc0) == 0x80)
            out->count--;
    }
    for (size_t i = start; separator && i < out->count; i++)
        if (out->items[i] == *separator)
            out->items[i] = '.';
}

/* perf pads every column, except a last one that holds a symbol or a source line. */
static bool is_ragged(const struct report_column *column)
{
    return column->kind == COLUMN_KEY && column->key->of_frame &&
           strcmp(column->key->name, "dso") != 0;
}

static void add_row(struct sheet *sheet, const struct histogram_entry *entry, bool ragged)
{
    const struct report_style *style = sheet->style;

    for (size_t i = 0; i < style->column_count; i++) {
        const struct report_column *column = &style->columns[i];

        if (!style->separator)
            buffer_add_text(&sheet->out, "  ");
        else if (i)
            buffer_add_text(&sheet->out, style->separator);

        size_t start = sheet->out.count;

        if (column->kind == COLUMN_KEY)
            add_key(sheet, entry, column);
        else
            add_numbers(sheet, entry, column->kind, sheet->widths[i]);
        if (!ragged || i + 1 < style->column_count)
            format_pad(&sheet->out, start, sheet->widths[i]);
    }
    format_char(&sheet->out, '\n');
}

struct entry_graph {
    struct histogram *histogram;
    const struct histogram_entry *entry;
};

static void fill_graph(const void *context, struct buffer *out, const void *hole)
{
    const struct report_style *style = context;
    const struct entry_graph *graph = hole;
    struct graph_heading heading;
    struct call_tree *calls = report_calls(style, graph->histogram, graph->entry, &heading);

    call_graph_print(out, calls, &style->graph, &heading);
    call_tree_destroy(calls);
}

static void add_calls(struct sheet *sheet, const struct histogram_entry *entry)
{
    struct histogram *histogram = sheet->histogram;

    if (!report_has_calls(sheet->style, histogram, entry)) {
        parallel_text_drain(sheet->writer);
        return;
    }
    histogram_index_calls(histogram);
    sheet->rows_in_work += histogram_row_count(entry);
    if (sheet->style->threads > WHOLE_TREES_AT_ONCE &&
        sheet->rows_in_work > WHOLE_TREES_AT_ONCE * histogram->profile->rows.count) {
        parallel_text_flush(sheet->writer);
        sheet->rows_in_work = histogram_row_count(entry);
    }
    *(struct entry_graph *)parallel_text_add_hole(sheet->writer) =
        (struct entry_graph){histogram, entry};
    parallel_text_submit(sheet->writer);
}

static void add_table(struct sheet *sheet, const struct profile *profile, struct event_set set)
{
    const struct report_style *style = sheet->style;
    bool ragged = is_ragged(&style->columns[style->column_count - 1]);

    sheet->histogram = histogram_create(profile, set, &style->histogram);
    measure(sheet);
    if (!style->quiet) {
        add_title(sheet);
        add_headings(sheet);
    }
    for (size_t i = 0; i < sheet->histogram->entries.count; i++) {
        const struct histogram_entry *entry = entry_at(sheet->histogram, i);

        if (report_shows(style, sheet->histogram, entry)) {
            add_row(sheet, entry, ragged);
            add_calls(sheet, entry);
        }
    }
    parallel_text_flush(sheet->writer);
    histogram_destroy(sheet->histogram);
}

static void add_level_headings(struct sheet *sheet, size_t depth)
{
    const struct report_column *columns = sheet->style->columns;
    struct buffer *out = &sheet->out;
    size_t start = out->count + 2;
    size_t i = 0;

    format_char(out, '#');
    format_repeat(out, ' ', LEVEL_INDENT * (depth - 1) + 1);
    for (; columns[i].kind != COLUMN_KEY; i++)
        buffer_printf(out, "%*s  ", (int)sheet->widths[i], heading_of(sheet, &columns[i]));

    size_t keys = out->count;

    for (size_t level = 0; level < depth; level++) {
        const char *heading = sheet->style->histogram.order.keys[level]->heading;

        buffer_printf(out, "%s%s", level ? " / " : "", heading + strspn(heading, " "));
    }

    size_t end = out->count;

    buffer_add_text(out, "\n# ");
    format_repeat(out, '.', keys - start - 2);
    buffer_add_text(out, "  ");
    format_repeat(out, '.', end - keys);
    buffer_add_text(out, "\n#\n");
}

static void add_level(struct sheet *sheet, const struct hierarchy *hierarchy, size_t level,
                      const struct hierarchy_node *node)
{
    const struct report_style *style = sheet->style;
    size_t below = hierarchy->depth - 1 - level;

    for (; node; node = node->next_sibling) {
        sheet->histogram = hierarchy->levels[level];
        if (below ? !report_is_large_enough(style, sheet->histogram, node->entry)
                  : !report_shows(style, sheet->histogram, node->entry))
            continue;
        format_repeat(&sheet->out, ' ', LEVEL_INDENT * level);
        for (size_t i = 0; style->columns[i].kind != COLUMN_KEY; i++) {
            buffer_add_text(&sheet->out, "  ");
            add_numbers(sheet, node->entry, style->columns[i].kind, sheet->widths[i]);
        }
        format_repeat(&sheet->out, ' ', LEVEL_INDENT * (hierarchy->depth - 1) + 2);
        style->histogram.order.keys[level]->print(&sheet->out, node->entry);
        format_char(&sheet->out, '\n');
        if (below)
            add_level(sheet, hierarchy, level + 1, node->first_child);
        else
            add_calls(sheet, node->entry);
    }
}

static void add_hierarchy(struct sheet *sheet, const struct profile *profile, struct event_set set)
{
    struct hierarchy hierarchy;

    hierarchy_init(&hierarchy, profile, set, &sheet->style->histogram);
    sheet->histogram = hierarchy.levels[0];
    measure(sheet);
    if (!sheet->style->quiet) {
        add_title(sheet);
        add_level_headings(sheet, hierarchy.depth);
    }
    add_level(sheet, &hierarchy, 0, hierarchy.root.first_child);
    parallel_text_flush(sheet->writer);
    hierarchy_deinit(&hierarchy);
}

static void add_heap(struct buffer *out, const struct heap_summary *heap)
{
    struct buffer lines = {0};

    heap_add_text(&lines, heap);
    buffer_add_text(out, "#\n");
    for (const char *line = buffer_text(&lines); *line; line += strcspn(line, "\n") + 1)
        buffer_printf(out, "#%s%.*s\n", *line == '\n' ? "" : " ", (int)strcspn(line, "\n"), line);
    vec_deinit(&lines);
}

static void add_trust(struct buffer *out, const struct profile *profile)
{
    struct stack_tally stacks = trust_stacks(profile);
    struct buffer lines = {0};

    notes_describe_limits(profile, &lines);
    if (stacks.unwound && stacks.whole == stacks.unwound)
        buffer_add_text(&lines, "Stacks: 100.00% are whole\n");
    if (lines.count)
        buffer_add_text(out, "#\n");
    for (const char *line = buffer_text(&lines); *line;) {
        int length = (int)strcspn(line, "\n");

        buffer_printf(out, "# %.*s\n", length, line);
        line += length + (line[length] != '\0');
    }
    if (lines.count)
        buffer_add_text(out, "#\n");
    vec_deinit(&lines);
}

struct trust_job {
    const struct profile *profile;
    struct buffer *text;
};

static void write_trust(void *context, void *job)
{
    const struct trust_job *trust = job;

    (void)context;
    add_trust(trust->text, trust->profile);
}

/* Source lines ask the objects, as the notes on trust do, and only one thread may. */
static bool asks_objects(const struct report_style *style)
{
    const struct sort_order *order = &style->histogram.order;

    return style->histogram.call_key != CALLS_BY_FUNCTION || sort_order_has(order, "srcline") ||
           sort_order_has(order, "srcfile");
}

/* The notes take several passes over all rows, so another thread writes them while the tables are
 * made. NULL if it may not. */
static struct work_queue *start_trust(struct buffer *text, const struct profile *profile,
                                      const struct report_style *style)
{
    static const struct job_type type = {.work = write_trust, .size = sizeof(struct trust_job)};

    if (style->quiet || style->threads < 2 || asks_objects(style))
        return NULL;

    struct work_queue *queue = work_queue_create(&type, NULL, 1);

    *(struct trust_job *)work_queue_next(queue) = (struct trust_job){profile, text};
    work_queue_submit(queue);
    return queue;
}

void report_print_text(FILE *file, const struct profile *profile, const struct report_style *style)
{
    static const struct hole_type graph = {.fill = fill_graph, .size = sizeof(struct entry_graph)};
    struct sheet sheet = {.style = style};
    struct event_set *sets;
    size_t count = histogram_event_sets(profile, style->group, &sets);

    /* Other keys ask the objects for source lines, which only one thread may do. */
    sheet.writer =
        parallel_text_create(&sheet.out, file, &graph, style,
                             style->histogram.call_key == CALLS_BY_FUNCTION ? style->threads : 1);
    if (!style->quiet && heap_summary_of(profile))
        add_heap(&sheet.out, heap_summary_of(profile));
    if (!style->quiet)
        buffer_printf(&sheet.out, "#\n# Total Lost Samples: %" PRIu64 "\n#\n",
                      trust_lost_samples(profile));

    struct buffer trust = {0};
    struct work_queue *trust_writer = start_trust(&trust, profile, style);

    for (size_t i = 0; i < count; i++) {
        (style->hierarchy ? add_hierarchy : add_table)(&sheet, profile, sets[i]);
        buffer_add_text(&sheet.out, "\n\n");
    }
    work_queue_destroy(trust_writer);
    if (!trust_writer && !style->quiet)
        add_trust(&trust, profile);
    buffer_add(&sheet.out, trust.items, trust.count);
    vec_deinit(&trust);
    parallel_text_destroy(sheet.writer);
    vec_deinit(&sheet.out);
    free(sets);
}
