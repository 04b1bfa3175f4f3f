/* The browser's main loop, its status rows, and the keys that every pane has. */
#include <curses.h>
#include <stdarg.h>

#include "host/base/memory.h"
#include "host/live/live.h"
#include "host/view/common/heap_text.h"
#include "host/view/tui/state.h"

/* A signal that comes just before the wait for a key is noticed this late. */
enum { WAIT_MS = 200 };
enum { FAR = 1 << 30, SCROLL_STEP = 16, CONTROL_L = 0x0c };

static const struct browser_pane *current_pane(const struct browser *browser)
{
    return browser->code.visits.count ? &code_pane : &function_pane;
}

void browser_message(struct browser *browser, const char *format, ...)
{
    char text[1024];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    browser->message.count = 0;
    buffer_add_text(&browser->message, text);
}

void browser_announce(const char *text)
{
    struct pen pen = pen_at(terminal_rows() - 1);

    pen_field(&pen, STYLE_NOTICE, text, pen.end);
    terminal_show();
}

static void draw_last_rows(struct browser *browser)
{
    struct pen pen = pen_at(terminal_rows() - 1);
    const char *always = browser->has_warnings ? "  w warnings  ? keys " : "  ? keys ";

    if (browser->options.live) {
        struct pen status = pen_at(terminal_rows() - 2);

        pen_field(&status, STYLE_BAR, live_status(browser->options.live), status.end);
    }
    if (browser->message.count) {
        pen_field(&pen, STYLE_NOTICE, buffer_text(&browser->message), pen.end);
        return;
    }
    pen_field(&pen, STYLE_PLAIN, current_pane(browser)->hints, pen.end - terminal_width(always));
    pen_write(&pen, STYLE_HEADING, always);
}

void browser_draw(struct browser *browser)
{
    terminal_erase();
    browser->bottom = terminal_rows() - (browser->options.live ? 2 : 1);
    current_pane(browser)->draw(browser);
    draw_last_rows(browser);
}

static bool has_warnings(const struct browser *browser)
{
    struct buffer warnings = {0};

    info_list_warnings(browser, &warnings);

    bool any = warnings.count;

    vec_deinit(&warnings);
    return any;
}

/* Serves the link until a key is pressed or a refresh is due. */
static int follow_live(struct browser *browser)
{
    struct live *live = browser->options.live;
    enum live_news news = LIVE_NOTHING;
    int key = KEY_NONE;

    while (key == KEY_NONE && news != LIVE_REFRESH) {
        enum live_news step = live_step(live, browser->typing ? 0 : WAIT_MS, terminal_fd());

        news = step > news ? step : news;
        key = terminal_key(0);
        /* ncurses may have buffered more keys, which poll() wouldn't see, so don't wait next
         * time. */
        browser->typing = key != KEY_NONE;
    }
    if (news != LIVE_NOTHING) {
        browser->profile = live_profile(live);
        browser->has_warnings = has_warnings(browser);
        tables_rebuild(browser);
    }
    /* If the link ended without a sample, quit, so that the error shows on the plain terminal. */
    return live_ended_empty(live) ? KEY_QUIT : key;
}

int browser_key(struct browser *browser)
{
    struct live *live = browser->options.live;
    int key = KEY_NONE;

    if (live && !live_ended(live))
        key = follow_live(browser);
    else
        while (key == KEY_NONE)
            key = terminal_key(WAIT_MS);
    browser->done |= key == KEY_QUIT;
    return key == KEY_RESIZE ? KEY_NONE : key;
}

int browser_movement(int key, int page)
{
    switch (key) {
    case KEY_UP:
        return -1;
    case KEY_DOWN:
        return 1;
    case KEY_PPAGE:
        return -page;
    case KEY_NPAGE:
    case ' ':
        return page;
    case KEY_HOME:
        return -FAR;
    case KEY_END:
        return FAR;
    default:
        return 0;
    }
}

void browser_scroll(int *scroll, int key)
{
    if (key == '.' || key == KEY_SRIGHT)
        *scroll += SCROLL_STEP;
    else if (*scroll)
        *scroll -= SCROLL_STEP;
}

static void freeze(struct browser *browser, int key)
{
    (void)key;
    live_toggle_frozen(browser->options.live);
}

