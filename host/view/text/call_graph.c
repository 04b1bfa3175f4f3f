#include "host/view/text/call_graph.h"

#include "host/profile/source_line.h"
#include "host/view/common/format.h"

enum { MARGIN = 12, TRUNK_INDENT = 3, LEVEL_INDENT = 11, FLAT_INDENT = 16 };

struct drawing {
    struct buffer *out;
    const struct graph_style *style;
    uint64_t total;
    enum call_key key;
    struct buffer prefix; /* The margin, and a bar for each level that has more branches to come. */
};

static uint64_t min_period(const struct graph_style *style, uint64_t whole)
{
    return (uint64_t)((double)whole * (style->min_percent / 100));
}

bool call_graph_may_show(const struct graph_style *style, const struct graph_heading *heading)
{
    return style->mode == GRAPH_FRACTAL ||
           (style->mode != GRAPH_NONE &&
            heading->entry.period >= min_period(style, heading->total));
}

static struct weight weight_less(struct weight whole, struct weight part)
{
    return (struct weight){whole.samples - part.samples, whole.period - part.period};
}

static struct weight weight_of_children(const struct call_node *node)
{
    return weight_less(node->total, node->self);
}

void call_graph_arrange(struct call_tree *tree, const struct graph_style *style, uint64_t total)
{
    call_tree_grow(tree, style->mode == GRAPH_FRACTAL ? 0 : min_period(style, total));
    for (struct call_node *node = &tree->root; node; node = call_node_next(node)) {
        uint64_t least = min_period(
            style, style->mode == GRAPH_FRACTAL ? weight_of_children(node).period : total);

        for (struct call_node **link = &node->first_child; *link;) {
            if ((*link)->total.period < least)
                *link = (*link)->next_sibling;
            else
                link = &(*link)->next_sibling;
        }
    }
    call_tree_sort(tree);
}

static void add_value(const struct drawing *drawing, struct weight weight, uint64_t whole)
{
    enum graph_value value = drawing->style->value;

    if (value == GRAPH_PERCENT) {
        format_percent(drawing->out, weight.period, whole, 0);
        format_char(drawing->out, '%');
    } else {
        format_decimal(drawing->out, value == GRAPH_PERIOD ? weight.period : weight.samples, 0,
                       ' ');
    }
}

static void add_label(const struct drawing *drawing, const struct call_node *node)
{
    const struct symbol *symbol = node->frame->symbol;

    call_node_label(drawing->out, node);
    if (drawing->key == CALLS_BY_FUNCTION || !symbol)
        return;

    struct source_line line = frame_source_line(node->frame, false);

    if (line.name) {
        buffer_printf(drawing->out, " %s:%u", line.name, line.line);
    } else if (drawing->key == CALLS_BY_ADDRESS && !symbol->inlined) {
        buffer_add_text(drawing->out, " +");
        format_decimal(drawing->out, node->frame->address - symbol->start, 0, ' ');
    }
}

static void start_line(const struct drawing *drawing)
{
    buffer_add(drawing->out, drawing->prefix.items, drawing->prefix.count);
}

/* The child that every path through a node goes on to, or NULL. */
static const struct call_node *sole_child(const struct call_node *node)
{
    const struct call_node *child = node->first_child;

    return child && child->total.samples == node->total.samples ? child : NULL;
}

/* Prints a node and the calls that follow it without a fork, one under the other. Returns the last.
 */
static const struct call_node *draw_run(const struct drawing *drawing, const struct call_node *node)
{
    for (;; node = sole_child(node)) {
        add_label(drawing, node);
        format_char(drawing->out, '\n');
        if (!sole_child(node))
            return node;
        start_line(drawing);
    }
}

static void start_branch(const struct drawing *drawing, char bar, struct weight weight,
                         uint64_t whole)
{
    start_line(drawing);
    format_char(drawing->out, bar);
    buffer_add_text(drawing->out, "--");
    add_value(drawing, weight, whole);
    buffer_add_text(drawing->out, "--");
}

/* `shared` is what the branches divide between them in a fractal graph. */
static void draw_branches(struct drawing *drawing, const struct call_node *parent,
                          struct weight shared)
{
    bool fractal = drawing->style->mode == GRAPH_FRACTAL;
    uint64_t whole = fractal ? shared.period : drawing->total;
    struct weight rest = shared;
    uint64_t drawn = 0;

