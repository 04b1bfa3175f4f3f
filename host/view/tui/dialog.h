/* Boxes over the current pane. Each returns when the user closes it. A live profile keeps updating
 * meanwhile, so pointers to nodes and entries are invalid after a call. */
#pragma once

#include "host/view/tui/state.h"

struct menu_item {
    int key;
    char text[160];
};

/* Long lines are wrapped, and a long text scrolls. */
void dialog_text(struct browser *browser, const char *title, const char *text);
/* Returns the chosen item's key, or KEY_NONE. */
int dialog_menu(struct browser *browser, const struct menu_item *items, int count);
/* Edits `text` in the last row, and calls `changed`, unless NULL, after each change. Returns false,
 * with the text emptied, if the user gave up. */
bool dialog_prompt(struct browser *browser, const char *label, char text[static SEARCH_MAX],
                   void (*changed)(struct browser *browser));
