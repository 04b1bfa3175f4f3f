/* Draws the list of functions. Where the screen is narrow, the names get the room. */
#include <ctype.h>
#include <inttypes.h>

#include "host/view/common/amounts.h"
#include "host/view/tui/state.h"

enum { NAME_ROOM = 26, KEY_WIDTH_LEAST = 7, PERCENT_WIDTH = 8, ENTRIES_MEASURED = 300 };

enum number { NUMBER_CHILDREN, NUMBER_SELF, NUMBER_SAMPLES, NUMBER_PERIOD, NUMBERS };

struct function_layout {
    const struct histogram *histogram;
    int number_widths[NUMBERS]; /* Of each event's column; 0 where it isn't shown. */
    int key_widths[SORT_KEYS_MAX];
    size_t name_key; /* It gets the room that is left, and scrolls. */
    struct buffer text;
};

static int numbers_width(const struct function_layout *layout)
{
    int width = 1;

    for (int i = 0; i < NUMBERS; i++)
        width += layout->number_widths[i] * (int)layout->histogram->columns.count;
    return width;
}

/* Sizes always show, and include the callees where those are counted. */
static bool has_sizes(const struct histogram *histogram)
{
    return histogram->columns.events[0]->traits.unit == UNIT_BYTES;
}

static void lay_out_numbers(struct function_layout *layout, const struct browser_options *options)
{
    const struct histogram *histogram = layout->histogram;
    int *widths = layout->number_widths;
    int named = PERCENT_WIDTH + 1;

    for (size_t i = 0; histogram->columns.count > 1 && i < histogram->columns.count; i++)
        if (terminal_width(histogram->columns.events[i]->name) + 1 > named)
            named = terminal_width(histogram->columns.events[i]->name) + 1;
    widths[NUMBER_SAMPLES] = options->show_samples ? 9 : 0;
    widths[NUMBER_PERIOD] = has_sizes(histogram) ? 12 : options->show_period ? 14 : 0;
    /* If a group's columns don't fit, first drop Self beside Children, and then shorten the events'
     * names. */
    for (int step = 0; step < 3; step++) {
        int width = step < 2 ? named : PERCENT_WIDTH + 1;
        bool both = step == 0 || histogram->columns.count == 1;

        widths[NUMBER_CHILDREN] = histogram->options.children ? width : 0;
        widths[NUMBER_SELF] = both || !histogram->options.children ? width : 0;
        if (numbers_width(layout) + NAME_ROOM + (step ? 1 : 2) * KEY_WIDTH_LEAST <=
            terminal_columns())
            return;
    }
}

static const char *key_text(struct function_layout *layout, size_t key,
                            const struct histogram_entry *entry)
{
    layout->text.count = 0;
    layout->histogram->options.order.keys[key]->print(&layout->text, entry);
    return buffer_text(&layout->text);
}

/* The widest key but the name, or the name if there is no other. */
static size_t widest_key(const struct function_layout *layout)
{
    size_t widest = layout->name_key;

    for (size_t i = 0; i < layout->histogram->options.order.count; i++)
        if (i != layout->name_key && layout->key_widths[i] &&
            (widest == layout->name_key || layout->key_widths[i] > layout->key_widths[widest]))
            widest = i;
    return widest;
}