    for (const struct call_node *node = parent->first_child, *next; node; node = next) {
        next = ++drawn == drawing->style->max_branches ? NULL : node->next_sibling;
        rest = weight_less(rest, node->total);

        char bar = next || (fractal && rest.period) ? '|' : ' ';

        start_line(drawing);
        buffer_add_text(drawing->out, "|          \n");
        start_branch(drawing, bar, node->total, whole);
        format_char(&drawing->prefix, bar);
        format_repeat(&drawing->prefix, ' ', LEVEL_INDENT - 1);

        const struct call_node *last = draw_run(drawing, node);

        draw_branches(drawing, last, weight_of_children(last));
        drawing->prefix.count -= LEVEL_INDENT;
    }
    if (fractal && drawn && rest.period) {
        start_branch(drawing, ' ', rest, whole);
        buffer_add_text(drawing->out, "[...]\n");
    }
}

static bool is_named(const struct call_node *node, const struct frame *named)
{
    return named && node->frame != &call_frame_incomplete && node->frame->symbol == named->symbol &&
           (named->symbol || node->frame->address == named->address);
}

static void draw_graph(struct drawing *drawing, const struct call_node *root,
                       const struct graph_heading *heading)
{
    const struct call_node *trunk = root->first_child;
    size_t start = drawing->out->count;

    format_repeat(&drawing->prefix, ' ', MARGIN);
    /* Frames that all of the entry's chains start with are printed without a percentage. */
    if (trunk && !trunk->next_sibling && trunk->total.period == heading->entry.period) {
        root = trunk;
        if (is_named(trunk, heading->named))
            trunk = sole_child(trunk);
        if (trunk) {
            start_line(drawing);
            buffer_add_text(drawing->out, "|\n");
            start_line(drawing);
            buffer_add_text(drawing->out, "---");
            format_repeat(&drawing->prefix, ' ', TRUNK_INDENT);
            root = draw_run(drawing, trunk);
        }
    }
    draw_branches(drawing, root, heading->entry);
    if (drawing->out->count != start)
        format_char(drawing->out, '\n');
}

static void draw_path(const struct drawing *drawing, const struct call_node *node)
{
    bool is_first = !node->parent->parent;

    if (!is_first)
        draw_path(drawing, node->parent);
    if (drawing->style->mode == GRAPH_FOLDED) {
        format_char(drawing->out, is_first ? ' ' : ';');
    } else {
        format_char(drawing->out, '\n');
        format_repeat(drawing->out, ' ', FLAT_INDENT);
    }
    add_label(drawing, node);
}

struct flat_chain {
    const struct call_node *end;
    size_t position;
};

static int compare_paths(const void *left, const void *right)
{
    const struct flat_chain *a = left;
    const struct flat_chain *b = right;

    if (a->end->self.period != b->end->self.period)
        return a->end->self.period > b->end->self.period ? -1 : 1;
    return a->position < b->position ? -1 : 1;
}

static void draw_paths(const struct drawing *drawing, const struct call_node *root)
{
    bool flat = drawing->style->mode == GRAPH_FLAT;
    uint64_t least = min_period(drawing->style, drawing->total);
    uint64_t most = drawing->style->max_branches;
    VEC(struct flat_chain) paths = {0};

    for (const struct call_node *node = root->first_child; node; node = call_node_next(node))
        if (node->self.samples && node->self.period >= least)
            vec_push(&paths, (struct flat_chain){node, paths.count});
    vec_sort(&paths, compare_paths);
    if (most && paths.count > most)
        paths.count = most;
    vec_each(path, &paths) {
        format_repeat(drawing->out, ' ', flat ? MARGIN - 1 : 0);
        add_value(drawing, path->end->self, drawing->total);
        draw_path(drawing, path->end);
        format_repeat(drawing->out, '\n', flat ? 2 : 1);
    }
    vec_deinit(&paths);
}

void call_graph_print(struct buffer *out, struct call_tree *tree, const struct graph_style *style,
                      const struct graph_heading *heading)
{
    struct drawing drawing = {out, style, heading->total, tree->key, {0}};

    call_graph_arrange(tree, style, heading->total);
    if (style->mode == GRAPH_FLAT || style->mode == GRAPH_FOLDED)
        draw_paths(&drawing, &tree->root);
    else if (style->mode != GRAPH_NONE)
        draw_graph(&drawing, &tree->root, heading);
    vec_deinit(&drawing.prefix);
}
