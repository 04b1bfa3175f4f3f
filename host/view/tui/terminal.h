/* The screen and the keyboard, over ncurses. There is one terminal, and every way out of the
 * program restores it. What is written to standard error meanwhile is held back until then. */
#pragma once

#include "host/base/buffer.h"

/* Beside the characters and ncurses' KEY_ codes. */
enum {
    KEY_NONE = -1,
    KEY_ESCAPE = 27,
    KEY_QUIT = 0x10000, /* A signal asked for the end, or the terminal is gone. */
};

enum style {
    STYLE_PLAIN,
    STYLE_BAR,
    STYLE_HEADING,
    STYLE_SELECTED,
    STYLE_HOT,
    STYLE_WARM,
    STYLE_SOURCE,
    STYLE_MARK,
    STYLE_NOTICE,
    STYLES,
};

enum glyph {
    GLYPH_MORE,
    GLYPH_LEFT,
    GLYPH_RIGHT,
    GLYPH_UP,
    GLYPH_DOWN,
    GLYPH_TARGET,
    GLYPH_BAR,
    GLYPH_TOP_CORNER,
    GLYPH_BOTTOM_CORNER,
    GLYPHS,
};

/* Writes along a row, and never past `end`. */
struct pen {
    int row, column, end;
    bool selected; /* Overrides every style. */
};

bool terminal_available(void);
bool terminal_open(struct error *error);
void terminal_close(void);

bool terminal_got_sighup(void);
/* Readable when a key was pressed. */
int terminal_fd(void);
/* KEY_NONE after the timeout. Enter is '\n', and Backspace KEY_BACKSPACE. */
int terminal_key(int timeout_ms);
/* Appends the last `most` bytes that went to standard error. */
void terminal_held_text(struct buffer *out, size_t most);

int terminal_rows(void);
int terminal_columns(void);
void terminal_erase(void);
void terminal_show(void);
/* After something else drew on the screen. */
void terminal_repaint(void);
void terminal_frame(int top, int left, int rows, int columns);

/* One column wide, and ASCII where the locale has nothing better. */
const char *terminal_glyph(enum glyph glyph);
enum style terminal_heat(double percent);
/* How many columns the text takes. */
int terminal_width(const char *text);
/* What follows the first `columns` columns of the text. */
const char *terminal_skip(const char *text, int columns);

struct pen pen_at(int row);
/* Text that doesn't fit ends in GLYPH_MORE. What can't be printed shows as '?'. */
void pen_write(struct pen *pen, enum style style, const char *text);
void pen_printf(struct pen *pen, enum style style, const char *format, ...) PRINTF_LIKE(3, 4);
/* Exactly `width` columns, cut or padded. */
void pen_field(struct pen *pen, enum style style, const char *text, int width);
/* Blanks up to the end. */
void pen_fill(struct pen *pen, enum style style);
