#include <inttypes.h>

#include "host/base/memory.h"
#include "host/profile/histogram.h"
#include "host/view/common/format.h"
#include "host/view/text/c2c_text.h"

enum { GAP = 2, ADDRESS_WIDTH = 18, SYMBOL_WIDTH = 30, RULE_WIDTH = 70, NODE_SHARES_WIDTH = 21 };

#define LOADS_PLACED                                                            \
    (LOADS_PAST_LAST_LEVEL | ACCESSES(LOADS_FILL_BUFFER) | ACCESSES(LOADS_L1) | \
     ACCESSES(LOADS_L2) | ACCESSES(LOADS_LAST_LEVEL) | ACCESSES(LOADS_LOCAL_HITM))
#define STORES_PLACED \
    (ACCESSES(STORES_L1_HIT) | ACCESSES(STORES_L1_MISS) | ACCESSES(STORES_UNKNOWN_LEVEL))

/* A line, or one of its uses. */
struct c2c_row {
    const struct cachelines *lines;
    const struct c2c_style *style;
    size_t index; /* Of the line. */
    const struct cacheline *line;
    const struct cacheline_use *use; /* Or NULL. */
    const struct access_tally *tally;
    const struct access_counts *whole; /* What its shares are of. */
};

struct c2c_column {
    /* An upper heading also spans the columns after it whose own is NULL. */
    const char *upper, *lower;
    size_t width; /* The least. */
    void (*print)(struct buffer *out, const struct c2c_row *row, const struct c2c_column *column);
    access_set counts;
    const char *key; /* The sort key that prints it, aligned to the left; or NULL. */
};

struct c2c_columns {
    struct c2c_column *items;
    size_t count, capacity;
};

#define CELL(name)                                                                          \
    static void name(struct buffer *out, const struct c2c_row *row __attribute__((unused)), \
                     const struct c2c_column *column __attribute__((unused)))

static double percent(uint64_t part, uint64_t whole)
{
    return whole ? 100.0 * (double)part / (double)whole : 0;
}

CELL(print_count)
{
    format_decimal(out, access_counts_sum(&row->tally->counts, column->counts), 0, ' ');
}

CELL(print_share)
{
    buffer_printf(out, "%.2f%%",
                  percent(access_counts_sum(&row->tally->counts, column->counts),
                          access_counts_sum(row->whole, column->counts)));
}

CELL(print_index)
{
    if (!row->use)
        format_decimal(out, row->index, 0, ' ');
}

CELL(print_address)
{
    buffer_printf(out, "0x%" PRIx64, row->use ? row->use->offset : row->line->address);
}

/* Adds a number to a list such as "0-3,8" that began at `start`. They come in ascending order. */
static void add_to_list(struct buffer *out, size_t start, int before, int number, int after)
{
    bool goes_on = out->count > start && (int64_t)before + 1 == number;

    if (!goes_on)
        buffer_printf(out, "%s%d", out->count > start ? "," : "", number);
    else if ((int64_t)number + 1 != after)
        buffer_printf(out, "-%d", number);
}

static void add_list(struct buffer *out, const int *numbers, size_t count)
{
    size_t start = out->count;

    for (size_t i = 0; i < count; i++)
        add_to_list(out, start, numbers[i ? i - 1 : 0], numbers[i],
                    numbers[i + 1 < count ? i + 1 : i]);
}

CELL(print_memory_nodes)
{
    add_list(out, row->tally->memory_nodes.items, row->tally->memory_nodes.count);
    if (!row->tally->memory_nodes.count)
        buffer_add_text(out, "N/A");
}

CELL(print_physical_changes)
{
    format_decimal(out, row->tally->physical_changes, 0, ' ');
}

CELL(print_pid)
{
    format_signed(out, row->use->task->pid, 0);
}

CELL(print_ip)
{
    buffer_printf(out, "0x%" PRIx64, row->use->ip);
}

