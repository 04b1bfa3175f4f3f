#include "host/view/tui/live_text.h"

#include <signal.h>

#include "host/live/live.h"
#include "host/view/common/amounts.h"
#include "host/view/common/format.h"
#include "host/view/common/heap_text.h"

enum { WAIT_MS = 200, KEY_WIDTH = 18, AMOUNT_WIDTH = 12 };

static volatile sig_atomic_t ending;

static void note_ending(int number)
{
    ending = number;
}

static void format_entry(struct buffer *out, const struct histogram *histogram,
                         const struct histogram_entry *entry)
{
    const struct sort_order *order = &histogram->options.order;

    for (int self = !histogram->options.children; self <= 1; self++)
        for (size_t i = 0; i < histogram->columns.count; i++) {
            format_percent(out, (self ? entry->self : entry->children)[i].period,
                           histogram->totals[i].period, 8);
            format_char(out, '%');
        }
    if (histogram->columns.events[0]->traits.unit == UNIT_BYTES) {
        char size[AMOUNT_TEXT_SIZE];

        amount_format_fixed(size, entry->children->period, histogram->columns.events[0], 1);
        format_text(out, size, AMOUNT_WIDTH);
    }
    for (size_t i = 0; i < order->count; i++) {
        size_t start = out->count;

        buffer_add_text(out, "  ");
        order->keys[i]->print(out, entry);
        format_pad(out, start, i + 1 < order->count ? KEY_WIDTH : 0);
    }
    format_char(out, '\n');
}

static void format_tables(struct buffer *out, const struct profile *profile,
                          const struct browser_options *options, uint64_t entries)
{
    struct histogram_options sums = options->histogram;
    struct event_set *sets;
    size_t count = histogram_event_sets(profile, options->group, &sets);

    if (heap_summary_of(profile))
        heap_add_text(out, heap_summary_of(profile));
    sums.children &= profile->has_callers;
    for (size_t i = 0; i < count; i++) {
        struct histogram *histogram = histogram_create(profile, sets[i], &sums);

        buffer_add_text(out, sums.children ? "# Children and self of " : "# Overhead of ");
        event_set_name(out, sets[i]);
        format_char(out, '\n');
        for (size_t j = 0; j < entries && j < histogram->entries.count; j++) {
            const struct histogram_entry *entry = histogram->entries.items[j];

            if (100.0 * (double)entry->children->period >=
                options->percent_limit * (double)histogram->totals->period)
                format_entry(out, histogram, entry);
        }
        histogram_destroy(histogram);
    }
    free(sets);
}

void live_print(FILE *file, const struct browser_options *options, uint64_t entries)
{
    struct sigaction end = {.sa_handler = note_ending, .sa_flags = SA_RESETHAND};
    struct live *live = options->live;
    struct buffer out = {0};

    sigaction(SIGINT, &end, NULL);
    sigaction(SIGTERM, &end, NULL);
    /* One hang-up may bring several. */
    sigaction(SIGHUP, &(struct sigaction){.sa_handler = note_ending}, NULL);
    sigaction(SIGPIPE, &end, NULL);
    while (!ending && !live_ended(live) && !ferror(file)) {
        if (live_step(live, WAIT_MS, -1) != LIVE_REFRESH || !live_profile(live))
            continue;
        buffer_printf(&out, "# %s\n", live_status(live));
        format_tables(&out, live_profile(live), options, entries);
        format_char(&out, '\n');
        format_flush(&out, file);
        fflush(file);
    }
    if (ending == SIGHUP)
        live_note_hang_up();
    vec_deinit(&out);
}
