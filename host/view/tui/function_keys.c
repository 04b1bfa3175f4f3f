/* The keys of the list of functions. */
#include <curses.h>

#include "host/view/tui/dialog.h"

/* A move by so many rows means Home or End. */
enum { TO_AN_END = 1 << 20 };

static struct outline_node *selection(struct browser *browser)
{
    return browser->functions.outline.cursor;
}

static void move_cursor(struct browser *browser, int lines)
{
    struct function_list *list = &browser->functions;
    struct outline *outline = &list->outline;
    int step = lines < 0 ? -1 : 1;

    if (!outline->cursor)
        return;
    if (lines * step >= TO_AN_END)
        outline->cursor = lines < 0 ? outline_first(outline) : outline_last(outline);
    for (int i = 0; i != lines; i += step) {
        struct outline_node *next = step < 0 ? outline_previous(outline, outline->cursor)
                                             : outline_next(outline, outline->cursor);

        if (!next)
            break;
        outline->cursor = next;
    }
    /* Paging keeps the cursor on its screen row; a move by one line changes the row. */
    if (lines == step && list->cursor_row + step >= 0)
        list->cursor_row += step;
    list->moved = outline->cursor != outline_first(outline);
}

static bool sorts_by(const struct browser *browser, const char *name)
{
    return sort_order_has(&browser->options.histogram.order, name);
}

/* An entry stands for one function only if the sort keys include the symbol or the source line. */
static const struct symbol *selected_function(struct browser *browser)
{
    const struct outline_node *node = selection(browser);

    return node && (node->parent || sorts_by(browser, "sym") || sorts_by(browser, "srcline"))
               ? annotation_function_of(node->frame)
               : NULL;
}

static void annotate(struct browser *browser, int key)
{
    const struct outline_node *node = selection(browser);
    const struct symbol *symbol = selected_function(browser);

    (void)key;
    if (symbol) {
        code_try(browser, symbol);
    } else if (node && !node->frame->symbol && node->frame->object &&
               object_problem(node->frame->object)) {
        struct error why;

        error_set(&why, "%s: %s", node->frame->object->name, object_problem(node->frame->object));
        dialog_text(browser, "Can't annotate", why.text);
    } else {
        browser_message(browser, "This line is not a function, so it can't be annotated");
    }
}

static void zoom_thread(struct browser *browser, int key)
{
    struct zoom *zoom = &browser->zoom;

    (void)key;
    zoom->to_thread = !zoom->to_thread && selection(browser);
    if (zoom->to_thread) {
        zoom->thread = *selection(browser)->entry->task;
        snprintf(zoom->thread_name, sizeof zoom->thread_name, "%s", zoom->thread.comm);
    }
    tables_select(browser);
}

static struct object *find_kernel(const struct browser *browser)
{
    if (browser->profile)
        vec_each(row, &browser->profile->rows)
            if (row->stack->leaf->object && row->stack->leaf->object->kind == OBJECT_KERNEL)
                return row->stack->leaf->object;
    return NULL;
}

static void zoom_object(struct browser *browser, int key)
{
    const struct outline_node *node = selection(browser);
    struct object *object = key == 'k' ? find_kernel(browser) : node ? node->frame->object : NULL;
    struct object *old = browser->zoom.object;

    if (!object && (!old || key == 'k')) {
        browser_message(browser,
                        key == 'k' ? "No sample is in the kernel" : "This line is in no object");
        return;
    }
    browser->zoom.object = old && (key == 'd' || old == object) ? NULL : object;
    tables_select(browser);
}

/* Undoes the search, or else a zoom. Returns false if there was neither. */
static bool undo_filter(struct browser *browser)
{
    if (*browser->functions.search)
        *browser->functions.search = '\0';
    else if (browser->zoom.object)
        browser->zoom.object = NULL;
    else if (browser->zoom.to_thread)
        browser->zoom.to_thread = false;
    else
        return false;
    tables_select(browser);
    return true;
}

static void show_menu(struct browser *browser, int key)
{
    const struct outline_node *node = selection(browser);
    const struct symbol *symbol = selected_function(browser);
    const struct zoom *zoom = &browser->zoom;
    struct menu_item items[4];
    struct menu_item *item = items;

    if (!node)
        return;

    const struct object *object = zoom->object ? zoom->object : node->frame->object;

    if (symbol) {
        item->key = 'a';
        snprintf(item++->text, sizeof item->text, "Annotate %s", symbol->name);
    }
    item->key = 't';
    snprintf(item++->text, sizeof item->text, "Zoom %s the %s (%d) thread",
             zoom->to_thread ? "out of" : "into", node->entry->task->comm, node->entry->task->tid);
    if (object) {
        item->key = 'd';
        snprintf(item++->text, sizeof item->text, "Zoom %s the %s DSO",
                 zoom->object ? "out of" : "into", object->name);
    }
    *item++ = (struct menu_item){'i', "Details"};
    browser->functions.moved = true;
    if ((key = dialog_menu(browser, items, (int)(item - items))) != KEY_NONE)
        browser_press(browser, key);
}

static bool needs_trees(struct browser *browser)
{
    if (selection(browser) && !browser->profile->has_callers)
        browser_message(browser, "This recording has no call stacks; record with -g to get them");
    return selection(browser) && browser->profile->has_callers;
}

static void fold(struct browser *browser, int key)
{
    struct outline *outline = &browser->functions.outline;
    struct outline_node *node = selection(browser);

    if (node && !node->can_open && (key == '\n' || key == KEY_RIGHT)) {
        show_menu(browser, key);
        return;
    }
    if (!needs_trees(browser) || !node)
        return;

    bool was_open = outline_is_open(outline, node);

    if (key == KEY_RIGHT && was_open)
        move_cursor(browser, 1);
    else if (key == 'e' && !was_open)
        outline_open_deep(outline, node);
    else
        outline_set_open(outline, node, !was_open && key != '-');
    if (!node->can_open)
        browser_message(browser, "No sample shows a call to go on to");
    browser->functions.moved = true;
}