CELL(print_latency)
{
    double mean = 0;

    vec_each(latency, &row->use->latencies)
        if (ACCESSES(latency->kind) == column->counts)
            mean = (double)latency->sum / (double)latency->loads;
    buffer_printf(out, "%.0f", mean);
}

CELL(print_cpu_count)
{
    format_decimal(out, row->use->cpus.count, 0, ' ');
}

CELL(print_key)
{
    const struct sort_key *key = sort_key_find(column->key, strlen(column->key));
    size_t start = out->count;

    key->print(out, &(struct histogram_entry){.task = row->use->task, .frame = row->use->frame});
    if (row->style->full_symbols || !key->of_frame || strcmp(key->name, "dso") == 0 ||
        out->count - start <= SYMBOL_WIDTH)
        return;
    for (out->count = start + SYMBOL_WIDTH;
         out->count > start && (out->items[out->count] & 0xc0) == 0x80;)
        out->count--;
}

static void add_node_share(struct buffer *out, uint64_t part, uint64_t whole)
{
    if (whole)
        buffer_printf(out, " %5.1f%%", percent(part, whole));
    else
        buffer_printf(out, " %6s", "n/a");
}

/* False if none of the node's CPUs has a part in the use. */
static bool add_node(struct buffer *out, const struct c2c_row *row, int node, bool is_first)
{
    const struct access_counts *counts = &row->tally->counts;
    VEC(int) cpus = {0};
    uint64_t contended = 0, stores = 0;

    vec_each(cpu, &row->use->cpus) {
        if (topology_node_of_cpu(&row->lines->recording->topology, cpu->cpu) != node)
            continue;
        vec_push(&cpus, cpu->cpu);
        contended += cpu->contended;
        stores += cpu->stores;
    }
    if (!cpus.count)
        return false;
    buffer_printf(out, "%s%2d", is_first ? "" : " ", node);
    if (row->style->node_detail == NODES_WITH_SHARES) {
        buffer_printf(out, "{%2zu", cpus.count);
        add_node_share(out, contended, access_counts_sum(counts, row->style->display->contention));
        add_node_share(out, stores, counts->of[STORES]);
        format_char(out, '}');
    } else if (row->style->node_detail == NODES_WITH_CPUS) {
        format_char(out, '{');
        add_list(out, cpus.items, cpus.count);
        format_char(out, '}');
    }
    vec_deinit(&cpus);
    return true;
}

CELL(print_cpu_nodes)
{
    int last = 0;
    bool is_first = true;

    vec_each(cpu, &row->use->cpus) {
        int node = topology_node_of_cpu(&row->lines->recording->topology, cpu->cpu);

        last = node > last ? node : last;
    }
    for (int node = 0; node <= last; node++) {
        if (add_node(out, row, node, is_first))
            is_first = false;
        else if (row->style->node_detail == NODES_WITH_SHARES)
            format_repeat(out, ' ', NODE_SHARES_WIDTH);
    }
}

static void add_columns(struct c2c_columns *columns, const struct c2c_column *more, size_t count)
{
    for (size_t i = 0; i < count; i++)
        vec_push(columns, more[i]);
}

#define COLUMNS(columns, ...)                                      \
    add_columns(columns, (const struct c2c_column[]){__VA_ARGS__}, \
                COUNT_OF(((const struct c2c_column[]){__VA_ARGS__})))
#define COUNTED(upper, lower, width, set)           \
    {                                               \
        upper, lower, width, print_count, set, NULL \
    }
#define SHARED(upper, lower, set)               \
    {                                           \
        upper, lower, 7, print_share, set, NULL \
    }
#define OTHER(upper, lower, width, print)   \
    {                                       \
        upper, lower, width, print, 0, NULL \
    }

/* The loads that the tables have columns for: HITMs, or else those from a peer. */
struct contention_names {
    access_set local, remote;
    const char *of_lines[3], *of_uses[3], *of_latencies[2];
};

