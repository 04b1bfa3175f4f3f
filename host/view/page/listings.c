/* The source and disassembly of a page's hot functions. Their weights come with the samples. */
#include <inttypes.h>

#include "host/base/memory.h"
#include "host/profile/kernel_time.h"
#include "host/profile/unknown_time.h"
#include "host/view/common/amounts.h"
#include "host/view/common/json.h"
#include "host/view/page/content.h"

enum { HOT_FUNCTIONS_MAX = 40, LINES_MAX = 100000 };

static const double least_hot_share = 0.002;

struct page_listing {
    const struct frame *frame; /* One of its sampled instructions. */
    double share;              /* Its own, summed over the events. */
    struct annotation *annotation;
    uint32_t first_line;
};

static struct page_listing *listing_of(const struct page_listings *listings,
                                       const struct symbol *symbol)
{
    return symbol ? table_get(&listings->by_symbol, symbol->id) : NULL;
}

static void weigh_symbols(struct page_listings *listings, const struct profile *profile)
{
    bool has_originals = false;

    vec_each(event, &profile->recording->events)
        has_originals |= !(*event)->traits.repeats && event_total(profile, *event).samples;
    vec_each(row, &profile->rows) {
        const struct frame *leaf = row->stack->leaf;
        struct page_listing *listing = listing_of(listings, leaf->symbol);

        if (!leaf->symbol || unknown_time_is_at(leaf) || kernel_time_is_at(leaf))
            continue;
        if (!listing) {
            listing = memory_alloc(1, sizeof *listing);
            listing->frame = leaf;
            table_add(&listings->by_symbol, leaf->symbol->id, listing);
        }

        struct weight all = event_total(profile, row->event);

        /* Samples that repeat others count only if there are no others. */
        if (!row->event->traits.repeats || !has_originals)
            listing->share += all.period ? (double)row->weight.period / (double)all.period
                                         : (double)row->weight.samples / (double)all.samples;
    }
}

static int compare_shares(const void *left, const void *right)
{
    const struct page_listing *a = *(const struct page_listing *const *)left;
    const struct page_listing *b = *(const struct page_listing *const *)right;

    if (a->share != b->share)
        return a->share > b->share ? -1 : 1;
    return a->frame->symbol->id < b->frame->symbol->id ? -1 : 1;
}

static void add_line(struct buffer *json, const struct annotation_line *line)
{
    json_open(json, NULL, '{');
    json_text(json, "text", line->text);
    if (line->line)
        json_value(json, "line", "%u", line->line);
    if (!line->is_source) {
        json_value(json, "address", "\"%" PRIx64 "\"", line->address);
        if (line->jump_target >= 0)
            json_value(json, "jump", "%d", line->jump_target);
    }
    if (line->file) {
        const char *slash = strrchr(line->file, '/');

        json_text(json, "file", slash ? slash + 1 : line->file);
    }
    json_close(json, '}');
}

/* Returns the number of its lines. */
static uint32_t add_listing(struct buffer *json, struct page_listing *listing,
                            const struct profile *profile, const struct annotate_options *options)
{
    struct error error;

    if (listing->first_line > LINES_MAX)
        error_set(&error, "the page has no room for more listings; run phost annotate -s SYMBOL");
    else
        listing->annotation = annotation_create(profile, listing->frame->symbol, options, &error);

    const struct annotation *annotation = listing->annotation;
    const char *problem = annotation ? annotation->source_problem : error.text;

    json_text(json, "problem", problem ? problem : "");
    json_value(json, "firstLine", "%u", listing->first_line);
    json_open(json, "lines", '[');
    for (size_t i = 0; annotation && i < annotation->lines.count; i++)
        add_line(json, &annotation->lines.items[i]);
    json_close(json, ']');
    return annotation ? (uint32_t)annotation->lines.count : 0;
}

void page_listings_init(struct page_listings *listings, struct page_content *content,
                        struct path_table *table, const struct profile *profile,
                        const struct page_options *options)
{
    VEC(struct page_listing *) chosen = {0};
    uint32_t next_line = 1;

    *listings = (struct page_listings){0};
    weigh_symbols(listings, profile);
    for (size_t i = 0; i < options->symbol_count; i++)
        if (listing_of(listings, options->symbols[i]))
            vec_push(&chosen, listing_of(listings, options->symbols[i]));
    if (!options->symbol_count) {
        table_each(slot, &listings->by_symbol)
            if (((struct page_listing *)slot->value)->share >= least_hot_share)
                vec_push(&chosen, slot->value);
        vec_sort(&chosen, compare_shares);
        if (chosen.count > HOT_FUNCTIONS_MAX)
            chosen.count = HOT_FUNCTIONS_MAX;
        json_value(&content->json, "hotLimits", "{\"count\":%d,\"percent\":%g}", HOT_FUNCTIONS_MAX,
                   100 * least_hot_share);
    }
    json_open(&content->json, "listings", '[');
    vec_each(listing, &chosen) {
        (*listing)->first_line = next_line;
        json_open(&content->json, NULL, '{');
        json_value(&content->json, "fn", "%u", function_of_frame(table, (*listing)->frame)->id);
        next_line += add_listing(&content->json, *listing, profile, options->annotate);
        json_close(&content->json, '}');
    }
    json_close(&content->json, ']');
    vec_deinit(&chosen);
}

uint32_t page_listings_find(const struct page_listings *listings, const struct frame *leaf)
{
    const struct page_listing *listing = listing_of(listings, leaf->symbol);
    int line =
        listing && listing->annotation ? annotation_find(listing->annotation, leaf->address) : -1;

    return line < 0 ? 0 : listing->first_line + (uint32_t)line;
}

void page_listings_deinit(struct page_listings *listings)
{
    table_each(slot, &listings->by_symbol) {
        struct page_listing *listing = slot->value;

        if (listing->annotation)
            annotation_destroy(listing->annotation);
        free(listing);
    }
    table_deinit(&listings->by_symbol);
}