static void fold_all(struct browser *browser, int key)
{
    if (needs_trees(browser))
        outline_set_all_open(&browser->functions.outline, key == 'E');
}

static void go_left(struct browser *browser, int key)
{
    struct outline *outline = &browser->functions.outline;
    struct outline_node *node = selection(browser);

    (void)key;
    if (node && outline_is_open(outline, node))
        outline_set_open(outline, node, false);
    else if (node && node->parent)
        outline->cursor = node->parent;
    else
        undo_filter(browser);
}

static void invert_trees(struct browser *browser, int key)
{
    enum call_order *order = &browser->options.call_order;

    (void)key;
    if (!needs_trees(browser))
        return;
    *order = *order == CALLS_CALLERS ? CALLS_CALLEES : CALLS_CALLERS;
    tables_filter(browser);
    browser_message(browser, *order == CALLS_CALLERS ? "Trees show callers: who calls a function"
                                                     : "Trees show callees: what a function calls");
}

static void switch_event(struct browser *browser, int key)
{
    tables_switch_event(browser, key == '\t' ? 1 : -1);
}

static void search(struct browser *browser, int key)
{
    (void)key;
    dialog_prompt(browser, "Symbol to show", browser->functions.search, tables_filter);
}

static void set_limit(struct browser *browser, int key)
{
    char text[SEARCH_MAX] = "";
    struct error error;
    double limit;

    (void)key;
    if (!dialog_prompt(browser, "Hide entries below this percent", text, NULL))
        return;
    if (!percent_parse(text, &limit, &error)) {
        browser_message(browser, "%s", error.text);
        return;
    }
    browser->options.percent_limit = limit;
    tables_filter(browser);
}

static void sort_by_member(struct browser *browser, int key)
{
    const struct histogram *histogram = tables_current(browser);
    size_t column = (size_t)(key - '0');

    if (!histogram || column >= histogram->columns.count) {
        browser_message(browser, "There is no column %zu; they count from 0", column);
        return;
    }
    browser->functions.sort_column = column;
    tables_filter(browser);
    browser_message(browser, "Sorted by %s", histogram->columns.events[column]->name);
}

static void toggle_sums(struct browser *browser, int key)
{
    struct browser_options *options = &browser->options;

    if (key == 'g') {
        options->group ^= true;
    } else if (key == 'F' && !options->live) {
        options->histogram.relative ^= true;
        browser_message(browser, "Percentages are of %s",
                        options->histogram.relative ? "what the zoom leaves" : "all samples");
    } else if (key == 'o' && needs_trees(browser)) {
        options->histogram.children ^= true;
    }
    tables_rebuild(browser);
}

static void toggle_display(struct browser *browser, int key)
{
    if (key == 'n')
        browser->options.show_samples ^= true;
    else if (key == 'p')
        browser->options.show_period ^= true;
    else if (key == 'V')
        browser->functions.show_objects ^= true;
    else
        browser_scroll(&browser->functions.scroll, key);
}

static void leave(struct browser *browser, int key)
{
    if (key != KEY_ESCAPE)
        browser->done = true;
    else if (!undo_filter(browser))
        browser_message(browser, "Press q to quit");
}

static const struct binding bindings[] = {
    {{'a'}, annotate, "a", "annotate: list the function's instructions"},
    {{'\n', '+', '-', KEY_RIGHT},
     fold,
     "Enter + -",
     "expand or collapse calls; also Right and Left"},
    {{KEY_LEFT}, go_left, NULL, NULL},
    {{'e'}, fold, "e E C", "expand this whole tree; expand all; collapse all"},
    {{'E', 'C'}, fold_all, NULL, NULL},
    {{'c'}, invert_trees, "c", "trees by caller or by callee"},
    {{'/'}, search, "/", "search: show only the symbols that hold a text"},
    {{'t'}, zoom_thread, "t d k", "zoom into the thread, the DSO (object), the kernel; or out"},
    {{'d', 'k'}, zoom_object, NULL, NULL},
    {{'\t', KEY_BTAB}, switch_event, "Tab Shift-Tab", "next or previous event"},
    {{'g'}, toggle_sums, "g 0-9", "a group's events side by side; sort by that column"},
    {{'0', '1', '2', '3'}, sort_by_member, NULL, NULL},
    {{'4', '5', '6', '7'}, sort_by_member, NULL, NULL},
    {{'8', '9'}, sort_by_member, NULL, NULL},
    {{'o', 'F'},
     toggle_sums,
     "o F",
     "with children or own time only; percent of the zoom or of all"},
    {{'L'}, set_limit, "L", "hide entries below a percent limit"},
    {{'n', 'p', 'V'}, toggle_display, "n p V", "show samples; periods; the objects of calls"},
    {{',', '.', KEY_SLEFT, KEY_SRIGHT}, toggle_display, ", .", "scroll long names"},
    {{'i'}, info_show_entry, "i m", "details, with the whole name; a menu of actions"},
    {{'m'}, show_menu, NULL, NULL},
    {{KEY_ESCAPE, 'q', 'Q'}, leave, "Esc q", "undo the search or a zoom; quit"},
    {{0}, NULL, NULL, NULL},
};

const struct browser_pane function_pane = {
    functions_draw,
    move_cursor,
    bindings,
    "a annotate  Enter open  / search  t,d zoom  q quit",
};