static const struct contention_names *names_of(const struct c2c_style *style)
{
    static const struct contention_names hitm = {
        ACCESSES(LOADS_LOCAL_HITM),
        ACCESSES(LOADS_REMOTE_HITM),
        {"------- Load Hitm -------", "LclHitm", "RmtHitm"},
        {"----- HITM -----", "RmtHitm", "LclHitm"},
        {"rmt hitm", "lcl hitm"}};
    static const struct contention_names peer = {ACCESSES(LOADS_LOCAL_PEER),
                                                 ACCESSES(LOADS_REMOTE_PEER),
                                                 {"------- Load Peer -------", "Local", "Remote"},
                                                 {"-- Peer Snoop --", "Rmt", "Lcl"},
                                                 {"rmt peer", "lcl peer"}};

    return style->display->contention == LOADS_PEER ? &peer : &hitm;
}

/* clang-format off */
static void choose_line_columns(struct c2c_columns *columns, const struct c2c_style *style)
{
    const struct c2c_display *display = style->display;
    const struct contention_names *names = names_of(style);

    COLUMNS(columns,
            OTHER("", "Index", 5, print_index),
            OTHER("----------- Cacheline ----------", "Address", ADDRESS_WIDTH, print_address),
            OTHER(NULL, "Node", 4, print_memory_nodes),
            OTHER(NULL, "PA cnt", 6, print_physical_changes),
            SHARED(display->heading[0], display->heading[1], display->contention),
            COUNTED(names->of_lines[0], "Total", 7, names->local | names->remote),
            COUNTED(NULL, names->of_lines[1], 7, names->local),
            COUNTED(NULL, names->of_lines[2], 7, names->remote),
            COUNTED("Total", "records", 7, LOADS_PLACED | STORES_PLACED),
            COUNTED("Total", "Loads", 7, LOADS_PLACED),
            COUNTED("Total", "Stores", 7, ACCESSES(STORES)),
            COUNTED("--------- Stores --------", "L1Hit", 7, ACCESSES(STORES_L1_HIT)),
            COUNTED(NULL, "L1Miss", 7, ACCESSES(STORES_L1_MISS)),
            COUNTED(NULL, "N/A", 7, ACCESSES(STORES_UNKNOWN_LEVEL)),
            COUNTED("----- Core Load Hit -----", "FB", 7, ACCESSES(LOADS_FILL_BUFFER)),
            COUNTED(NULL, "L1", 7, ACCESSES(LOADS_L1)),
            COUNTED(NULL, "L2", 7, ACCESSES(LOADS_L2)),
            COUNTED("- LLC Load Hit --", "LclHit", 8, ACCESSES(LOADS_LAST_LEVEL)),
            COUNTED(NULL, "LclHitm", 7, ACCESSES(LOADS_LOCAL_HITM)),
            COUNTED("- RMT Load Hit --", "RmtHit", 8, ACCESSES(LOADS_REMOTE_HIT)),
            COUNTED(NULL, "RmtHitm", 7, ACCESSES(LOADS_REMOTE_HITM)),
            COUNTED("--- Load Dram ----", "Lcl", 8, ACCESSES(LOADS_LOCAL_RAM)),
            COUNTED(NULL, "Rmt", 8, ACCESSES(LOADS_REMOTE_RAM)));
}

/* A line has its counts in these first columns, and its uses their shares of those. */
static void choose_first_columns(struct c2c_columns *columns, const struct c2c_style *style)
{
    const struct contention_names *names = names_of(style);

    COLUMNS(columns,
            OTHER("", "Num", 5, print_index),
            SHARED(names->of_uses[0], names->of_uses[1], names->remote),
            SHARED(NULL, names->of_uses[2], names->local),
            SHARED("------- Store Refs ------", "L1 Hit", ACCESSES(STORES_L1_HIT)),
            SHARED(NULL, "L1 Miss", ACCESSES(STORES_L1_MISS)),
            SHARED(NULL, "N/A", ACCESSES(STORES_UNKNOWN_LEVEL)),
            OTHER("--------- Data address ---------", "Offset", ADDRESS_WIDTH, print_address));
}

