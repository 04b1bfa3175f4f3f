#include "host/view/annotate/annotate_text.h"
#include "host/base/text.h"
#include "host/profile/kernel_time.h"
#include "host/profile/unknown_time.h"

#include <inttypes.h>

enum { SUGGESTIONS_MAX = 5 };

struct printer {
    FILE *file;
    const struct profile *profile;
    const struct annotate_request *request;
    struct table annotations; /* By symbol. Other events reuse them, so that objdump runs once. */
    struct table failed;      /* By symbol. */
    struct table warned;      /* Objects, by the address of each. */
    bool has_listed, has_skipped;
};

static void format_heading(struct buffer *out, const struct shares *shares, int width)
{
    const struct symbol *symbol = shares->annotation->symbol;
    struct annotation_line function = {.weights = shares->annotation->totals};
    size_t start = out->count;
    const char *section;
    uint64_t section_start;

    buffer_printf(out, " %-*s|\tSource code & Disassembly of %s for ", width,
                  share_unit_name(shares->style.unit),
                  shares->style.full_paths ? symbol->object->path : symbol->object->name);
    event_set_name(out, shares->histogram->columns);
    buffer_printf(out, " (%" PRIu64 " samples, percent: %s)\n",
                  shares_weight(shares, &function, 0).samples, share_style_name(&shares->style));

    size_t length = out->count - start;

    memset(buffer_extend(out, length), '-', length);
    if (object_section(symbol->object, symbol->start, &section, &section_start)) {
        buffer_printf(out, "\n%*s :\n%*s : Disassembly of section ", width, "", width, "");
        text_add_clean(out, section, strlen(section));
        buffer_add_text(out, ":");
    }
    buffer_printf(out, "\n%*s :\n%*s : %0*" PRIx64 " <%s>:\n", width, "", width, "",
                  2 * (int)object_image(symbol->object)->word_size,
                  symbol->start - shares->annotation->bias, symbol->name);
}

static void format_instruction(struct buffer *out, const struct shares *shares,
                               const struct annotation_line *line, int raw_width)
{
    for (size_t i = 0; i < shares->histogram->columns.count; i++)
        shares_format(out, shares, line, i);
    buffer_printf(out, " :   %" PRIx64 ":   ", line->address);
    if (raw_width)
        buffer_printf(out, "%-*s   ", raw_width, line->raw);
    buffer_add_text(out, line->text);
}

static void format_listing(struct buffer *out, const struct shares *shares,
                           const struct annotate_options *options)
{
    const struct annotation *annotation = shares->annotation;
    int width = (int)shares->histogram->columns.count * share_unit_width(shares->style.unit);
    const struct annotation_line *last_labelled = NULL;
    int raw_width = 0;

    if (options->print_line) {
        buffer_printf(out, "\nSorted summary for file %s\n%s\n\n", annotation->symbol->object->path,
                      "----------------------------------------------");
        shares_sum_by_line(out, shares);
    }
    format_heading(out, shares, width);
    vec_each(line, &annotation->lines)
        if (options->asm_raw && !line->is_source && (int)strlen(line->raw) > raw_width)
            raw_width = (int)strlen(line->raw);
    vec_each(line, &annotation->lines) {
        if (line->is_source) {
            if (options->source && line->is_position)
                buffer_printf(out, "%*s :      %s\n", width, "", line->text);
            else if (options->source)
                buffer_printf(out, "%*s : %-4u %s\n", width, "", line->line, line->text);
            continue;
        }
        format_instruction(out, shares, line, raw_width);
        if (options->print_line && shares_heat(shares, line) > SHARE_WARM &&
            (!last_labelled || !line->file || last_labelled->file != line->file ||
             last_labelled->line != line->line)) {
            buffer_add_text(out, " // ");
            shares_format_srcline(out, shares, line);
            last_labelled = line;
        }
        vec_push(out, '\n');
    }
}

/* A C++ name may be given without its parameters. */
static bool is_named(const struct symbol *symbol, const char *name)
{
    size_t length = strlen(name);

    return strncmp(symbol->name, name, length) == 0 && strchr("(", symbol->name[length]);
}

/* NULL if the entry isn't asked for. */
static const struct symbol *chosen(const struct annotate_request *request,
                                   const struct histogram *histogram,
                                   const struct histogram_entry *entry)
{
    const struct symbol *symbol = entry->frame->symbol;

    if (!symbol || unknown_time_is_at(entry->frame) || kernel_time_is_at(entry->frame) ||
        (request->symbol && !is_named(symbol, request->symbol)))
        return NULL;
    for (size_t i = 0; i < histogram->columns.count; i++)
        if (entry->self[i].samples &&
            100.0 * (double)entry->self[i].period >=
                request->percent_limit * (double)histogram->totals[i].period)
            return symbol;
    return NULL;
}

static struct histogram *by_function(const struct profile *profile, struct event_set set)
{
    struct histogram_options options = {0};

    sort_order_add(&options.order, sort_key_find("sym", strlen("sym")));
    return histogram_create(profile, set, &options);
}

