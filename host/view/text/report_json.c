/* The format is in docs/report.md. Members may be added to it; none changes its meaning without a
 * new version. */
#include <inttypes.h>

#include "host/profile/notes.h"
#include "host/profile/trust.h"
#include "host/view/common/format.h"
#include "host/view/common/heap_text.h"
#include "host/view/common/json.h"
#include "host/view/text/report.h"

enum { FORMAT_VERSION = 1 };

struct document {
    FILE *file;
    struct buffer out;
    struct buffer text; /* For a string before it is quoted. */
    const struct report_style *style;
    struct histogram *histogram;
};

static void add_number(struct document *document, const char *name, uint64_t value)
{
    json_value(&document->out, name, "%" PRIu64, value);
}

/* Keeps the last character in the buffer, since the JSON writer checks it to decide on a comma. */
static void drain(struct document *document)
{
    char last = document->out.items[--document->out.count];

    format_drain(&document->out, document->file);
    format_char(&document->out, last);
}

static void add_weight(struct document *document, struct weight weight, uint64_t total)
{
    json_value(&document->out, "percent", "%.2f",
               total ? 100.0 * (double)weight.period / (double)total : 0);
    add_number(document, "samples", weight.samples);
    add_number(document, "period", weight.period);
}

static void add_column(struct document *document, const struct histogram_entry *entry,
                       size_t column)
{
    uint64_t total = document->histogram->totals[column].period;

    add_weight(document, entry->self[column], total);
    if (document->histogram->options.children) {
        json_open(&document->out, "children", '{');
        add_weight(document, entry->children[column], total);
        json_close(&document->out, '}');
    }
}

static void add_symbol(struct document *document, const struct frame *frame)
{
    if (frame->symbol) {
        json_text(&document->out, "symbol", frame->symbol->name);
    } else {
        json_value(&document->out, "symbol", "null");
        json_value(&document->out, "address", "\"0x%" PRIx64 "\"", frame->address);
    }
    json_bool(&document->out, "kernel", frame->kernel);
    if (frame->symbol && frame->symbol->inlined)
        json_bool(&document->out, "inlined", true);
}

static void add_key(struct document *document, const struct histogram_entry *entry,
                    const struct sort_key *key)
{
    if (strcmp(key->name, "sym") == 0) {
        add_symbol(document, entry->frame);
    } else if (!key->of_frame && !key->needs && !key->value(entry).text) {
        json_value(&document->out, key->name, "%d", (int32_t)key->value(entry).number);
    } else {
        document->text.count = 0;
        key->print(&document->text, entry);
        if (key->is_number)
            json_value(&document->out, key->name, "%s", buffer_text(&document->text));
        else
            json_text(&document->out, key->name, buffer_text(&document->text));
    }
}

static void add_calls(struct document *document, const struct call_node *parent)
{
    uint64_t count = 0;

    json_open(&document->out, "calls", '[');
    for (const struct call_node *node = parent->first_child; node; node = node->next_sibling) {
        json_open(&document->out, NULL, '{');
        if (node->frame == &call_frame_incomplete) {
            json_bool(&document->out, "incomplete", true);
        } else {
            json_text(&document->out, "dso", frame_object_name(node->frame));
            add_symbol(document, node->frame);
        }
        add_weight(document, node->total, document->histogram->totals[0].period);
        add_calls(document, node);
        json_close(&document->out, '}');
        if (++count == document->style->graph.max_branches)
            break;
    }
    json_close(&document->out, ']');
}

static void add_entry(struct document *document, const struct histogram_entry *entry)
{
    struct histogram *histogram = document->histogram;
    struct graph_heading heading;
    struct call_tree *calls = report_calls(document->style, histogram, entry, &heading);

    json_open(&document->out, NULL, '{');
    for (size_t i = 0; i < histogram->options.order.count; i++)
        add_key(document, entry, histogram->options.order.keys[i]);
    add_column(document, entry, 0);
    if (histogram->columns.count > 1) {
        json_open(&document->out, "group", '[');
        for (size_t i = 0; i < histogram->columns.count; i++) {
            json_open(&document->out, NULL, '{');
            add_column(document, entry, i);
            json_close(&document->out, '}');
        }
        json_close(&document->out, ']');
    }
    if (calls) {
        call_graph_arrange(calls, &document->style->graph, heading.total);
        add_calls(document, &calls->root);
        call_tree_destroy(calls);
    }
    json_close(&document->out, '}');
    drain(document);
}