static void choose_use_columns(struct c2c_columns *columns, const struct c2c_style *style,
                               unsigned coalesce)
{
    const struct contention_names *names = names_of(style);
    const char *shares = names->local & LOADS_PEER ? "Node{cpus %peers %stores}"
                                                   : "Node{cpus %hitms %stores}";
    const char *nodes[] = {"Node", shares, "Node{cpu list}"};

    choose_first_columns(columns, style);
    COLUMNS(columns,
            OTHER(NULL, "Node", 4, print_memory_nodes),
            OTHER(NULL, "PA cnt", 6, print_physical_changes));
    if (coalesce & COALESCE_PID)
        COLUMNS(columns, OTHER("", "Pid", 7, print_pid));
    if (coalesce & COALESCE_TID)
        COLUMNS(columns, {"", "Tid", 0, print_key, 0, "tid"});
    if (coalesce & COALESCE_IADDR)
        COLUMNS(columns, OTHER("", "Code address", ADDRESS_WIDTH, print_ip));
    COLUMNS(columns,
            {"---------- cycles ----------", names->of_latencies[0], 8, print_latency, names->remote, NULL},
            {NULL, names->of_latencies[1], 8, print_latency, names->local, NULL},
            {NULL, "load", 8, print_latency, ACCESSES(LOADS), NULL},
            COUNTED("Total", "records", 7, LOADS_PLACED | STORES_PLACED),
            OTHER("cpu", "cnt", 8, print_cpu_count));
    if (coalesce & COALESCE_IADDR)
        COLUMNS(columns, {"", "Symbol", 0, print_key, 0, "sym"});
    if (coalesce & (COALESCE_IADDR | COALESCE_DSO))
        COLUMNS(columns, {"Shared", "Object", 0, print_key, 0, "dso"});
    if (coalesce & COALESCE_IADDR && style->shows_source)
        COLUMNS(columns, {"", "Source:Line", 0, print_key, 0, "srcline"});
    COLUMNS(columns, OTHER("", nodes[style->node_detail], 4, print_cpu_nodes));
}
/* clang-format on */

static struct c2c_row line_row(const struct cachelines *lines, const struct c2c_style *style,
                               size_t index)
{
    const struct cacheline *line = lines->shown.items[index];

    return (struct c2c_row){lines, style, index, line, NULL, &line->tally, &lines->all};
}

static struct c2c_row use_row(struct c2c_row row, const struct cacheline_use *use)
{
    row.use = use;
    row.whole = &row.line->tally.counts;
    row.tally = &use->tally;
    return row;
}

/* The last column is ragged. */
static void widen(struct c2c_columns *columns, const struct c2c_row *row)
{
    struct buffer cell = {0};

    for (struct c2c_column *column = columns->items; column < vec_last(columns); column++) {
        size_t heading = strlen(column->lower);

        cell.count = 0;
        column->print(&cell, row, column);
        column->width = cell.count > column->width ? cell.count : column->width;
        column->width = heading > column->width ? heading : column->width;
    }
    vec_deinit(&cell);
}

static void add_headings(struct buffer *out, const struct c2c_columns *columns)
{
    const struct c2c_column *end = columns->items + columns->count;

    vec_each(column, columns) {
        size_t width = column->width;

        for (const struct c2c_column *next = column + 1; next < end && !next->upper; next++)
            width += GAP + next->width;
        if (column->upper)
            buffer_printf(out, "%c %*s", column == columns->items ? '#' : ' ', (int)width,
                          column->upper);
    }
    vec_each(column, columns)
        buffer_printf(out, "%s %*s", column == columns->items ? "\n#" : " ", (int)column->width,
                      column->lower);
    vec_each(column, columns) {
        buffer_add_text(out, column == columns->items ? "\n# " : "  ");
        format_repeat(out, '.', column->width);
    }
    buffer_add_text(out, "\n#\n");
}

