#include "host/view/text/record_stats.h"

#include <inttypes.h>

#include "host/base/text.h"
#include "host/perfdata/record_edit.h"
#include "host/view/common/format.h"

void record_stats_add(struct record_stats *stats, const struct record *record)
{
    bool is_sample = record->type == PERF_RECORD_SAMPLE;

    if (record_is_carried_over(record))
        return;
    stats->by_type[is_sample || record_type_name(record->type) ? record->type : 0]++;
    if (!record->event) {
        stats->unknown_ids += is_sample;
        return;
    }
    if (record->event->index >= stats->by_event.count)
        vec_resize(&stats->by_event, (size_t)record->event->index + 1);

    struct event_stats *event = &stats->by_event.items[record->event->index];

    event->samples += is_sample;
    if (record->type == PERF_RECORD_LOST_SAMPLES)
        event->lost_samples += record->lost;
}

static uint64_t total_of(const struct record_stats *stats)
{
    uint64_t total = 0;

    for (unsigned type = 0; type < RECORD_TYPES_COUNTED; type++)
        total += stats->by_type[type];
    return total;
}

static const char *name_of(unsigned type)
{
    return type ? record_type_name(type) : "UNKNOWN";
}

static void print_event(FILE *file, const char *name, struct event_stats stats)
{
    if (stats.samples || stats.lost_samples)
        fprintf(file, "%s stats:\n", name);
    if (stats.samples)
        fprintf(file, "%16s events: %10" PRIu64 "\n", "SAMPLE", stats.samples);
    if (stats.lost_samples)
        fprintf(file, "%16s events: %10" PRIu64 "\n", "LOST_SAMPLES", stats.lost_samples);
}

void record_stats_print(FILE *file, const struct record_stats *stats,
                        const struct recording *recording)
{
    uint64_t total = total_of(stats);

    fprintf(file, "\nAggregated stats:\n%16s events: %10" PRIu64 "\n", "TOTAL", total);
    for (unsigned type = 0; type < RECORD_TYPES_COUNTED; type++)
        if (stats->by_type[type])
            fprintf(file, "%16s events: %10" PRIu64 "  (%4.1f%%)\n", name_of(type),
                    stats->by_type[type], 100.0 * (double)stats->by_type[type] / (double)total);
    for (size_t i = 0; i < stats->by_event.count; i++)
        print_event(file, recording->events.items[i]->name, stats->by_event.items[i]);
    print_event(file, "[unknown id]", (struct event_stats){.samples = stats->unknown_ids});
}

void record_stats_print_json(FILE *file, const struct record_stats *stats,
                             const struct recording *recording)
{
    struct buffer out = {0};

    buffer_printf(&out, "{\"records\": {\"TOTAL\": %" PRIu64, total_of(stats));
    for (unsigned type = 0; type < RECORD_TYPES_COUNTED; type++)
        if (stats->by_type[type])
            buffer_printf(&out, ", \"%s\": %" PRIu64, name_of(type), stats->by_type[type]);
    buffer_add_text(&out, "},\n\"events\": [");
    for (size_t i = 0; i < stats->by_event.count; i++) {
        buffer_add_text(&out, i ? ", {\"event\": " : "{\"event\": ");
        text_add_json(&out, recording->events.items[i]->name);
        buffer_printf(&out, ", \"samples\": %" PRIu64 "}", stats->by_event.items[i].samples);
    }
    buffer_printf(&out, "],\n\"unknown_ids\": %" PRIu64 "}\n", stats->unknown_ids);
    format_flush(&out, file);
    vec_deinit(&out);
}

void record_stats_deinit(struct record_stats *stats)
{
    vec_deinit(&stats->by_event);
}