static void add_event(struct document *document, size_t column)
{
    json_text(&document->out, "event", document->histogram->columns.events[column]->name);
    add_number(document, "samples", document->histogram->sums[column].samples);
    add_number(document, "period", document->histogram->sums[column].period);
}

static void add_table(struct document *document)
{
    struct histogram *histogram = document->histogram;

    json_open(&document->out, NULL, '{');
    add_event(document, 0);
    if (histogram->columns.count > 1) {
        json_open(&document->out, "group", '[');
        for (size_t i = 0; i < histogram->columns.count; i++) {
            json_open(&document->out, NULL, '{');
            add_event(document, i);
            json_close(&document->out, '}');
        }
        json_close(&document->out, ']');
    }
    json_open(&document->out, "entries", '[');
    vec_each(entry, &histogram->entries)
        if (report_shows(document->style, histogram, *entry))
            add_entry(document, *entry);
    json_close(&document->out, ']');
    json_close(&document->out, '}');
}

static void add_recording(struct document *document, const struct profile *profile)
{
    const struct recording *recording = profile->recording;

    json_open(&document->out, "recording", '{');
    json_text(&document->out, "hostname", recording->hostname);
    json_text(&document->out, "arch", recording->arch);
    json_text(&document->out, "os_release", recording->os_release);
    add_number(document, "duration_ns",
               profile->rows.count ? profile->last_time - profile->first_time : 0);
    json_close(&document->out, '}');
}

static void add_trust(struct document *document, const struct profile *profile)
{
    const struct record_counts *counts = &profile->provenance->counts;
    struct losses losses = trust_losses(profile);
    struct stack_tally stacks = trust_stacks(profile);

    json_open(&document->out, "trust", '{');
    json_open(&document->out, "lost", '{');
    add_number(document, "kernel", losses.kernel);
    add_number(document, "agent", losses.agent);
    add_number(document, "link", losses.link);
    json_bool(&document->out, "at_least", losses.at_least);
    json_close(&document->out, '}');
    add_number(document, "thinned", losses.thinned);
    add_number(document, "throttles", counts->throttles);
    add_number(document, "unknown_ids", counts->unknown_ids);
    json_open(&document->out, "stacks", '{');
    add_number(document, "unwound", stacks.unwound);
    add_number(document, "whole", stacks.whole);
    json_close(&document->out, '}');
    document->text.count = 0;
    notes_describe(profile, &document->text);
    json_open(&document->out, "notes", '[');
    notes_each(line, buffer_text(&document->text))
        json_text(&document->out, NULL, line);
    json_close(&document->out, ']');
    json_close(&document->out, '}');
}

static void add_threads(struct document *document, const struct thread_counts *threads,
                        const struct recording *recording)
{
    json_open(&document->out, "threads", '[');
    vec_each(thread, &threads->threads) {
        json_open(&document->out, NULL, '{');
        json_value(&document->out, "pid", "%d", (*thread)->pid);
        json_value(&document->out, "tid", "%d", (*thread)->tid);
        json_open(&document->out, "counts", '[');
        for (size_t i = 0; i < (*thread)->by_event.count; i++) {
            json_open(&document->out, NULL, '{');
            json_text(&document->out, "event", recording->events.items[i]->name);
            add_number(document, "count", thread_count_of(*thread, i));
            json_close(&document->out, '}');
        }
        json_close(&document->out, ']');
        json_close(&document->out, '}');
    }
    json_close(&document->out, ']');
}

void report_print_json(FILE *file, const struct profile *profile, const struct report_style *style,
                       const struct thread_counts *threads)
{
    struct document document = {.file = file, .style = style};
    struct event_set *sets;
    size_t count = histogram_event_sets(profile, style->group, &sets);

    json_open(&document.out, NULL, '{');
    add_number(&document, "version", FORMAT_VERSION);
    add_recording(&document, profile);
    if (heap_summary_of(profile)) {
        json_open(&document.out, "heap", '{');
        heap_add_json(&document.out, heap_summary_of(profile));
        json_close(&document.out, '}');
    }
    json_open(&document.out, "tables", '[');
    for (size_t i = 0; i < count; i++) {
        document.histogram = histogram_create(profile, sets[i], &style->histogram);
        add_table(&document);
        histogram_destroy(document.histogram);
    }
    json_close(&document.out, ']');
    if (threads)
        add_threads(&document, threads, profile->recording);
    add_trust(&document, profile);
    json_close(&document.out, '}');
    format_char(&document.out, '\n');
    format_flush(&document.out, file);
    vec_deinit(&document.out);
    vec_deinit(&document.text);
    free(sets);
}
