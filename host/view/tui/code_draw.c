/* Draws a function's instructions. */
#include <inttypes.h>

#include "host/view/tui/state.h"

enum { HEADER_ROWS = 2, NAMED_WIDTH_MAX = 14, CODE_ROOM = 44 };

struct code_layout {
    struct shares shares;
    int share_width, address_width, raw_width;
    int arrow_from, arrow_to; /* The selected jump's lines, or -1. */
    struct buffer text;
};

struct shares code_shares(const struct browser *browser)
{
    /* In a live view, all samples may have faded. */
    static const struct histogram no_columns;
    const struct histogram *histogram = tables_current(browser);

    return (struct shares){vec_last(&browser->code.visits)->annotation,
                           histogram ? histogram : &no_columns, browser->options.shares};
}

int code_step(const struct browser *browser, int line, int direction)
{
    const struct annotation *annotation = vec_last(&browser->code.visits)->annotation;

    for (int at = line + direction; at >= 0 && at < (int)annotation->lines.count; at += direction)
        if (browser->code.options.source || !annotation->lines.items[at].is_source)
            return at;
    return line;
}

/* The line `count` visible lines away, or the last one in that direction. */
static int line_away(const struct browser *browser, int line, int count, int direction)
{
    while (count-- > 0)
        line = code_step(browser, line, direction);
    return line;
}

/* A move just off the screen scrolls by a line; a longer one centres the cursor. */
static void scroll_to_cursor(struct browser *browser)
{
    struct open_annotation *visit = vec_last(&browser->code.visits);
    int page = browser->page;
    int highest = line_away(browser, visit->cursor, page - 1, -1);
    int last = code_step(browser, (int)visit->annotation->lines.count, -1);
    int lowest = line_away(browser, last, page - 1, -1);

    if (visit->top > code_step(browser, visit->cursor, 1) ||
        visit->top < code_step(browser, highest, -1))
        visit->top = line_away(browser, visit->cursor, page / 2, -1);
    visit->top = visit->top < highest         ? highest
                 : visit->top > visit->cursor ? visit->cursor
                                              : visit->top;
    if (visit->top > lowest)
        visit->top = lowest;
}

static uint64_t shown_address(const struct browser *browser, const struct annotation *annotation,
                              const struct annotation_line *line)
{
    return browser->code.offsets ? line->address + annotation->bias - annotation->symbol->start
                                 : line->address;
}

static void lay_out(struct code_layout *layout, const struct browser *browser)
{
    const struct open_annotation *visit = vec_last(&browser->code.visits);
    const struct annotation *annotation = visit->annotation;
    const struct annotation_line *selected = &annotation->lines.items[visit->cursor];
    struct event_set columns = layout->shares.histogram->columns;

    layout->share_width = share_unit_width(layout->shares.style.unit);
    for (size_t i = 0; columns.count > 1 && i < columns.count; i++) {
        int width = terminal_width(columns.events[i]->name) + 1;

        if (width > layout->share_width && width <= NAMED_WIDTH_MAX &&
            width * (int)columns.count + CODE_ROOM <= terminal_columns())
            layout->share_width = width;
    }
    layout->address_width = snprintf(
        NULL, 0, "%" PRIx64, shown_address(browser, annotation, vec_last(&annotation->lines)));
    if (browser->code.options.asm_raw)
        vec_each(line, &annotation->lines)
            if (!line->is_source && (int)strlen(line->raw) + 2 > layout->raw_width)
                layout->raw_width = (int)strlen(line->raw) + 2;
    layout->arrow_to = browser->code.hide_arrows ? -1 : selected->jump_target;
    layout->arrow_from = layout->arrow_to < 0 ? -1 : visit->cursor;
}

static void draw_header(struct browser *browser, struct code_layout *layout)
{
    const struct shares *shares = &layout->shares;
    const struct annotation_line *selected =
        &shares->annotation->lines.items[vec_last(&browser->code.visits)->cursor];
    struct annotation_line function = {.weights = shares->annotation->totals};
    struct event_set columns = shares->histogram->columns;
    const struct symbol *symbol = shares->annotation->symbol;
    struct pen pen = pen_at(0);

    layout->text.count = 0;
    if (columns.count)
        buffer_printf(&layout->text, "  %" PRIu64 " samples of %s, %s ",
                      shares_weight(shares, &function, 0).samples, columns.events[0]->name,
                      share_style_name(&shares->style));

    struct pen name = pen;
    int room = pen.end - terminal_width(buffer_text(&layout->text));

    pen.column = name.end = room > pen.end / 3 ? room : pen.end / 3;
    pen_printf(&name, STYLE_BAR, "%s  %s", symbol->name, symbol->object->name);
    pen_fill(&name, STYLE_BAR);
    pen_field(&pen, STYLE_BAR, buffer_text(&layout->text), pen.end);

    pen = pen_at(1);
    for (size_t i = 0; i < columns.count; i++) {
        const char *heading =
            columns.count > 1 ? columns.events[i]->name : share_unit_name(shares->style.unit);
        int blanks = layout->share_width - terminal_width(heading);

        pen.column += blanks > 1 ? blanks : 1;
        pen_field(&pen, STYLE_HEADING, heading, layout->share_width - (blanks > 1 ? blanks : 1));
    }
    pen_printf(&pen, STYLE_PLAIN, " %s ", terminal_glyph(GLYPH_BAR));
    if (browser->zoom.to_thread)
        pen_printf(&pen, STYLE_NOTICE, "Thread: %s (%d)  ", browser->zoom.thread_name,
                   browser->zoom.thread.tid);
    layout->text.count = 0;
    shares_format_srcline(&layout->text, shares, selected);
    pen_write(&pen, STYLE_HEADING, buffer_text(&layout->text));
}