static bool explain_no_samples(const struct profile *profile, const char *name, struct error *error)
{
    struct buffer similar = {0};
    struct table seen = {0};
    struct object *unnamed = NULL;

    vec_each(row, &profile->rows) {
        const struct frame *leaf = row->stack->leaf;

        if (!leaf->symbol && leaf->object && (!unnamed || unnamed->kind != OBJECT_FILE) &&
            object_problem(leaf->object))
            unnamed = leaf->object;
        if (leaf->symbol && seen.count < SUGGESTIONS_MAX && strcasestr(leaf->symbol->name, name) &&
            !table_put(&seen, leaf->symbol->id, &seen))
            buffer_printf(&similar, "%s%.100s", similar.count ? ", " : "", leaf->symbol->name);
    }
    if (similar.count)
        error_set(error, "no samples in '%.200s'; these have some: %s", name,
                  buffer_text(&similar));
    else if (unnamed)
        error_set(error, "no samples in '%.200s', unless it is in %s, whose names are unknown: %s",
                  name, unnamed->name, object_problem(unnamed));
    else
        error_set(error,
                  "no samples in '%.200s'; 'phost report' lists the functions that have some",
                  name);
    vec_deinit(&similar);
    table_deinit(&seen);
    return false;
}

bool annotate_choose(const struct profile *profile, const struct annotate_request *request,
                     struct symbol_list *symbols, struct error *error)
{
    struct event_set *sets;
    size_t count = histogram_event_sets(profile, request->group, &sets);
    struct table seen = {0};

    for (size_t i = 0; i < count; i++) {
        struct histogram *histogram = by_function(profile, sets[i]);

        vec_each(entry, &histogram->entries) {
            const struct symbol *symbol = chosen(request, histogram, *entry);

            if (symbol && !table_put(&seen, symbol->id, &seen))
                vec_push(symbols, symbol);
        }
        histogram_destroy(histogram);
    }
    table_deinit(&seen);
    free(sets);
    return symbols->count || !request->symbol || !count ||
           explain_no_samples(profile, request->symbol, error);
}

/* Warns once for each object, since its other functions usually fail for the same reason. */
static void warn_once(struct printer *printer, struct object *object, const char *text)
{
    if (!printer->request->quiet && !table_put(&printer->warned, (uintptr_t)object, object))
        notice("%s", text);
}

static bool skip(struct printer *printer, struct object *object, struct error *error)
{
    struct error why = *error;

    if (printer->request->symbol && !printer->request->options->skip_missing)
        return error_set(error, "%s (--skip-missing goes on past it)", why.text);
    printer->has_skipped = true;
    error_prefix(&why, "skipped");
    warn_once(printer, object, why.text);
    return true;
}

static bool print_function(struct printer *printer, const struct histogram *histogram,
                           const struct symbol *symbol, bool keep, struct error *error)
{
    const struct annotate_options *options = printer->request->options;
    struct annotation *annotation = table_remove(&printer->annotations, symbol->id, NULL);
    struct buffer out = {0};

    if (table_get(&printer->failed, symbol->id))
        return true;
    if (!annotation &&
        !(annotation = annotation_create(printer->profile, symbol, options, error))) {
        table_put(&printer->failed, symbol->id, printer);
        return skip(printer, symbol->object, error);
    }
    if (annotation->source_problem)
        warn_once(printer, symbol->object, annotation->source_problem);
    format_listing(&out, &(struct shares){annotation, histogram, printer->request->style}, options);
    fwrite(out.items, 1, out.count, printer->file);
    fflush(printer->file);
    printer->has_listed = true;
    vec_deinit(&out);
    if (keep)
        table_add(&printer->annotations, symbol->id, annotation);
    else
        annotation_destroy(annotation);
    return true;
}

/* Samples in a file that wasn't found have no function to list, so say why they are missing. */
static bool check_unnamed(struct printer *printer, const struct frame *frame, struct error *error)
{
    struct object *object = frame->object;

    if (frame->symbol || !object || printer->request->symbol || !object_problem(object))
        return true;
    error_set(error, "can't annotate %s: %s", object->name, object_problem(object));
    if (object->kind == OBJECT_FILE && !object_image(object))
        return skip(printer, object, error);
    warn_once(printer, object, error->text);
    return true;
}

bool annotate_print(FILE *file, const struct profile *profile,
                    const struct annotate_request *request, struct error *error)
{
    struct printer printer = {.file = file, .profile = profile, .request = request};
    struct event_set *sets;
    size_t count = histogram_event_sets(profile, request->group, &sets);
    bool ok = true;

    for (size_t i = 0; ok && i < count; i++) {
        struct histogram *histogram = by_function(profile, sets[i]);

        for (size_t j = 0; ok && !ferror(file) && j < histogram->entries.count; j++) {
            const struct histogram_entry *entry = histogram->entries.items[j];
            const struct symbol *symbol = chosen(request, histogram, entry);

            ok = symbol ? print_function(&printer, histogram, symbol, i + 1 < count, error)
                        : check_unnamed(&printer, entry->frame, error);
        }
        histogram_destroy(histogram);
    }
    table_each(slot, &printer.annotations)
        annotation_destroy(slot->value);
    table_deinit(&printer.annotations);
    table_deinit(&printer.failed);
    table_deinit(&printer.warned);
    free(sets);
    if (ok && printer.has_skipped && !printer.has_listed && !request->options->skip_missing)
        return error_set(error, "none of the functions that were hit can be listed");
    return ok;
}
