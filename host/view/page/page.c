#include "host/view/page/page.h"

#include <inttypes.h>

#include "host/base/memory.h"
#include "host/profile/histogram.h"
#include "host/profile/notes.h"
#include "host/view/common/amounts.h"
#include "host/view/common/heap_text.h"
#include "host/view/common/json.h"
#include "host/view/common/tracks.h"
#include "host/view/page/content.h"

/* The timeline's resolution. Fewer ticks would make a smaller page, since like samples merge. */
enum { TICKS = 4096, FALLBACK_ROWS = 25 };

static void add_fallback(struct buffer *out, const struct profile *profile,
                         const struct event *event)
{
    struct histogram_options options = {.relative = true};
    struct error error;
    char spare[24];

    sort_order_parse(&options.order, "dso,sym", &error);

    struct histogram *histogram =
        histogram_create(profile, (struct event_set){&event, 1}, &options);
    struct weight total = event_total(profile, event);

    buffer_printf(out, "%s: %" PRIu64 " samples\n\n", event->name, total.samples);
    for (size_t i = 0; i < histogram->entries.count && i < FALLBACK_ROWS && total.period; i++) {
        const struct histogram_entry *entry = histogram->entries.items[i];

        buffer_printf(out, "%7.2f%%  %-24s  %s\n",
                      100 * (double)entry->self[0].period / (double)total.period,
                      frame_object_name(entry->frame), frame_name(entry->frame, spare));
    }
    histogram_destroy(histogram);
}

static size_t index_in(const struct shown_events *events, const struct event *event)
{
    size_t index = 0;

    while (events->items[index] != event)
        index++;
    return index;
}

static void add_tracks(struct page_content *content, const struct page_stacks *stacks,
                       const struct shown_events *events, const struct page_listings *listings)
{
    struct page_cells cells = {0};
    struct tracks tracks;

    tracks_init(&tracks, stacks->profile);

    uint64_t duration = tracks.last_time - tracks.first_time;
    uint64_t tick = duration / TICKS + 1;

    json_value(&content->json, "tickNs", "%" PRIu64, tick);
    json_value(&content->json, "tickCount", "%" PRIu64, duration / tick + 1);
    json_open(&content->json, "tracks", '[');
    vec_each(each, &tracks) {
        const struct track *track = *each;

        vec_each(timed, &track->timed_samples) {
            uint32_t row = (*timed)->row;
            const struct frame *leaf = stacks->profile->rows.items[row].stack->leaf;

            vec_push(&cells, (struct page_cell){
                                 .tick = (uint32_t)(((*timed)->time - tracks.first_time) / tick),
                                 .path = stacks->paths[row]->id,
                                 .instruction = page_listings_find(listings, leaf),
                                 .weight = {1, (*timed)->period}});
        }
        page_add_track(content, index_in(events, track->event), track->task, &cells);
    }
    json_close(&content->json, ']');
    vec_deinit(&cells);
    tracks_deinit(&tracks);
}

bool page_write(const struct profile *profile, const struct page_options *options, FILE *out,
                struct error *error)
{
    const char *slash = strrchr(options->input_name, '/');
    struct page_content content = {.title = slash ? slash + 1 : options->input_name};
    struct page_listings listings;
    struct shown_events events;
    struct path_table table;
    struct buffer notes = {0};

    path_table_init(&table, FUNCTIONS_BY_SYMBOL);
    shown_events_init(&events, profile);
    if (events.count)
        add_fallback(&content.fallback, profile, events.items[0]);

    struct page_stacks stacks = {profile, paths_of_profile(&table, profile, true)};

    json_open(&content.json, NULL, '{');
    json_text(&content.json, "firstView",
              options->opens_on_annotation ? "annotation"
              : options->delays            ? "schedule"
              : heap_summary_of(profile)   ? "heap"
                                           : "flame");
    page_add_heap(&content, profile);
    if (options->delays)
        page_add_schedule(&content, options->delays, profile->provenance->filter);
    page_listings_init(&listings, &content, &table, profile, options);
    page_add_totals(&content, &table, &stacks, &events);

    bool trimmed = page_add_paths(&content, &table, &stacks, 1);

    json_open(&content.json, "events", '[');
    vec_each(event, &events)
        page_add_event(&content, profile, *event);
    json_close(&content.json, ']');
    add_tracks(&content, &stacks, &events, &listings);
    json_open(&content.json, "recordings", '[');
    notes_gather(profile, &notes);
    page_add_facts(&content, profile, options->input_name, buffer_text(&notes), trimmed);
    json_close(&content.json, ']');
    page_listings_deinit(&listings);
    free(stacks.paths);
    vec_deinit(&notes);
    vec_deinit(&events);
    path_table_deinit(&table);
    return page_content_write(&content, out, error);
}

/* A comparison has two events for each that it compares. Each has one track, without times. */
static void add_compared_events(struct page_content *content,
                                const struct page_comparison *comparison,
                                const struct page_stacks *stacks)
{
    const struct event **events = comparison->events.items;
    struct page_cells cells = {0};

    json_open(&content->json, "events", '[');
    for (size_t i = 0; i < comparison->events.count; i++)
        page_add_event(content, stacks[i % PAGE_SIDES].profile, events[i]);
    json_close(&content->json, ']');
    json_open(&content->json, "tracks", '[');
    for (size_t i = 0; i < comparison->events.count; i++) {
        const struct page_stacks *side = &stacks[i % PAGE_SIDES];

        vec_each(row, &side->profile->rows)
            if (row->event == events[i])
                vec_push(&cells, (struct page_cell){
                                     .path = side->paths[row - side->profile->rows.items]->id,
                                     .weight = row->weight});
        page_add_track(content, i, NULL, &cells);
    }
    json_close(&content->json, ']');
    vec_deinit(&cells);
}

bool page_write_comparison(struct page_comparison *comparison, FILE *out, struct error *error)
{
    const struct page_side *sides = comparison->sides;
    char *title = memory_printf("%s \u2192 %s", sides[0].name, sides[1].name);
    struct page_content content = {.title = title};
    struct page_stacks stacks[PAGE_SIDES];

    buffer_add_text(&content.fallback, buffer_text(&comparison->text));
    for (size_t i = 0; i < PAGE_SIDES; i++)
        stacks[i] = (struct page_stacks){
            sides[i].profile, paths_of_profile(comparison->paths, sides[i].profile, false)};
    buffer_add_text(&content.json,
                    "{\"firstView\":\"flame\",\"listings\":[],\"tickNs\":0,\"tickCount\":1");
    buffer_printf(&content.json, ",\"diff\":%s", buffer_text(&comparison->json));

    bool trimmed = page_add_paths(&content, comparison->paths, stacks, PAGE_SIDES);

    add_compared_events(&content, comparison, stacks);
    json_open(&content.json, "recordings", '[');
    for (size_t i = 0; i < PAGE_SIDES; i++) {
        page_add_facts(&content, sides[i].profile, sides[i].name, sides[i].notes, trimmed);
        free(stacks[i].paths);
    }
    json_close(&content.json, ']');

    bool ok = page_content_write(&content, out, error);

    free(title);
    return ok;
}
