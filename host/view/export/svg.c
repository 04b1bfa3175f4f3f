/* A flame graph for each event, as a picture that needs no script. The notes stand above them. */
#include <inttypes.h>

#include "host/base/memory.h"
#include "host/base/text.h"
#include "host/view/common/amounts.h"
#include "host/view/common/paths.h"
#include "host/view/export/export.h"

enum { WIDTH = 1200, MARGIN = 12, ROW = 18, HEADING = 44, TEXT_INSET = 4 };

static const double glyph_width = 7.25;
static const double least_width = 0.2;

struct graph {
    const struct event *event;
    struct path_table table;
    unsigned rows;
    bool by_period;
};

static double share_of(const struct graph *graph, const struct path_node *path)
{
    struct weight all = graph->table.root->total;

    return graph->by_period ? (double)path->total.period / (double)all.period
                            : (double)path->total.samples / (double)all.samples;
}

static double width_of(const struct graph *graph, const struct path_node *path)
{
    return share_of(graph, path) * (WIDTH - 2 * MARGIN);
}

static void graph_init(struct graph *graph, const struct profile *profile)
{
    path_table_init(&graph->table, FUNCTIONS_BY_NAME);
    vec_each(row, &profile->rows)
        if (row->event == graph->event)
            path_add_weight(path_of_row(&graph->table, graph->table.root, row), row->weight);
    path_table_sort(&graph->table);
    vec_each(path, &graph->table.paths)
        if ((*path)->depth >= graph->rows && width_of(graph, *path) >= least_width)
            graph->rows = (*path)->depth + 1;
}

static void add_colour(struct buffer *out, const struct path_function *function)
{
    unsigned hash = function ? (unsigned)hash_bytes(function->name, strlen(function->name)) : 0;
    unsigned shade = (hash >> 8) % 40;

    if (function && function->kind == FUNCTION_USER)
        buffer_printf(out, "#f8%02x%02x", 150 + hash % 60, 90 + shade);
    else if (function && function->kind == FUNCTION_KERNEL)
        buffer_printf(out, "#%02x%02xf0", 125 + shade, 180 + hash % 30);
    else
        buffer_add_text(out, "#d4d7dd");
}

static void add_label(struct buffer *out, const char *name, size_t room)
{
    char *label = memory_strdup(name);

    if (strlen(label) > room) {
        size_t cut = room - 2;

        while (cut && (label[cut] & 0xc0) == 0x80)
            cut--;
        memcpy(label + cut, "..", sizeof "..");
    }
    text_add_xml(out, label);
    free(label);
}

static void add_box(struct buffer *out, const struct graph *graph, const struct path_node *path,
                    double x, unsigned y)
{
    const char *name = path->function ? path->function->name : "all";
    double width = width_of(graph, path);
    double room = (width - 2 * TEXT_INSET) / glyph_width;

    buffer_add_text(out, "<g><title>");
    text_add_xml(out, name);
    buffer_add_text(out, " (");
    if (graph->by_period && graph->event->traits.unit == UNIT_BYTES)
        amount_print_size(out, path->total.period);
    else
        buffer_printf(out, "%" PRIu64 " samples", path->total.samples);
    buffer_printf(out, ", %.2f%%)</title>", 100 * share_of(graph, path));
    buffer_printf(out, "<rect x=\"%.1f\" y=\"%u\" width=\"%.1f\" height=\"%d\" rx=\"2\" fill=\"", x,
                  y, width > 2 ? width - 0.7 : width, ROW - 1);
    add_colour(out, path->function);
    buffer_add_text(out, "\"/>");
    if (room >= 4) {
        buffer_printf(out, "<text x=\"%.1f\" y=\"%u\">", x + TEXT_INSET, y + ROW - 5);
        add_label(out, name, (size_t)room);
        buffer_add_text(out, "</text>");
    }
    buffer_add_text(out, "</g>\n");
}