static void lay_out_keys(struct function_layout *layout, const struct outline *outline)
{
    const struct sort_order *order = &layout->histogram->options.order;
    int *widths = layout->key_widths;
    int left = terminal_columns() - numbers_width(layout);

    layout->name_key = order->count - 1;
    for (size_t i = 0; i < order->count; i++) {
        if (strcmp(order->keys[i]->name, "sym") == 0)
            layout->name_key = i;
        widths[i] = terminal_width(order->keys[i]->heading);
        for (size_t j = 0; j < outline->entries.count && j < ENTRIES_MEASURED; j++) {
            const char *text = key_text(layout, i, outline->entries.items[j]);
            int width = (int)(terminal_skip(text, left) - text);

            widths[i] = width > widths[i] ? width : widths[i];
        }
    }
    for (size_t i = 0; i < order->count; i++)
        left -= widths[i] + 2;

    /* The name gets the room that is left. Other keys shrink only to give it `share` columns. */
    int share = terminal_columns() * 2 / 5 > NAME_ROOM ? terminal_columns() * 2 / 5 : NAME_ROOM;
    int *name = &widths[layout->name_key];
    int wanted = *name < share ? *name : share;

    *name += left;
    for (size_t key; *name < wanted && (key = widest_key(layout)) != layout->name_key;) {
        if (widths[key] <= KEY_WIDTH_LEAST && *name >= NAME_ROOM - KEY_WIDTH_LEAST)
            break;
        *name += widths[key] > KEY_WIDTH_LEAST ? 1 : widths[key] + 2;
        widths[key] = widths[key] > KEY_WIDTH_LEAST ? widths[key] - 1 : 0;
    }
}

static void add_total(struct buffer *text, const struct event *event, uint64_t period)
{
    const char *quantity = amount_quantity_name(event);
    char amount[AMOUNT_TEXT_SIZE];

    if (!event->traits.measured) {
        buffer_printf(text, ", Event count (approx.): %" PRIu64, period);
        return;
    }
    amount_format_fixed(amount, period, event, 3);
    buffer_printf(text, ", %c%s: %s", toupper(*quantity), quantity + 1, amount);
}

static void draw_title(struct browser *browser, struct function_layout *layout)
{
    const struct histogram *histogram = layout->histogram;
    const struct event *first = histogram->columns.events[0];
    bool is_split = event_set_is_split(histogram->columns);
    struct buffer *text = &layout->text;
    struct pen pen = pen_at(0);
    char position[48] = "";
    uint64_t samples = 0;

    for (size_t i = 0; i < histogram->columns.count; i++)
        samples += histogram->totals[i].samples;
    if (browser->set_count > 1)
        snprintf(position, sizeof position, " Tab %zu/%zu ", browser->set + 1, browser->set_count);
    text->count = 0;
    /* An event that is the sum of others already includes their samples. */
    buffer_printf(text, "Samples: %" PRIu64 " of event%s '",
                  is_split ? histogram->totals[0].samples : samples,
                  histogram->columns.count > 1 && !is_split ? "s" : "");
    event_set_name(text, is_split ? (struct event_set){&first, 1} : histogram->columns);
    buffer_add_text(text, "'");

    int room = pen.end - terminal_width(position);
    size_t short_size = text->count;

    add_total(text, first, histogram->totals[0].period);
    if (terminal_width(buffer_text(text)) > room)
        text->count = short_size;
    pen_field(&pen, STYLE_BAR, buffer_text(text), room);
    pen_write(&pen, STYLE_BAR, position);
}

/* Returns the rows that it took. */
static int draw_filters(const struct browser *browser, int row)
{
    const struct zoom *zoom = &browser->zoom;
    struct pen pen = pen_at(row);

    if (zoom->to_thread)
        pen_printf(&pen, STYLE_NOTICE, "Thread: %s (%d)  ", zoom->thread_name, zoom->thread.tid);
    if (zoom->object)
        pen_printf(&pen, STYLE_NOTICE, "DSO: %s  ", zoom->object->name);
    if (*browser->functions.search)
        pen_printf(&pen, STYLE_NOTICE, "Search: %s  ", browser->functions.search);
    if (pen.column)
        pen_write(&pen, STYLE_PLAIN, "(Esc undoes)  ");
    if (browser->options.percent_limit > 0)
        pen_printf(&pen, STYLE_NOTICE, "Limit: %g%%", browser->options.percent_limit);
    return pen.column > 0;
}

static void draw_right(struct pen *pen, enum style style, const char *text, int width)
{
    int blanks = width - terminal_width(text) > 1 ? width - terminal_width(text) : 1;

    pen_field(pen, style, "", blanks);
    pen_field(pen, style, text, width - blanks);
}

