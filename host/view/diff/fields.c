/* The comparison as fields for a program, in the order of perf diff -t. */
#include "host/view/diff/diff.h"

/* As in report, the separator's first character becomes '.' in a name. */
static void add_name(struct buffer *out, const char *name, const char *separator)
{
    for (; *name; name++)
        buffer_add(out, *name == *separator ? "." : name, 1);
}

static void add_row(struct buffer *out, const struct diff_row *row, const char *separator)
{
    const struct frame *frame = row->function->frame;

    if (row->weight[BEFORE].samples)
        buffer_printf(out, "%.2f", row->share[BEFORE]);
    buffer_add_text(out, separator);
    if (row->weight[AFTER].samples)
        buffer_printf(out, "%+.2f%%", row->share_change);
    buffer_add_text(out, separator);
    add_name(out, frame && frame->object ? frame->object->name : "[unknown]", separator);
    buffer_printf(out, "%s[%c] ", separator, frame && frame->kernel ? 'k' : '.');
    add_name(out, row->function->name, separator);
    buffer_add_text(out, "\n");
}

void diff_add_fields(struct buffer *out, const struct diff *diff, const char *separator)
{
    vec_each(event, &diff->events) {
        buffer_printf(out, "# Event '%s'\n#\n# Baseline%sDelta Abs%sShared Object%sSymbol\n",
                      event->event[BEFORE]->name, separator, separator, separator);
        vec_each(row, &event->rows)
            add_row(out, row, separator);
    }
}
