/* The format is in docs/report.md. Members may be added to it; none changes its meaning without a
 * new version. */
#include <inttypes.h>

#include "host/base/text.h"
#include "host/profile/trust.h"
#include "host/view/text/format.h"
#include "host/view/text/report.h"

enum { FORMAT_VERSION = 1 };

struct document {
    FILE *file;
    struct buffer out;
    struct buffer text; /* For a string before it is quoted. */
    const struct report_style *style;
    struct histogram *histogram;
    bool needs_comma;
};

/* Starts a member, or with a NULL name an element of an array. */
static struct buffer *start(struct document *document, const char *name)
{
    if (document->needs_comma)
        buffer_add_text(&document->out, ", ");
    document->needs_comma = true;
    if (name) {
        format_char(&document->out, '"');
        buffer_add_text(&document->out, name);
        buffer_add_text(&document->out, "\": ");
    }
    return &document->out;
}

static void open_with(struct document *document, const char *name, const char *bracket)
{
    buffer_add_text(start(document, name), bracket);
    document->needs_comma = false;
}

static void close_with(struct document *document, const char *bracket)
{
    buffer_add_text(&document->out, bracket);
    document->needs_comma = true;
}

static void add_string(struct document *document, const char *name, const char *text)
{
    if (text)
        text_add_json(start(document, name), text);
    else
        buffer_add_text(start(document, name), "null");
}

static void add_number(struct document *document, const char *name, uint64_t value)
{
    format_decimal(start(document, name), value, 0, ' ');
}

static void add_flag(struct document *document, const char *name, bool value)
{
    buffer_add_text(start(document, name), value ? "true" : "false");
}

static void add_weight(struct document *document, struct weight weight, uint64_t total)
{
    format_percent(start(document, "percent"), weight.period, total, 0);
    add_number(document, "samples", weight.samples);
    add_number(document, "period", weight.period);
}

static void add_column(struct document *document, const struct histogram_entry *entry,
                       size_t column)
{
    uint64_t total = document->histogram->totals[column].period;

    add_weight(document, entry->self[column], total);
    if (document->histogram->options.children) {
        open_with(document, "children", "{");
        add_weight(document, entry->children[column], total);
        close_with(document, "}");
    }
}

static void add_symbol(struct document *document, const struct frame *frame)
{
    add_string(document, "symbol", frame->symbol ? frame->symbol->name : NULL);
    if (!frame->symbol)
        buffer_printf(start(document, "address"), "\"0x%" PRIx64 "\"", frame->address);
    add_flag(document, "kernel", frame->kernel);
    if (frame->symbol && frame->symbol->inlined)
        add_flag(document, "inlined", true);
}

static void add_key(struct document *document, const struct histogram_entry *entry,
                    const struct sort_key *key)
{
    if (strcmp(key->name, "sym") == 0) {
        add_symbol(document, entry->frame);
    } else if (!key->of_frame && !key->value(entry).text) {
        format_signed(start(document, key->name), (int32_t)key->value(entry).number, 0);
    } else {
        document->text.count = 0;
        key->print(&document->text, entry);
        add_string(document, key->name, buffer_text(&document->text));
    }
}

static void add_calls(struct document *document, const struct call_node *parent)
{
    uint64_t count = 0;

    open_with(document, "calls", "[");
    for (const struct call_node *node = parent->first_child; node; node = node->next_sibling) {
        open_with(document, NULL, "{");
        if (node->frame == &call_frame_incomplete) {
            add_flag(document, "incomplete", true);
        } else {
            add_string(document, "dso", frame_object_name(node->frame));
            add_symbol(document, node->frame);
        }
        add_weight(document, node->total, document->histogram->totals[0].period);
        add_calls(document, node);
        close_with(document, "}");
        if (++count == document->style->graph.most_branches)
            break;
    }
    close_with(document, "]");
}

static void add_entry(struct document *document, const struct histogram_entry *entry)
{
    struct histogram *histogram = document->histogram;
    struct graph_heading heading;
    struct call_tree *calls = report_calls(document->style, histogram, entry, &heading);

    open_with(document, NULL, "\n{");
    for (size_t i = 0; i < histogram->options.order.count; i++)
        add_key(document, entry, histogram->options.order.keys[i]);
    add_column(document, entry, 0);
    if (histogram->columns.count > 1) {
        open_with(document, "group", "[");
        for (size_t i = 0; i < histogram->columns.count; i++) {
            open_with(document, NULL, "{");
            add_column(document, entry, i);
            close_with(document, "}");
        }
        close_with(document, "]");
    }
    if (calls) {
        call_graph_arrange(calls, &document->style->graph, heading.total);
        add_calls(document, &calls->root);
        call_tree_destroy(calls);
    }
    close_with(document, "}");
    format_drain(&document->out, document->file);
}

