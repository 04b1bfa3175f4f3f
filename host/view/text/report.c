#include "host/view/text/report.h"

bool report_is_large_enough(const struct report_style *style, const struct histogram *histogram,
                            const struct histogram_entry *entry)
{
    return 100.0 * (double)entry->children[0].period >=
           style->min_percent * (double)histogram->totals[0].period;
}

bool report_shows(const struct report_style *style, const struct histogram *histogram,
                  const struct histogram_entry *entry)
{
    const struct symbol *symbol = entry->frame->symbol;

    if (style->hide_unresolved && (!symbol || symbol->unnamed))
        return false;
    if (style->symbol_part && !(symbol && strstr(symbol->name, style->symbol_part)))
        return false;
    return report_is_large_enough(style, histogram, entry);
}

static struct graph_heading heading_of(const struct histogram *histogram,
                                       const struct histogram_entry *entry)
{
    return (struct graph_heading){histogram->totals[0].period, entry->children[0], NULL};
}

bool report_has_calls(const struct report_style *style, const struct histogram *histogram,
                      const struct histogram_entry *entry)
{
    struct graph_heading heading = heading_of(histogram, entry);

    return heading.entry.samples && event_has_callers(histogram->columns.events[0]) &&
           call_graph_may_show(&style->graph, &heading);
}

struct call_tree *report_calls(const struct report_style *style, struct histogram *histogram,
                               const struct histogram_entry *entry, struct graph_heading *heading)
{
    *heading = heading_of(histogram, entry);
    if (!report_has_calls(style, histogram, entry))
        return NULL;
    if (strcmp(histogram->options.order.keys[0]->name, "sym") == 0)
        heading->named = entry->frame;
    return histogram_calls(histogram, entry, style->call_order);
}