static void add_row(struct buffer *out, const struct c2c_columns *columns,
                    const struct c2c_row *row)
{
    struct buffer cell = {0};

    vec_each(column, columns) {
        int width = column->print == print_cpu_nodes ? 0 : (int)column->width;

        cell.count = 0;
        column->print(&cell, row, column);
        buffer_printf(out, "  %*s", column->key ? -width : width, buffer_text(&cell));
    }
    format_char(out, '\n');
    vec_deinit(&cell);
}

static void add_calls(struct buffer *out, const struct c2c_row *row)
{
    const struct c2c_style *style = row->style;
    struct graph_heading heading = {0};

    if (!row->use->stacks.count || style->graph.mode == GRAPH_NONE)
        return;

    struct call_tree *tree = call_tree_create();

    tree->key = style->call_key;
    vec_each(each, &row->use->stacks) {
        call_tree_add_marked(tree, each->stack, 0, each->stack->depth - 1, style->calls_outward,
                             each->weight);
        weight_add(&heading.entry, each->weight);
    }
    heading.total = heading.entry.period;
    call_graph_print(out, tree, &style->graph, &heading);
    call_tree_destroy(tree);
}

static void add_rule(struct buffer *out)
{
    format_repeat(out, ' ', GAP);
    format_repeat(out, '-', RULE_WIDTH);
    format_char(out, '\n');
}

static void add_lines(struct buffer *out, FILE *file, const struct cachelines *lines,
                      const struct c2c_style *style)
{
    struct c2c_columns columns = {0};

    choose_line_columns(&columns, style);
    for (size_t i = 0; i < lines->shown.count; i++) {
        struct c2c_row row = line_row(lines, style, i);

        widen(&columns, &row);
    }
    add_headings(out, &columns);
    for (size_t i = 0; i < lines->shown.count; i++) {
        struct c2c_row row = line_row(lines, style, i);

        add_row(out, &columns, &row);
        format_drain(out, file);
    }
    vec_deinit(&columns);
}

static void add_uses(struct buffer *out, FILE *file, const struct cachelines *lines,
                     const struct c2c_style *style)
{
    struct c2c_columns of_line = {0}, of_use = {0};

    choose_first_columns(&of_line, style);
    vec_each(column, &of_line)
        if (column->print == print_share)
            column->print = print_count;
    choose_use_columns(&of_use, style, lines->options.coalesce);
    for (size_t i = 0; i < lines->shown.count; i++) {
        vec_each(use, &lines->shown.items[i]->uses) {
            struct c2c_row row = use_row(line_row(lines, style, i), *use);

            widen(&of_use, &row);
        }
    }
    if (lines->shown.count)
        add_headings(out, &of_use);
    for (size_t i = 0; i < lines->shown.count; i++) {
        struct c2c_row line = line_row(lines, style, i);

        buffer_add_text(out, i ? "\n" : "");
        add_rule(out);
        add_row(out, &of_line, &line);
        add_rule(out);
        vec_each(use, &line.line->uses) {
            struct c2c_row row = use_row(line, *use);

            add_row(out, &of_use, &row);
            add_calls(out, &row);
        }
        format_drain(out, file);
    }
    vec_deinit(&of_line);
    vec_deinit(&of_use);
}

void c2c_print_tables(FILE *file, const struct cachelines *lines, const struct c2c_style *style)
{
    struct buffer out = {0};

    format_char(&out, '\n');
    c2c_add_banner(&out, 11, "Shared Data Cache Line Table");
    buffer_add_text(&out, "#\n");
    add_lines(&out, file, lines, style);
    format_char(&out, '\n');
    c2c_add_banner(&out, 6, "Shared Cache Line Distribution Pareto");
    buffer_add_text(&out, "#\n");
    add_uses(&out, file, lines, style);
    format_flush(&out, file);
    vec_deinit(&out);
}
