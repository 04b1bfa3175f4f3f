#include "host/view/common/shares.h"

#include <inttypes.h>

#include "host/base/memory.h"
#include "host/view/common/amounts.h"

bool share_style_parse(struct share_style *style, const char *text, struct error *error)
{
    static const char *const names[] = {"local-period", "local-hits", "global-period",
                                        "global-hits"};

    for (size_t i = 0; i < COUNT_OF(names); i++) {
        if (strcmp(text, names[i]) == 0) {
            style->global = i / 2;
            style->hits = i % 2;
            return true;
        }
    }
    return error_set(error, "'%s' is not a percent type; the types are %s, %s, %s and %s", text,
                     names[0], names[1], names[2], names[3]);
}

const char *share_style_name(const struct share_style *style)
{
    if (style->global)
        return style->hits ? "global hits" : "global period";
    return style->hits ? "local hits" : "local period";
}

const char *share_unit_name(enum share_unit unit)
{
    return unit == SHARE_PERCENT ? "Percent" : unit == SHARE_PERIOD ? "Period" : "Samples";
}

int share_unit_width(enum share_unit unit)
{
    return unit == SHARE_PERIOD ? 12 : 8;
}

struct weight shares_weight(const struct shares *shares, const struct annotation_line *line,
                            size_t column)
{
    unsigned event = shares->histogram->columns.events[column]->index;

    return line->weights && event < shares->annotation->event_count ? line->weights[event]
                                                                    : (struct weight){0};
}

double shares_percent(const struct shares *shares, const struct annotation_line *line,
                      size_t column)
{
    struct weight part = shares_weight(shares, line, column);
    struct annotation_line function = {.weights = shares->annotation->totals};
    struct weight whole = shares->style.global ? shares->histogram->totals[column]
                                               : shares_weight(shares, &function, column);

    if (shares->style.hits)
        return whole.samples ? 100.0 * (double)part.samples / (double)whole.samples : 0;
    return whole.period ? 100.0 * (double)part.period / (double)whole.period : 0;
}

double shares_heat(const struct shares *shares, const struct annotation_line *line)
{
    double heat = 0;

    for (size_t i = 0; i < shares->histogram->columns.count; i++)
        if (shares_percent(shares, line, i) > heat)
            heat = shares_percent(shares, line, i);
    return heat;
}

void shares_format(struct buffer *out, const struct shares *shares,
                   const struct annotation_line *line, size_t column)
{
    struct weight weight = shares_weight(shares, line, column);
    const struct event *event = shares->histogram->columns.events[column];
    enum share_unit unit = shares->style.unit;

    if (unit == SHARE_PERCENT) {
        buffer_printf(out, " %7.2f", shares_percent(shares, line, column));
    } else if (unit == SHARE_PERIOD && event->traits.unit == UNIT_BYTES) {
        char size[AMOUNT_TEXT_SIZE];

        amount_format_fixed(size, weight.period, event, 1);
        buffer_printf(out, " %*s", share_unit_width(unit) - 1, size);
    } else {
        buffer_printf(out, " %*" PRIu64, share_unit_width(unit) - 1,
                      unit == SHARE_PERIOD ? weight.period : weight.samples);
    }
}

void shares_format_srcline(struct buffer *out, const struct shares *shares,
                           const struct annotation_line *line)
{
    const struct annotation *annotation = shares->annotation;

    if (line->file)
        buffer_printf(out, "%s:%u", shares->style.full_paths ? line->file : basename(line->file),
                      line->line);
    else
        buffer_printf(out, "%s+%" PRIu64, annotation->symbol->name,
                      line->address + annotation->bias - annotation->symbol->start);
}

static bool same_srcline(const void *left, const void *right)
{
    const struct annotation_line *a = left;
    const struct annotation_line *b = right;

    return a->file && a->file == b->file && a->line == b->line;
}

static int compare_sums(const void *left, const void *right, void *context)
{
    const struct shares *shares = context;
    const struct annotation_line *a = *(const struct annotation_line *const *)left;
    const struct annotation_line *b = *(const struct annotation_line *const *)right;

    for (size_t i = 0; i < shares->histogram->columns.count; i++) {
        double difference = shares_percent(shares, b, i) - shares_percent(shares, a, i);

        if (difference != 0)
            return difference > 0 ? 1 : -1;
    }
    return (a->address > b->address) - (a->address < b->address);
}

void shares_sum_by_line(struct buffer *out, const struct shares *shares)
{
    const struct annotation *annotation = shares->annotation;
    /* Each is a copy of a source line's first instruction, with the weights of all of them. */
    VEC(struct annotation_line *) sums = {0};
    struct table by_srcline = {0};
    struct arena arena = {0};

    vec_each(line, &annotation->lines) {
        if (shares_heat(shares, line) == 0)
            continue;

        uint64_t key = line->file ? hash_mix((uintptr_t)line->file, line->line) : line->address;
        struct annotation_line *sum = table_find(&by_srcline, key, same_srcline, line);

        if (!sum) {
            sum = arena_copy(&arena, line, sizeof *line);
            sum->weights = arena_alloc(&arena, annotation->event_count * sizeof *sum->weights);
            table_add(&by_srcline, key, sum);
            vec_push(&sums, sum);
        }
        for (size_t i = 0; i < annotation->event_count; i++)
            weight_add(&sum->weights[i], line->weights[i]);
    }
    if (sums.count)
        qsort_r(sums.items, sums.count, sizeof *sums.items, compare_sums, (void *)shares);
    vec_each(sum, &sums) {
        if (shares_heat(shares, *sum) <= SHARE_WARM)
            continue;
        for (size_t i = 0; i < shares->histogram->columns.count; i++)
            buffer_printf(out, " %7.2f", shares_percent(shares, *sum, i));
        vec_push(out, ' ');
        shares_format_srcline(out, shares, *sum);
        vec_push(out, '\n');
    }
    vec_deinit(&sums);
    table_deinit(&by_srcline);
    arena_deinit(&arena);
}

void event_set_name(struct buffer *out, struct event_set set)
{
    const char *group = set.events[0]->group_name;

    if (set.count > 1)
        buffer_printf(out, "%s { ", *group && *group != '{' ? group : "anon group");
    for (size_t i = 0; i < set.count; i++)
        buffer_printf(out, "%s%s", i ? ", " : "", set.events[i]->name);
    if (set.count > 1)
        buffer_add_text(out, " }");
}

bool percent_parse(const char *text, double *percent, struct error *error)
{
    char *end;

    *percent = strtod(text ? text : "", &end);
    return (!end[*end == '%'] && *percent >= 0 && *percent <= 100) ||
           error_set(error, "'%s' is not a percentage from 0 to 100", text);
}
