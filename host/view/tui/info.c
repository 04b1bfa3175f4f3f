/* The dialogs that only show information: the keys, an entry's details and the warnings. */
#include <inttypes.h>

#include "host/live/live.h"
#include "host/profile/notes.h"
#include "host/view/common/heap_text.h"
#include "host/view/tui/dialog.h"

enum { MESSAGES_SHOWN = 4096 };

static void show(struct browser *browser, const char *title, struct buffer *text)
{
    dialog_text(browser, title, buffer_text(text));
    vec_deinit(text);
}

void info_show_keys(struct browser *browser, const struct binding *const *tables)
{
    struct buffer text = {0};

    buffer_printf(&text, "%-14s %s\n", "Up Down", "move; also PgUp, PgDn, Space, Home and End");
    for (; *tables; tables++)
        for (const struct binding *binding = *tables; binding->act; binding++)
            if (binding->label)
                buffer_printf(&text, "%-14s %s\n", binding->label, binding->help);
    show(browser, "Keys", &text);
}

static void add_fact(struct buffer *text, const char *label, const char *value)
{
    if (value && *value)
        buffer_printf(text, "%-10s %s\n", label, value);
}

static void format_node(struct buffer *text, const struct histogram *histogram,
                        const struct outline_node *node)
{
    const struct frame *frame = node->frame;
    char spare[24];

    add_fact(text, "Symbol",
             frame == &call_frame_incomplete ? CALL_INCOMPLETE_NAME : frame_name(frame, spare));
    if (frame->object) {
        const struct image *image = object_image(frame->object);

        add_fact(text, "Object", frame->object->path);
        add_fact(text, "File", image ? image->path : NULL);
        add_fact(text, "Source", frame_source_line(frame, false).path);
        add_fact(text, "Problem", object_problem(frame->object));
    }
    for (size_t i = 0; i < histogram->columns.count; i++)
        buffer_printf(text, "%-10s %" PRIu64 " samples, %" PRIu64 " of them its own\n",
                      histogram->columns.events[i]->name, node->total[i].samples,
                      node->self[i].samples);
    vec_push(text, '\n');
}

void info_show_entry(struct browser *browser, int key)
{
    const struct outline_node *cursor = browser->functions.outline.cursor;
    const struct profile *profile = browser->profile;
    struct buffer text = {0};

    (void)key;
    if (cursor)
        format_node(&text, tables_current(browser), cursor);
    add_fact(&text, "Input", browser->options.name);
    if (profile) {
        const struct recording *recording = profile->recording;

        add_fact(&text, "Board", recording->hostname);
        add_fact(&text, "CPU", recording->arch);
        add_fact(&text, "Kernel", recording->os_release);
        buffer_printf(&text, "%-10s %.3f s\n", "Duration",
                      (double)(profile->last_time - profile->first_time) / 1e9);
        if (recording->command_line.count)
            buffer_printf(&text, "%-10s", "Command");
        vec_each(word, &recording->command_line)
            buffer_printf(&text, " %s", *word);
    }
    show(browser, "Details", &text);
}

void info_show_heap(struct browser *browser, int key)
{
    struct buffer text = {0};

    (void)key;
    heap_add_text(&text, heap_summary_of(browser->profile));
    show(browser, "Heap (M shows this again)", &text);
}

void info_list_warnings(const struct browser *browser, struct buffer *lines)
{
    if (browser->options.live)
        live_warnings(browser->options.live, lines);
    else
        notes_describe(browser->profile, lines);
}

void info_show_warnings(struct browser *browser, int key)
{
    struct buffer text = {0};

    (void)key;
    info_list_warnings(browser, &text);
    terminal_held_text(&text, MESSAGES_SHOWN);
    if (!text.count)
        buffer_add_text(&text, "None.");
    show(browser, "Warnings and messages", &text);
}