/* Returns the rows that it took: a group has its events' names in a second one. */
static int draw_headings(const struct browser *browser, const struct function_layout *layout,
                         int row)
{
    const struct histogram *histogram = layout->histogram;
    const char *const names[NUMBERS] = {"Children",
                                        histogram->options.children ? "Self" : "Overhead",
                                        "Samples", has_sizes(histogram) ? "Size" : "Period"};
    size_t columns = histogram->columns.count;
    struct pen upper = pen_at(row);
    struct pen pen = pen_at(row + (columns > 1));

    upper.column = pen.column = 1;
    for (int i = 0; i < NUMBERS; i++) {
        int width = layout->number_widths[i];

        for (size_t j = 0; width && j < columns; j++) {
            if (columns > 1)
                draw_right(&upper, STYLE_HEADING, j ? "" : names[i], width);
            draw_right(&pen,
                       columns > 1 && j == browser->functions.sort_column ? STYLE_NOTICE
                                                                          : STYLE_HEADING,
                       columns > 1 ? histogram->columns.events[j]->name : names[i], width);
        }
    }
    for (size_t i = 0; i < histogram->options.order.count; i++) {
        const char *heading = histogram->options.order.keys[i]->heading;

        if (layout->key_widths[i] <= 0)
            continue;
        if (terminal_width(heading) > layout->key_widths[i] && strrchr(heading, ' '))
            heading = strrchr(heading, ' ') + 1;
        pen.column += 2;
        pen_field(&pen, STYLE_HEADING, heading, layout->key_widths[i]);
    }
    return 1 + (columns > 1);
}

static void draw_number(struct pen *pen, const struct function_layout *layout,
                        const struct outline_node *node, enum number kind, size_t column)
{
    const struct histogram *histogram = layout->histogram;
    /* In a tree, the first of the percentages is always that of the whole branch. */
    bool whole = kind == NUMBER_CHILDREN ||
                 (kind == NUMBER_PERIOD && has_sizes(histogram) && histogram->options.children) ||
                 (node->parent && (kind != NUMBER_SELF || !histogram->options.children));
    struct weight weight = whole ? node->total[column] : node->self[column];
    uint64_t total = histogram->totals[column].period;
    double percent = total ? 100.0 * (double)weight.period / (double)total : 0;
    char text[AMOUNT_TEXT_SIZE];

    if (node->parent && !whole && !weight.samples)
        text[0] = '\0';
    else if (kind == NUMBER_PERIOD && histogram->columns.events[column]->traits.measured)
        amount_format_fixed(text, weight.period, histogram->columns.events[column], 3);
    else if (kind >= NUMBER_SAMPLES)
        snprintf(text, sizeof text, "%" PRIu64,
                 kind == NUMBER_SAMPLES ? weight.samples : weight.period);
    else
        snprintf(text, sizeof text, "%.2f%%", percent);
    draw_right(pen, terminal_heat(percent), text, layout->number_widths[kind]);
}

static const char *fold_sign(const struct outline *outline, const struct outline_node *node)
{
    return !node->can_open ? " " : outline_is_open(outline, node) ? "-" : "+";
}

static void draw_call(struct pen *pen, struct browser *browser, struct function_layout *layout,
                      const struct outline_node *node)
{
    const struct outline *outline = &browser->functions.outline;
    /* Deep in a tree everything moves left, so that the lines around the cursor stay readable. */
    int most = (pen->end - pen->column) / 2;
    int excess = 2 * (int)outline->cursor->indent > most - 4
                     ? 2 * (int)outline->cursor->indent - most + 4
                     : 0;
    int indent = 2 * (int)node->indent - excess;

    pen_field(pen, STYLE_PLAIN, "", 2 + (indent < 0 ? 0 : indent > most ? most : indent));
    pen_printf(pen, STYLE_MARK, "%s %s ", fold_sign(outline, node),
               terminal_glyph(node->is_caller ? GLYPH_LEFT : GLYPH_RIGHT));
    layout->text.count = 0;
    call_node_label(&layout->text, &(struct call_node){.frame = node->frame});
    pen_write(pen, STYLE_PLAIN,
              terminal_skip(buffer_text(&layout->text), browser->functions.scroll));
    if (browser->functions.show_objects && node->frame->object)
        pen_printf(pen, STYLE_SOURCE, "  %s", node->frame->object->name);
}