static void draw_shares(struct pen *pen, struct code_layout *layout,
                        const struct annotation_line *line)
{
    const struct shares *shares = &layout->shares;

    for (size_t i = 0; i < shares->histogram->columns.count; i++) {
        layout->text.count = 0;
        if (shares_heat(shares, line) > 0)
            shares_format(&layout->text, shares, line, i);
        pen_printf(pen, terminal_heat(shares_percent(shares, line, i)), "%*s", layout->share_width,
                   buffer_text(&layout->text));
    }
    pen_printf(pen, STYLE_PLAIN, " %s", terminal_glyph(GLYPH_BAR));
}

static const char *arrow_part(const struct code_layout *layout, int at)
{
    int upper = layout->arrow_from < layout->arrow_to ? layout->arrow_from : layout->arrow_to;
    int lower = layout->arrow_from + layout->arrow_to - upper;

    if (at < upper || at > lower || upper == lower)
        return " ";
    return terminal_glyph(at == upper   ? GLYPH_TOP_CORNER
                          : at == lower ? GLYPH_BOTTOM_CORNER
                                        : GLYPH_BAR);
}

static const char *flow_sign(const struct annotation_line *line, int at)
{
    if (line->jump_target >= 0)
        return terminal_glyph(line->jump_target > at ? GLYPH_DOWN : GLYPH_UP);
    if (line->flow == FLOW_ON)
        return " ";
    return terminal_glyph(line->flow == FLOW_RETURN ? GLYPH_LEFT : GLYPH_RIGHT);
}

static void draw_line(struct browser *browser, struct code_layout *layout, int at, int row)
{
    const struct code_list *code = &browser->code;
    const struct annotation *annotation = layout->shares.annotation;
    const struct annotation_line *line = &annotation->lines.items[at];
    enum style style = terminal_heat(shares_heat(&layout->shares, line));
    struct pen pen = pen_at(row);

    pen.selected = at == vec_last(&code->visits)->cursor;
    draw_shares(&pen, layout, line);
    pen_write(&pen, STYLE_MARK, arrow_part(layout, at));
    if (line->is_source) {
        style = STYLE_SOURCE;
        if (!line->is_position && !code->hide_line_numbers)
            pen_printf(&pen, style, "%-4u ", line->line);
    } else {
        pen_write(&pen, STYLE_MARK, line->is_target ? terminal_glyph(GLYPH_TARGET) : " ");
        pen_printf(&pen, line->is_target ? STYLE_MARK : STYLE_PLAIN, " %*" PRIx64 ": ",
                   layout->address_width, shown_address(browser, annotation, line));
        pen_field(&pen, STYLE_PLAIN, layout->raw_width ? line->raw : "", layout->raw_width);
        pen_printf(&pen, STYLE_MARK, "%s ", flow_sign(line, at));
    }
    pen_write(&pen, style, terminal_skip(line->text, code->scroll));
    if (code->options.print_line && (style == STYLE_HOT || style == STYLE_WARM)) {
        layout->text.count = 0;
        shares_format_srcline(&layout->text, &layout->shares, line);
        pen_printf(&pen, STYLE_SOURCE, " // %s", buffer_text(&layout->text));
    }
    pen_fill(&pen, STYLE_PLAIN);
}

void code_draw(struct browser *browser)
{
    struct code_layout layout = {.shares = code_shares(browser)};

    browser->page = browser->bottom - HEADER_ROWS > 1 ? browser->bottom - HEADER_ROWS : 1;
    scroll_to_cursor(browser);
    lay_out(&layout, browser);
    draw_header(browser, &layout);

    int at = code_step(browser, vec_last(&browser->code.visits)->top - 1, 1);

    for (int row = HEADER_ROWS, drawn = -1; row < browser->bottom && at != drawn; row++) {
        draw_line(browser, &layout, at, row);
        drawn = at;
        at = code_step(browser, at, 1);
    }
    vec_deinit(&layout.text);
}