static void zero(struct browser *browser, int key)
{
    (void)key;
    browser_message(browser, live_toggle_zeroing(browser->options.live)
                                 ? "Each refresh shows only the samples since the last one"
                                 : "Older samples fade");
}

static void repaint(struct browser *browser, int key)
{
    (void)browser;
    (void)key;
    terminal_repaint();
}

static void show_keys(struct browser *browser, int key);

static const struct binding common_bindings[] = {
    {{'w'}, info_show_warnings, "w", "warnings: what limits the trust in this profile"},
    {{'?', 'h', KEY_F(1)}, show_keys, "? h F1", "this help"},
    {{CONTROL_L}, repaint, NULL, NULL},
    {{0}, NULL, NULL, NULL},
};

static const struct binding live_bindings[] = {
    {{'f'}, freeze, "f", "freeze the view, or go on"},
    {{'z'}, zero, "z", "start each refresh from zero, or let old samples fade"},
    {{0}, NULL, NULL, NULL},
};

static const struct binding heap_bindings[] = {
    {{'M'}, info_show_heap, "M", "memory: the heap's totals and its leak suspects"},
    {{0}, NULL, NULL, NULL},
};

enum { BINDING_TABLES = 5 }; /* With the NULL that ends them. */

static void list_tables(const struct browser *browser,
                        const struct binding *tables[static BINDING_TABLES])
{
    if (browser->options.live)
        *tables++ = live_bindings;
    *tables++ = current_pane(browser)->bindings;
    if (browser->profile && heap_summary_of(browser->profile))
        *tables++ = heap_bindings;
    *tables++ = common_bindings;
    *tables = NULL;
}

static void show_keys(struct browser *browser, int key)
{
    const struct binding *tables[BINDING_TABLES];

    (void)key;
    list_tables(browser, tables);
    info_show_keys(browser, tables);
}

void browser_press(struct browser *browser, int key)
{
    const struct binding *tables[BINDING_TABLES];
    int lines = browser_movement(key, browser->page);

    browser->message.count = 0;
    if (lines) {
        current_pane(browser)->advance(browser, lines);
        return;
    }
    list_tables(browser, tables);
    for (const struct binding **table = tables; *table; table++)
        for (const struct binding *binding = *table; binding->act; binding++)
            for (size_t i = 0; i < COUNT_OF(binding->keys); i++)
                if (key && binding->keys[i] == key) {
                    binding->act(browser, key);
                    return;
                }
    browser_message(browser, "That key does nothing here; ? lists the keys");
}

bool browser_available(void)
{
    return terminal_available();
}

/* Opens the first of the functions that can be annotated. */
static bool open_first(struct browser *browser, struct error *error)
{
    const struct browser_options *options = &browser->options;

    for (size_t i = 0; i < options->symbol_count; i++) {
        browser->code.opened_first = code_open(browser, options->symbols[i], error);
        if (browser->code.opened_first ||
            (options->symbol_count == 1 && !options->annotate->skip_missing))
            return browser->code.opened_first;
    }
    if (options->symbol_count)
        browser_message(browser, "%s", error->text);
    return true;
}

bool browser_run(const struct profile *profile, const struct browser_options *options,
                 struct error *error)
{
    struct browser browser = {.profile = profile, .options = *options, .page = 1};

    browser.code.options = *options->annotate;
    snprintf(browser.functions.search, SEARCH_MAX, "%s", options->search ? options->search : "");
    if (!terminal_open(error))
        return false;
    tables_rebuild(&browser);
    browser.has_warnings = has_warnings(&browser);

    bool ok = open_first(&browser, error);

    if (ok && profile && !options->symbol_count && heap_summary_of(profile))
        info_show_heap(&browser, KEY_NONE);
    while (ok && !browser.done) {
        browser_draw(&browser);
        terminal_show();

        int key = browser_key(&browser);

        if (key != KEY_NONE && key != KEY_QUIT)
            browser_press(&browser, key);
    }
    terminal_close();
    if (terminal_got_sighup())
        live_note_hang_up();
    code_deinit(&browser);
    tables_deinit(&browser);
    vec_deinit(&browser.message);
    return ok;
}