static void add_event(struct document *document, size_t column)
{
    add_string(document, "event", document->histogram->columns.events[column]->name);
    add_number(document, "samples", document->histogram->sums[column].samples);
    add_number(document, "period", document->histogram->sums[column].period);
}

static void add_table(struct document *document)
{
    struct histogram *histogram = document->histogram;

    open_with(document, NULL, "\n{");
    add_event(document, 0);
    if (histogram->columns.count > 1) {
        open_with(document, "group", "[");
        for (size_t i = 0; i < histogram->columns.count; i++) {
            open_with(document, NULL, "{");
            add_event(document, i);
            close_with(document, "}");
        }
        close_with(document, "]");
    }
    open_with(document, "entries", "[");
    vec_each(entry, &histogram->entries)
        if (report_shows(document->style, histogram, *entry))
            add_entry(document, *entry);
    close_with(document, "]}");
}

static void add_recording(struct document *document, const struct profile *profile)
{
    const struct recording *recording = profile->recording;

    open_with(document, "recording", "{");
    add_string(document, "hostname", recording->hostname);
    add_string(document, "arch", recording->arch);
    add_string(document, "os_release", recording->os_release);
    add_number(document, "duration_ns",
               profile->rows.count ? profile->last_time - profile->first_time : 0);
    close_with(document, "}");
}

static void add_trust(struct document *document, const struct profile *profile)
{
    const struct pipeline_counts *counts = pipeline_counts(profile->pipeline);
    struct losses losses = trust_losses(profile);
    struct stack_tally stacks = trust_stacks(profile);
    char *rest;

    open_with(document, "trust", "\n{");
    open_with(document, "lost", "{");
    add_number(document, "kernel", losses.kernel);
    add_number(document, "agent", losses.agent);
    add_number(document, "link", losses.link);
    add_flag(document, "at_least", losses.at_least);
    close_with(document, "}");
    add_number(document, "thinned", losses.thinned);
    add_number(document, "throttles", counts->throttles);
    add_number(document, "unknown_ids", counts->unknown_ids);
    open_with(document, "stacks", "{");
    add_number(document, "unwound", stacks.unwound);
    add_number(document, "whole", stacks.whole);
    close_with(document, "}");
    document->text.count = 0;
    trust_describe(profile, &document->text);
    open_with(document, "notes", "[");
    for (char *line = strtok_r(buffer_text(&document->text), "\n", &rest); line;
         line = strtok_r(NULL, "\n", &rest))
        add_string(document, NULL, line);
    close_with(document, "]}");
}

static void add_threads(struct document *document, const struct thread_counts *threads,
                        const struct recording *recording)
{
    open_with(document, "threads", "[");
    vec_each(thread, &threads->threads) {
        open_with(document, NULL, "\n{");
        format_signed(start(document, "pid"), (*thread)->pid, 0);
        format_signed(start(document, "tid"), (*thread)->tid, 0);
        open_with(document, "counts", "[");
        for (size_t i = 0; i < (*thread)->by_event.count; i++) {
            open_with(document, NULL, "{");
            add_string(document, "event", recording->events.items[i]->name);
            add_number(document, "count", thread_count_of(*thread, i));
            close_with(document, "}");
        }
        close_with(document, "]}");
    }
    close_with(document, "]");
}

void report_print_json(FILE *file, const struct profile *profile, const struct report_style *style,
                       const struct thread_counts *threads)
{
    struct document document = {.file = file, .style = style};
    struct event_set *sets;
    size_t count = histogram_event_sets(profile, style->group, &sets);

    open_with(&document, NULL, "{");
    add_number(&document, "version", FORMAT_VERSION);
    add_recording(&document, profile);
    open_with(&document, "tables", "[");
    for (size_t i = 0; i < count; i++) {
        document.histogram = histogram_create(profile, sets[i], &style->histogram);
        add_table(&document);
        histogram_destroy(document.histogram);
    }
    close_with(&document, "]");
    if (threads)
        add_threads(&document, threads, profile->recording);
    add_trust(&document, profile);
    close_with(&document, "}\n");
    format_flush(&document.out, file);
    vec_deinit(&document.out);
    vec_deinit(&document.text);
    free(sets);
}
