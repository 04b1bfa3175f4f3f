#include "host/view/tui/dialog.h"

#include <curses.h>

enum { BOX_WIDTH_MAX = 120, CONTROL_U = 0x15 };

struct box {
    const char *title;
    const char *text;
    VEC(const char *) lines; /* Wrapped to the screen's width. */
    struct arena arena;
    int first, selected; /* `selected` is -1 in a box that is only read. */
    int rows;
};

static int clamp(int value, int least, int most)
{
    return value > most && most >= least ? most : value < least || most < least ? least : value;
}

static void wrap_line(struct box *box, const char *line, int width)
{
    for (int indent = 0;; indent = width > 8 ? 2 : 0) {
        const char *end = terminal_skip(line, width - indent);
        const char *space = *end ? memrchr(line, ' ', (size_t)(end - line) + 1) : NULL;

        if (space && space - line > width / 2)
            end = space;
        vec_push(&box->lines,
                 arena_printf(&box->arena, "%*s%.*s", indent, "", (int)(end - line), line));
        line = end + strspn(end, " ");
        if (!*line)
            return;
    }
}

/* Returns the width of the widest line. */
static int lay_out(struct box *box, int room)
{
    int width = terminal_width(box->title) + 2;

    arena_deinit(&box->arena);
    box->lines.count = 0;
    for (char *rest = arena_strdup(&box->arena, box->text); rest && *rest;) {
        const char *line = strsep(&rest, "\n");

        if (box->selected < 0)
            wrap_line(box, line, room);
        else
            vec_push(&box->lines, line);
    }
    vec_each(line, &box->lines)
        if (terminal_width(*line) > width)
            width = terminal_width(*line);
    return clamp(width, 1, room);
}

static void draw_box(struct browser *browser, struct box *box)
{
    int width = lay_out(box, clamp(terminal_columns() - 4, 4, BOX_WIDTH_MAX));
    int count = (int)box->lines.count;

    box->rows = clamp(terminal_rows() - 3, 1, count);
    if (box->selected >= 0)
        box->first = box->selected - box->rows + 1;
    box->first = clamp(box->first, 0, count - box->rows);

    int top = (terminal_rows() - 3 - box->rows) / 2;
    int left = (terminal_columns() - 4 - width) / 2;
    struct pen pen = {top, left + 1, left + width + 3, false};

    if (box->selected >= 0)
        browser_message(browser, "Enter chooses, Esc closes");
    else
        browser_message(browser, "%sEsc closes",
                        box->first + box->rows < count ? "More below: Down and Space scroll, "
                                                       : "");
    browser_draw(browser);
    browser->message.count = 0;
    terminal_frame(top, left, box->rows + 2, width + 4);
    pen_printf(&pen, STYLE_HEADING, " %s ", box->title);
    for (int i = 0; i < box->rows && box->first + i < count; i++) {
        pen =
            (struct pen){top + 1 + i, left + 2, left + 2 + width, box->first + i == box->selected};
        pen_field(&pen, STYLE_PLAIN, box->lines.items[box->first + i], width);
    }
    terminal_show();
}

/* Returns the first key that isn't a movement. */
static int run_box(struct browser *browser, struct box *box)
{
    int key;

    for (;;) {
        draw_box(browser, box);
        key = browser_key(browser);

        int lines = browser_movement(key, box->rows);

        if (!lines && key != KEY_NONE)
            break;
        if (box->selected >= 0)
            box->selected = clamp(box->selected + lines, 0, (int)box->lines.count - 1);
        else
            box->first += lines;
    }
    arena_deinit(&box->arena);
    vec_deinit(&box->lines);
    return key;
}

void dialog_text(struct browser *browser, const char *title, const char *text)
{
    run_box(browser, &(struct box){.title = title, .text = text, .selected = -1});
}

int dialog_menu(struct browser *browser, const struct menu_item *items, int count)
{
    struct buffer text = {0};

    for (int i = 0; i < count; i++)
        buffer_printf(&text, "%c  %s\n", items[i].key, items[i].text);

    struct box box = {.title = "Actions", .text = buffer_text(&text)};
    int key = run_box(browser, &box);

    vec_deinit(&text);
    if (key == '\n' || key == KEY_RIGHT)
        return items[box.selected].key;
    for (int i = 0; i < count; i++)
        if (items[i].key == key)
            return key;
    return KEY_NONE;
}

/* Returns whether the key changed the text. */
static bool edit(char text[static SEARCH_MAX], int key)
{
    size_t length = strlen(text);

    if (key == KEY_BACKSPACE) {
        while (length && (text[--length] & 0xc0) == 0x80)
            continue; /* A character of several bytes goes as a whole. */
    } else if (key == CONTROL_U) {
        length = 0;
    } else if (key >= ' ' && key <= UINT8_MAX && length < SEARCH_MAX - 1) {
        text[length++] = (char)key;
    } else {
        return false;
    }
    text[length] = '\0';
    return true;
}

bool dialog_prompt(struct browser *browser, const char *label, char text[static SEARCH_MAX],
                   void (*changed)(struct browser *browser))
{
    for (int key = CONTROL_U; key != '\n'; key = browser_key(browser)) {
        bool given_up = key == KEY_ESCAPE || key == KEY_QUIT;
        struct pen pen = pen_at(terminal_rows() - 1);

        if (edit(text, given_up ? CONTROL_U : key) && changed)
            changed(browser);
        if (given_up)
            return false;
        browser_draw(browser);
        pen_printf(&pen, STYLE_HEADING, "%s: ", label);
        pen_write(&pen, STYLE_PLAIN,
                  terminal_skip(text, terminal_width(text) + 1 - (pen.end - pen.column)));
        pen_write(&pen, STYLE_BAR, " ");
        pen_fill(&pen, STYLE_PLAIN);
        terminal_show();
    }
    return true;
}