static void add_heading(struct export_job *job, const struct graph *graph, unsigned top)
{
    struct weight all = graph->table.root->total;

    buffer_printf(&job->out, "<text x=\"%d\" y=\"%u\" font-family=\"sans-serif\" font-size=\"16\">",
                  MARGIN, top + HEADING - 16);
    text_add_xml(&job->out, graph->event->name);
    buffer_printf(&job->out, ": %" PRIu64 " samples, ", all.samples);
    amount_print_with_unit(&job->out, all.period, graph->event);
    buffer_add_text(&job->out, "</text>\n");
}

static unsigned height_of(const struct graph *graph)
{
    return HEADING + graph->rows * ROW + MARGIN;
}

static void add_graph(struct export_job *job, const struct graph *graph, unsigned top)
{
    /* Where the next box of each row starts. */
    double *edges = memory_alloc(graph->rows + 1, sizeof *edges);

    add_heading(job, graph, top);
    edges[0] = MARGIN;
    vec_each(each, &graph->table.paths) {
        const struct path_node *path = *each;

        if (path->depth >= graph->rows)
            continue;

        double x = edges[path->depth];

        edges[path->depth] += width_of(graph, path);
        edges[path->depth + 1] = x;
        if (width_of(graph, path) >= least_width)
            add_box(&job->out, graph, path, x,
                    top + HEADING + (graph->rows - 1 - path->depth) * ROW);
        export_drain(job);
    }
    free(edges);
}

/* How much of a text fits in a row: whole words if possible, and always whole characters. */
static size_t row_length(const char *text, size_t room)
{
    if (strlen(text) <= room)
        return strlen(text);

    const char *space = memrchr(text, ' ', room);

    if (space)
        return (size_t)(space + 1 - text);
    while (room > 1 && (text[room] & 0xc0) == 0x80)
        room--;
    return room;
}

/* Appends a row of text for each note, or several for a long one. Returns the height of them all.
 */
static unsigned add_notes(struct buffer *out, char *notes)
{
    size_t room = (size_t)((WIDTH - 2 * MARGIN) / glyph_width);
    unsigned height = 0;

    notes_each(line, notes) {
        buffer_add_text(out, "<text class=\"note\" fill=\"#a3360a\" xml:space=\"preserve\">");
        while (*line) {
            size_t length = row_length(line, room);
            char *row = memory_printf("%.*s", (int)length, line);

            height += ROW;
            buffer_printf(out, "<tspan x=\"%d\" y=\"%u\">", MARGIN, height);
            text_add_xml(out, row);
            buffer_add_text(out, "</tspan>");
            free(row);
            line += length;
        }
        buffer_add_text(out, "</text>\n");
    }
    return height;
}

bool export_svg(struct export_job *job, struct error *error)
{
    VEC(struct graph) graphs = {0};
    struct shown_events events;
    struct buffer notes = {0};
    unsigned top = add_notes(&notes, export_notes(job));
    unsigned height = top;

    (void)error;
    shown_events_init(&events, job->profile);
    vec_each(event, &events)
        vec_push(&graphs, (struct graph){.event = *event, .by_period = export_weighs(job, *event)});
    vec_deinit(&events);
    vec_each(graph, &graphs) {
        graph_init(graph, job->profile);
        height += height_of(graph);
    }
    height += graphs.count ? 0 : HEADING;
    buffer_printf(&job->out,
                  "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
                  "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%d\" height=\"%u\" "
                  "viewBox=\"0 0 %d %u\" font-family=\"monospace\" font-size=\"12\" "
                  "fill=\"#1c2028\">\n<style>g:hover rect { stroke: #1c2028 }</style>\n"
                  "<path d=\"M0 0H%dV%uH0z\" fill=\"#fff\"/>\n",
                  WIDTH, height, WIDTH, height, WIDTH, height);
    buffer_add(&job->out, notes.items, notes.count);
    if (!graphs.count)
        buffer_printf(&job->out, "<text x=\"%d\" y=\"%u\">No samples</text>\n", MARGIN, top + ROW);
    vec_each(graph, &graphs) {
        add_graph(job, graph, top);
        top += height_of(graph);
        path_table_deinit(&graph->table);
    }
    buffer_add_text(&job->out, "</svg>\n");
    vec_deinit(&notes);
    vec_deinit(&graphs);
    return true;
}
