/* Opens a function's instructions, and the keys there. */
#include <curses.h>

#include "host/view/tui/dialog.h"

/* Listings that aren't open are dropped beyond so many. */
enum { ANNOTATIONS_KEPT = 64 };

static struct open_annotation *current(struct browser *browser)
{
    return vec_last(&browser->code.visits);
}

static const struct annotation_line *selected_line(struct browser *browser)
{
    return &current(browser)->annotation->lines.items[current(browser)->cursor];
}

void code_reweigh(struct browser *browser)
{
    if (browser->code.visits.count)
        annotation_weigh(current(browser)->annotation, browser->profile,
                         browser->zoom.to_thread ? &browser->zoom.thread : NULL);
}

/* Instructions rank by heat, and then by address. */
static bool ranks_before(const struct shares *shares, int a, int b)
{
    double x = shares_heat(shares, &shares->annotation->lines.items[a]);
    double y = shares_heat(shares, &shares->annotation->lines.items[b]);

    return x != y ? x > y : a < b;
}

/* The hit instruction that ranks next after `from`, or with `back` before it, wrapping round. From
 * -1 that is the hottest. Returns -1 if none was hit. */
static int next_hot(struct browser *browser, int from, bool back)
{
    struct shares shares = code_shares(browser);
    int next = -1;
    int end = -1;

    vec_each(at, &shares.annotation->instructions) {
        if (shares_heat(&shares, &shares.annotation->lines.items[*at]) == 0)
            continue;
        if (end < 0 || ranks_before(&shares, *at, end) != back)
            end = *at;
        if (from >= 0 && *at != from && ranks_before(&shares, from, *at) != back &&
            (next < 0 || ranks_before(&shares, *at, next) != back))
            next = *at;
    }
    return next >= 0 ? next : end;
}

static void go_to_hot(struct browser *browser, int key)
{
    int at = next_hot(browser, key == 'H' ? -1 : current(browser)->cursor, key == KEY_BTAB);

    if (at >= 0)
        current(browser)->cursor = at;
    else
        browser_message(browser, "No sample of this event is in the function's own instructions");
}

static void drop_annotations(struct code_list *code)
{
    table_each(slot, &code->annotations)
        annotation_destroy(slot->value);
    table_deinit(&code->annotations);
}

bool code_open(struct browser *browser, const struct symbol *symbol, struct error *error)
{
    struct code_list *code = &browser->code;
    struct annotation *annotation = table_get(&code->annotations, symbol->id);

    if (!annotation) {
        struct annotate_options options = code->options;

        options.source = true; /* One key shows it, so load it now. */
        browser_announce("Disassembling...");
        if (!(annotation = annotation_create(browser->profile, symbol, &options, error)))
            return false;
        if (!code->visits.count && code->annotations.count >= ANNOTATIONS_KEPT)
            drop_annotations(code);
        table_add(&code->annotations, symbol->id, annotation);
    }
    vec_push(&code->visits,
             (struct open_annotation){annotation, annotation->instructions.items[0], 0, -1});
    code->scroll = 0;
    code_reweigh(browser);
    if (annotation->source_problem && code->options.source)
        browser_message(browser, "No source was found; i tells why");
    go_to_hot(browser, 'H');
    return true;
}

void code_try(struct browser *browser, const struct symbol *symbol)
{
    struct error error;

    if (!code_open(browser, symbol, &error))
        dialog_text(browser, "Can't annotate", error.text);
}

void code_deinit(struct browser *browser)
{
    drop_annotations(&browser->code);
    vec_deinit(&browser->code.visits);
}

static void move_cursor(struct browser *browser, int lines)
{
    struct open_annotation *visit = current(browser);
    int step = lines < 0 ? -1 : 1;

    for (int i = 0; i != lines && code_step(browser, visit->cursor, step) != visit->cursor;
         i += step) {
        visit->cursor = code_step(browser, visit->cursor, step);
        if (lines != step)
            visit->top = code_step(browser, visit->top, step);
    }
}

static void leave(struct browser *browser, int key)
{
    struct code_list *code = &browser->code;

    code->visits.count--;
    if (key == 'Q' || (key == 'q' && code->opened_first && !code->visits.count))
        browser->done = true;
    code->opened_first &= code->visits.count > 0;
    code_reweigh(browser);
}

static void follow(struct browser *browser, int key)
{
    struct open_annotation *visit = current(browser);
    const struct annotation_line *line = selected_line(browser);
    struct object *object = visit->annotation->symbol->object;
    /* A module's call targets are relocated when it is loaded, so the file doesn't have them. */
    const struct symbol *callee = line->has_target && object->kind != OBJECT_MODULE
                                      ? object_symbol(object, line->target)
                                      : NULL;

    if (line->jump_target >= 0) {
        visit->jumped_from = visit->cursor;
        visit->cursor = line->jump_target;
    } else if (callee) {
        code_try(browser, callee);
    } else if (line->flow == FLOW_RETURN && browser->code.visits.count > 1) {
        leave(browser, key);
    } else {
        browser_message(browser, line->flow == FLOW_ON
                                     ? "Enter follows jumps and calls"
                                     : "The listing doesn't tell where this goes");
    }
}

static void jump_back(struct browser *browser, int key)
{
    struct open_annotation *visit = current(browser);

    (void)key;
    if (visit->jumped_from >= 0)
        visit->cursor = visit->jumped_from;
    else
        browser_message(browser, "No jump was followed");
    visit->jumped_from = -1;
}

