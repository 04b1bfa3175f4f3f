/* What the parts of the browser share. */
#pragma once

#include <stdio.h>

#include "host/view/tui/browser.h"
#include "host/view/tui/outline.h"
#include "host/view/tui/terminal.h"

enum { SEARCH_MAX = 256 };

struct browser;

/* A table of these ends with a zeroed row, and also gives the help. */
struct binding {
    int keys[4];
    void (*act)(struct browser *browser, int key);
    const char *label, *help; /* NULL in a row that the one above describes. */
};

/* What fills the screen: the list of functions, or one function's instructions. */
struct browser_pane {
    void (*draw)(struct browser *browser);
    void (*advance)(struct browser *browser, int lines);
    const struct binding *bindings;
    const char *hints;
};

/* The zoom is what a histogram is narrowed to. */
struct zoom {
    bool to_thread;
    struct task thread; /* A copy: in a live view the original goes. */
    char thread_name[32];
    struct object *object;
};

struct function_list {
    struct outline outline;
    int cursor_row;    /* How many lines are above the cursor. */
    bool moved;        /* Until then, the cursor stays on the first entry of a live view. */
    int scroll;        /* Of the names, sideways. */
    bool show_objects; /* In the trees. */
    size_t sort_column;
    char search[SEARCH_MAX];
};

/* A function whose instructions are open. */
struct open_annotation {
    struct annotation *annotation;
    int cursor, top; /* Indexes of lines. */
    int jumped_from; /* Or -1. */
};

struct code_list {
    VEC(struct open_annotation) visits; /* The last is shown; those before it called it. */
    struct table annotations;           /* By symbol, so that objdump runs once for each. */
    struct annotate_options options;
    bool hide_arrows, hide_line_numbers, offsets;
    bool opened_first; /* The browser opened on it, so leaving it quits. */
    int scroll;
    char search[SEARCH_MAX];
};

struct browser {
    const struct profile *profile; /* NULL until a live view's stream begins. */
    struct browser_options options;
    struct event_set *sets;
    size_t set_count, set;
    VEC(struct histogram *) whole; /* For each set, without the zoom; or NULL. */
    struct histogram *zoomed;      /* Or NULL. */
    struct zoom zoom;
    struct function_list functions;
    struct code_list code;
    int bottom; /* The first row below the pane. */
    int page;   /* The rows that a pane has for its lines. */
    struct buffer message;
    bool has_warnings, typing, done;
};

extern const struct browser_pane function_pane, code_pane;

/* browser.c */
void browser_draw(struct browser *browser);
/* Keeps a live view going meanwhile. KEY_NONE means that it needs drawing again. */
int browser_key(struct browser *browser);
void browser_press(struct browser *browser, int key);
/* Shown in the last row until the next key. */
void browser_message(struct browser *browser, const char *format, ...) PRINTF_LIKE(2, 3);
/* The same, at once, before something slow. */
void browser_announce(const char *text);
/* How many lines a key moves by; 0 if it is none of those. */
int browser_movement(int key, int page);
/* For ',' and '.' */
void browser_scroll(int *scroll, int key);

/* tables.c: the histograms behind the panes. */
/* NULL without samples. */
const struct histogram *tables_current(const struct browser *browser);
/* After a change of the profile, the grouping or the sums. */
void tables_rebuild(struct browser *browser);
/* After a change of the event or the zoom. */
void tables_select(struct browser *browser);
/* After a change of the search, the limit or the order. */
void tables_filter(struct browser *browser);
void tables_switch_event(struct browser *browser, int step);
void tables_deinit(struct browser *browser);

/* function_draw.c */
void functions_draw(struct browser *browser);

/* code_keys.c and code_draw.c */
bool code_open(struct browser *browser, const struct symbol *symbol, struct error *error);
/* Shows the error, if it fails. */
void code_try(struct browser *browser, const struct symbol *symbol);
/* After the current histogram changed. */
void code_reweigh(struct browser *browser);
void code_deinit(struct browser *browser);
struct shares code_shares(const struct browser *browser);
/* The next line that is shown, up or down; `line` itself if there is none. */
int code_step(const struct browser *browser, int line, int direction);
void code_draw(struct browser *browser);

/* info.c: dialogs that only show information. */
void info_show_keys(struct browser *browser, const struct binding *const *tables);
void info_show_entry(struct browser *browser, int key);
/* The heap's totals and its leak suspects. */
void info_show_heap(struct browser *browser, int key);
void info_list_warnings(const struct browser *browser, struct buffer *lines);
void info_show_warnings(struct browser *browser, int key);
