/* The histograms behind the browser's panes. */
#include "host/view/tui/state.h"

/* With more rows than this, summing them takes long enough to be announced. */
enum { SLOW_ROWS = 150000 };

const struct histogram *tables_current(const struct browser *browser)
{
    if (!browser->set_count)
        return NULL;
    return browser->zoomed ? browser->zoomed : browser->whole.items[browser->set];
}

static struct histogram *sum(struct browser *browser, size_t set, const struct zoom *zoom)
{
    struct histogram_options options = browser->options.histogram;

    options.children &= browser->profile->has_callers;
    if (zoom) {
        options.only_thread = zoom->to_thread ? &zoom->thread : NULL;
        options.only_object = zoom->object;
    }
    if (browser->profile->rows.count > SLOW_ROWS && !browser->options.live)
        browser_announce("Summing the samples...");
    return histogram_create(browser->profile, browser->sets[set], &options);
}

void tables_filter(struct browser *browser)
{
    struct function_list *list = &browser->functions;
    const struct histogram *histogram = tables_current(browser);

    if (!histogram || list->sort_column >= histogram->columns.count)
        list->sort_column = 0;
    if (!list->moved)
        list->outline.cursor = NULL;
    outline_show(&list->outline, histogram,
                 &(struct outline_options){browser->options.call_order, list->sort_column,
                                           browser->options.percent_limit, list->search});
}

void tables_select(struct browser *browser)
{
    histogram_destroy(browser->zoomed);
    browser->zoomed = NULL;
    if (browser->set_count && (browser->zoom.to_thread || browser->zoom.object))
        browser->zoomed = sum(browser, browser->set, &browser->zoom);
    else if (browser->set_count && !browser->whole.items[browser->set])
        browser->whole.items[browser->set] = sum(browser, browser->set, NULL);
    tables_filter(browser);
    code_reweigh(browser);
}

static void drop_sets(struct browser *browser)
{
    vec_each(histogram, &browser->whole)
        histogram_destroy(*histogram);
    browser->whole.count = 0;
    free(browser->sets);
}

static size_t find_set(const struct browser *browser, const struct event *event)
{
    for (size_t i = 0; i < browser->set_count; i++)
        for (size_t j = 0; j < browser->sets[i].count; j++)
            if (browser->sets[i].events[j] == event)
                return i;
    return 0;
}

void tables_rebuild(struct browser *browser)
{
    const struct event *shown = browser->set_count ? browser->sets[browser->set].events[0] : NULL;

    if (!browser->profile)
        return;
    drop_sets(browser);
    browser->set_count =
        histogram_event_sets(browser->profile, browser->options.group, &browser->sets);
    browser->set = find_set(browser, shown);
    vec_resize(&browser->whole, browser->set_count);
    /* At the start, sum every event set, so that Tab is instant. Later, sum only the one shown. */
    for (size_t i = 0; !shown && !browser->options.live && i < browser->set_count; i++)
        browser->whole.items[i] = sum(browser, i, NULL);
    tables_select(browser);
}

void tables_switch_event(struct browser *browser, int step)
{
    if (browser->set_count < 2) {
        browser_message(browser, "No other event has samples%s",
                        browser->options.group ? " outside this group" : "");
        return;
    }
    browser->set = (browser->set + browser->set_count + step) % browser->set_count;
    tables_select(browser);
}

void tables_deinit(struct browser *browser)
{
    drop_sets(browser);
    vec_deinit(&browser->whole);
    histogram_destroy(browser->zoomed);
    outline_deinit(&browser->functions.outline);
}