static void search(struct browser *browser, int key)
{
    char *wanted = browser->code.search;

    if (((key == '/' || !*wanted) && !dialog_prompt(browser, "Search", wanted, NULL)) || !*wanted)
        return;

    struct open_annotation *visit = current(browser);
    int count = (int)visit->annotation->lines.count;

    for (int i = 1; i <= count; i++) {
        int at = (visit->cursor + (key == 'N' ? count - i : i)) % count;
        const struct annotation_line *line = &visit->annotation->lines.items[at];

        if ((browser->code.options.source || !line->is_source) && strcasestr(line->text, wanted)) {
            visit->cursor = at;
            return;
        }
    }
    browser_message(browser, "Not found: %s", wanted);
}

static void toggle_source(struct browser *browser, int key)
{
    struct open_annotation *visit = current(browser);

    (void)key;
    browser->code.options.source ^= true;
    /* Moves the cursors off source lines, each of which is followed by an instruction. */
    vec_each(each, &browser->code.visits)
        while (each->annotation->lines.items[each->cursor].is_source)
            each->cursor++;
    if (browser->code.options.source && visit->annotation->source_problem)
        browser_message(browser, "No source was found; i tells why");
}

static void toggle_display(struct browser *browser, int key)
{
    struct code_list *code = &browser->code;
    struct share_style *style = &browser->options.shares;

    if (key == 't')
        style->unit = (style->unit + 1) % SHARE_UNITS;
    style->global ^= key == 'p';
    style->hits ^= key == 'b';
    code->hide_arrows ^= key == 'j';
    code->hide_line_numbers ^= key == 'k';
    code->offsets ^= key == 'O';
    code->options.asm_raw ^= key == 'o';
}

static void scroll_sideways(struct browser *browser, int key)
{
    browser_scroll(&browser->code.scroll, key);
}

static void switch_event(struct browser *browser, int key)
{
    if (key == 'g') {
        browser->options.group ^= true;
        tables_rebuild(browser);
    } else {
        tables_switch_event(browser, key == 'e' ? 1 : -1);
    }
}

/* Goes through the list's entries that have samples of their own. */
static void switch_function(struct browser *browser, int key)
{
    const struct outline *outline = &browser->functions.outline;
    const struct symbol *shown = current(browser)->annotation->symbol;
    size_t count = outline->entries.count;
    const struct symbol *other = NULL;
    size_t at = 0;

    while (at < count && annotation_function_of(outline->entries.items[at]->frame) != shown)
        at++;
    for (size_t i = 1; i <= count && (!other || other == shown); i++) {
        const struct histogram_entry *entry =
            outline->entries.items[(at + (key == '>' ? i : count - i)) % count];
        const struct symbol *symbol = annotation_function_of(entry->frame);

        if (symbol && entry->self->samples && object_image(symbol->object))
            other = symbol;
    }

    size_t depth = browser->code.visits.count;

    if (other && other != shown)
        code_try(browser, other);
    else
        browser_message(browser, "No other function can be annotated");
    if (browser->code.visits.count > depth)
        browser->code.visits.items[depth - 1] =
            browser->code.visits.items[--browser->code.visits.count];
}

static void show_info(struct browser *browser, int key)
{
    struct shares shares = code_shares(browser);
    const struct symbol *symbol = shares.annotation->symbol;
    const struct annotation_line *line = selected_line(browser);
    struct buffer text = {0};

    if (key == 'l') {
        shares_sum_by_line(&text, &shares);
    } else {
        buffer_printf(&text, "%s\nin %s\n\n%s\n", symbol->name, symbol->object->path, line->text);
        if (line->file)
            buffer_printf(&text, "at %s:%u\n", line->file, line->line);
        if (shares.annotation->source_problem)
            buffer_printf(&text, "\n%s\n", shares.annotation->source_problem);
    }
    dialog_text(browser, key == 'l' ? "By source line" : "Details",
                text.count ? buffer_text(&text) : "No line is hot.");
    vec_deinit(&text);
}

static const struct binding bindings[] = {
    {{'\t', KEY_BTAB}, go_to_hot, "Tab Shift-Tab", "next or previous hot instruction"},
    {{'H'}, go_to_hot, "H", "the hottest instruction"},
    {{'\n', KEY_RIGHT}, follow, "Enter", "follow a jump or a call"},
    {{KEY_BACKSPACE}, jump_back, "Backspace", "back to the jump that was followed"},
    {{'s'}, toggle_source, "s", "source on or off"},
    {{'/', 'n', 'N'}, search, "/ n N", "search; next match; previous match"},
    {{'l', 'i'}, show_info, "l i", "sums by source line; details"},
    {{'t'}, toggle_display, "t", "percent, period or samples"},
    {{'p', 'b'}, toggle_display, "p b", "percent of the function or of all; of period or of hits"},
    {{'j', 'k'}, toggle_display, "j k", "jump arrows; line numbers"},
    {{'o', 'O'}, toggle_display, "o O", "raw bytes; offsets or addresses"},
    {{'e', 'E', 'g'}, switch_event, "e E g", "next or previous event; a group's side by side"},
    {{'<', '>'}, switch_function, "< >", "previous or next function"},
    {{',', '.', KEY_SLEFT, KEY_SRIGHT}, scroll_sideways, ", .", "scroll long lines"},
    {{'q', KEY_ESCAPE, KEY_LEFT, 'Q'}, leave, "Esc Left q", "go back; Q quits"},
    {{0}, NULL, NULL, NULL},
};

const struct browser_pane code_pane = {
    code_draw,
    move_cursor,
    bindings,
    "Tab next hot  Enter follow  s source  Esc back",
};