static void draw_node(struct browser *browser, struct function_layout *layout,
                      const struct outline_node *node, int row)
{
    const struct function_list *list = &browser->functions;
    struct pen pen = pen_at(row);

    pen.selected = node == list->outline.cursor;
    pen_write(&pen, STYLE_MARK, node->parent ? " " : fold_sign(&list->outline, node));
    for (int kind = 0; kind < NUMBERS; kind++)
        for (size_t i = 0; layout->number_widths[kind] && i < layout->histogram->columns.count; i++)
            draw_number(&pen, layout, node, kind, i);
    if (node->parent)
        draw_call(&pen, browser, layout, node);
    for (size_t i = 0; !node->parent && i < layout->histogram->options.order.count; i++) {
        if (layout->key_widths[i] <= 0)
            continue;
        pen_write(&pen, STYLE_PLAIN, "  ");
        pen_field(&pen, STYLE_PLAIN,
                  terminal_skip(key_text(layout, i, node->entry),
                                i == layout->name_key ? list->scroll : 0),
                  layout->key_widths[i]);
    }
    pen_fill(&pen, STYLE_PLAIN);
}

/* The first line on the screen: the cursor keeps its row, unless that would leave rows empty. */
static struct outline_node *find_top(struct function_list *list, int page)
{
    struct outline_node *node = list->outline.cursor;
    int below = 0;
    int above = 0;

    while (below < page - 1 - list->cursor_row && (node = outline_next(&list->outline, node)))
        below++;
    node = list->outline.cursor;
    for (struct outline_node *previous;
         above < page - 1 - below && (previous = outline_previous(&list->outline, node)); above++)
        node = previous;
    list->cursor_row = above;
    return node;
}

static void draw_empty(const struct browser *browser, int row, const char *text)
{
    struct pen pen = pen_at((row + browser->bottom) / 2);

    if (terminal_width(text) < pen.end)
        pen.column = (pen.end - terminal_width(text)) / 2;
    pen_write(&pen, STYLE_PLAIN, text);
}

/* Shows the messages so far, which may include the command to type on the board. */
static void draw_waiting(const struct browser *browser)
{
    struct pen pen = pen_at(0);
    struct buffer messages = {0};
    int row = 2;

    pen_field(&pen, STYLE_BAR, browser->options.name, pen.end);
    terminal_held_text(&messages, (size_t)pen.end * 8);
    for (char *rest = buffer_text(&messages); rest;)
        for (const char *line = strsep(&rest, "\n"); *line && row < browser->bottom; row++) {
            const char *end = terminal_skip(line, pen.end > 2 ? pen.end : 2);

            pen = pen_at(row);
            pen_printf(&pen, STYLE_PLAIN, "%.*s", (int)(end - line), line);
            line = end;
        }
    draw_empty(browser, row, browser->profile ? "No recent samples" : "Waiting for the board");
    vec_deinit(&messages);
}

void functions_draw(struct browser *browser)
{
    struct function_list *list = &browser->functions;
    struct function_layout layout = {.histogram = tables_current(browser)};
    int row = 1;

    if (!layout.histogram) {
        draw_waiting(browser);
        return;
    }
    lay_out_numbers(&layout, &browser->options);
    lay_out_keys(&layout, &list->outline);
    draw_title(browser, &layout);
    row += draw_filters(browser, row);
    row += draw_headings(browser, &layout, row);
    browser->page = browser->bottom - row > 1 ? browser->bottom - row : 1;
    if (!list->outline.cursor)
        draw_empty(browser, row, "Nothing matches");
    else
        for (struct outline_node *node = find_top(list, browser->page);
             node && row < browser->bottom; node = outline_next(&list->outline, node))
            draw_node(browser, &layout, node, row++);
    vec_deinit(&layout.text);
}
