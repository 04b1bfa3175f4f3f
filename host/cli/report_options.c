#include "host/cli/report_options.h"

#include "host/base/memory.h"
#include "host/base/words.h"
#include "host/profile/data_keys.h"
#include "host/view/common/shares.h"

enum { COLUMN_WIDTH_MAX = 1000 };

const struct report_options report_defaults = {.children = true};

#define AT(member) offsetof(struct report_options, member)

/* clang-format off */
const struct option_spec report_specs[] = {
    {0, OPTION_FLAG, AT(stdio), "stdio", NULL, "print text, even on a terminal"},
    {0, OPTION_FLAG, AT(tui), "tui", NULL, "open the browser, which is the default on a terminal"},
    {0, OPTION_FLAG, AT(json), "json", NULL, "print JSON"},
    {'s', OPTION_TEXT, AT(sort), "sort", "KEYS", "sum by comm, pid, tid, cpu, dso, sym, srcline, srcfile or keys of data, such as symbol_daddr"},
    {0, OPTION_FLAG, AT(memory_mode), "mem-mode", NULL, "sum the samples' weights, by data address and source"},
    {'F', OPTION_TEXT, AT(fields), "fields", "COLUMNS", "overhead, overhead_children, sample, period, size and sort keys"},
    {'n', OPTION_FLAG, AT(samples), "show-nr-samples", NULL, "add a column of sample counts"},
    {0, OPTION_FLAG, AT(periods), "show-total-period", NULL, "add a column of periods"},
    {0, OPTION_FLAG, AT(by_mode), "show-cpu-utilization", NULL, "add columns of the kernel's and the user's shares"},
    {0, OPTION_FLAG, AT(by_mode), "showcpuutilization", NULL, NULL},
    {0, OPTION_FLAG, AT(children), "children", NULL, "count callees under their callers (default; --no-children)"},
    {'g', OPTION_OPTIONAL, AT(call_graph), "call-graph", "MODE,MIN,ORDER", "graph, fractal, flat, folded or none; a percentage; caller or callee"},
    {'G', OPTION_FLAG, AT(inverted), "inverted", NULL, "the same as -g caller"},
    {0, OPTION_NUMBER, AT(max_stack), "max-stack", "N", "use only the innermost N frames of a stack"},
    {0, OPTION_FLAG, AT(group), "group", NULL, "show a group's events side by side"},
    {0, OPTION_FLAG, AT(hierarchy), "hierarchy", NULL, "nest the entries, a level for each sort key"},
    {0, OPTION_TEXT, AT(percent_limit), "percent-limit", "PERCENT", "hide smaller entries and branches"},
    {0, OPTION_TEXT, AT(percentage), "percentage", "BASE", "shares are of all samples (absolute) or of the filtered (relative)"},
    {0, OPTION_TEXT, AT(symbol_filter), "symbol-filter", "TEXT", "show only symbols whose name holds TEXT"},
    {'U', OPTION_FLAG, AT(hide_unresolved), "hide-unresolved", NULL, "hide entries without a symbol"},
    {'t', OPTION_TEXT, AT(separator), "field-separator", "TEXT", "put TEXT between columns"},
    {'w', OPTION_TEXT, AT(widths), "column-widths", "N,...", "set the columns' widths; 0 fits the contents"},
    {'q', OPTION_FLAG, AT(quiet), "quiet", NULL, "print no comment lines"},
    {0, OPTION_FLAG, AT(header), "header", NULL, "begin with the recording's facts"},
    {0, OPTION_FLAG, AT(header_only), "header-only", NULL, "print only those"},
    {'I', OPTION_FLAG, AT(header), "show-info", NULL, NULL},
    {0, OPTION_FLAG, AT(stats), "stats", NULL, "count the records by type"},
    {'D', OPTION_FLAG, AT(dump), "dump-raw-trace", NULL, "print every record"},
    {0, OPTION_FLAG, AT(file_order), "disable-order", NULL, "take records as they are stored, not by time"},
    {'T', OPTION_FLAG, AT(threads), "threads", NULL, "print the per-thread counts of a recording made with -s"},
    /* Accepted for perf's sake: they ask for what phost does anyway. */
    {'f', OPTION_FLAG, AT(ignored), "force", NULL, NULL},
    {'m', OPTION_FLAG, AT(ignored), "modules", NULL, NULL},
    {0, OPTION_FLAG, AT(ignored), "skip-empty", NULL, NULL},
    {0, OPTION_OPTIONAL, AT(ignored_text), "stdio-color", NULL, NULL},
    {0},
};
/* clang-format on */

/* The settings of -g. Each word of its value belongs to one. */
enum { CHOICE_MODE, CHOICE_ORDER, CHOICE_KEY, CHOICE_VALUE, CHOICES };

static const struct {
    const char *word;
    int choice, value;
} graph_words[] = {
    {"graph", CHOICE_MODE, GRAPH_ABSOLUTE},    {"fractal", CHOICE_MODE, GRAPH_FRACTAL},
    {"flat", CHOICE_MODE, GRAPH_FLAT},         {"folded", CHOICE_MODE, GRAPH_FOLDED},
    {"none", CHOICE_MODE, GRAPH_NONE},         {"caller", CHOICE_ORDER, CALLS_CALLEES},
    {"callee", CHOICE_ORDER, CALLS_CALLERS},   {"function", CHOICE_KEY, CALLS_BY_FUNCTION},
    {"address", CHOICE_KEY, CALLS_BY_ADDRESS}, {"srcline", CHOICE_KEY, CALLS_BY_LINE},
    {"percent", CHOICE_VALUE, GRAPH_PERCENT},  {"period", CHOICE_VALUE, GRAPH_PERIOD},
    {"count", CHOICE_VALUE, GRAPH_COUNT},
};

static const char *const number_columns[COLUMN_KEY] = {
    "overhead_children", "overhead", "overhead_sys", "overhead_us", "sample", "period", "size"};

static bool parse_percent(const char *word, size_t length, double *percent, struct error *error)
{
    char *text = memory_printf("%.*s", (int)length, word);
    bool parsed = percent_parse(text, percent, error);

    free(text);
    return parsed;
}

static bool choose(int chosen[static CHOICES], const char *word, size_t length)
{
    for (size_t i = 0; i < COUNT_OF(graph_words); i++) {
        if (word_is(graph_words[i].word, word, length)) {
            chosen[graph_words[i].choice] = graph_words[i].value;
            return true;
        }
    }
    return false;
}

/* The words of -g come in any order. The first number is the threshold in per cent, and a second
 * limits the branches printed. */
static bool parse_graph(const struct report_options *options, struct report_style *style,
                        struct error *error)
{
    bool downward = style->histogram.children || options->inverted;
    int chosen[CHOICES] = {[CHOICE_ORDER] = downward ? CALLS_CALLEES : CALLS_CALLERS};
    const char *text = options->call_graph ? options->call_graph : "";
    unsigned numbers = 0;

    for (size_t length; (length = word_next(&text)); text += length) {
        if (choose(chosen, text, length))
            continue;
        if (numbers++ ? options_number(text, &style->graph.max_branches) != text + length
                      : !parse_percent(text, length, &style->graph.min_percent, error))
            return error_set(error,
                             "-g: '%.*s' is not a mode (graph, fractal, flat, folded, none), a "
                             "percentage or an order (caller, callee)",
                             (int)length, text);
    }
    style->graph.mode = chosen[CHOICE_MODE];
    style->graph.value = chosen[CHOICE_VALUE];
    style->call_order = chosen[CHOICE_ORDER];
    style->histogram.call_key = chosen[CHOICE_KEY];
    style->histogram.callers_first = style->call_order == CALLS_CALLEES;
    return true;
}

static void add_column(struct report_style *style, enum column_kind kind,
                       const struct sort_key *key)
{
    for (size_t i = 0; i < style->column_count; i++)
        if (style->columns[i].kind == kind && style->columns[i].key == key)
            return;
    style->histogram.by_mode |= kind == COLUMN_KERNEL || kind == COLUMN_USER;
    if (kind != COLUMN_CHILDREN || style->histogram.children)
        style->columns[style->column_count++] = (struct report_column){.kind = kind, .key = key};
}

static bool add_named_column(struct report_style *style, const char *word, size_t length)
{
    const struct sort_key *key = sort_key_find(word, length);

    if (key) {
        add_column(style, COLUMN_KEY, key);
        sort_order_add(&style->histogram.order, key);
        return true;
    }
    for (int kind = 0; kind < COLUMN_KEY; kind++) {
        if (word_is(number_columns[kind], word, length)) {
            add_column(style, kind, NULL);
            return true;
        }
    }
    return false;
}

static bool add_named_columns(struct report_style *style, const char *text, struct error *error)
{
    for (size_t length; (length = word_next(&text)); text += length)
        if (!add_named_column(style, text, length))
            return error_set(
                error,
                "-F: '%.*s' is not overhead, overhead_children, sample, period, size or a "
                "sort key",
                (int)length, text);
    return true;
}

static bool parse_order(const struct report_options *options, struct sort_order *order,
                        struct error *error)
{
    if (!options->memory_mode || (options->sort && *options->sort != '+'))
        return sort_order_parse(order, options->sort, error);

    char *keys = memory_printf(MEMORY_SORT_ORDER ",%s", options->sort ? options->sort + 1 : "");
    bool parsed = sort_order_parse(order, keys, error);

    free(keys);
    return parsed;
}

/* Sort keys named by -F replace the default keys. Keys of --sort are added after the columns of
 * -F. */
static bool choose_columns(const struct report_options *options, struct report_style *style,
                           struct error *error)
{
    const char *fields = options->fields ? options->fields : "+";
    struct sort_order *order = &style->histogram.order;
    struct sort_order sort;

    if (!parse_order(options, &sort, error))
        return false;
    if (*fields == '+') {
        add_column(style, COLUMN_CHILDREN, NULL);
        add_column(style, COLUMN_SELF, NULL);
        if (options->by_mode) {
            add_column(style, COLUMN_KERNEL, NULL);
            add_column(style, COLUMN_USER, NULL);
        }
        if (options->sizes)
            add_column(style, COLUMN_SIZE, NULL);
        if (options->samples)
            add_column(style, COLUMN_SAMPLES, NULL);
        if (options->periods)
            add_column(style, COLUMN_PERIOD, NULL);
    }
    if (*fields == '+' || options->sort)
        *order = sort;
    if (!add_named_columns(style, fields + (*fields == '+'), error))
        return false;
    if (!order->count)
        *order = sort;
    for (size_t i = 0; i < order->count; i++)
        add_column(style, COLUMN_KEY, order->keys[i]);
    return true;
}

static bool parse_widths(struct report_style *style, const char *text, struct error *error)
{
    size_t column = 0;

    for (size_t length; (length = word_next(&text)); text += length) {
        uint64_t width;

        if (options_number(text, &width) != text + length || width > COLUMN_WIDTH_MAX)
            return error_set(error, "-w: '%.*s' is not a width from 0 to %d", (int)length, text,
                             COLUMN_WIDTH_MAX);
        if (column < style->column_count)
            style->columns[column++].width = width;
    }
    return true;
}

static bool parse_shares(const struct report_options *options, struct report_style *style,
                         struct error *error)
{
    const char *limit = options->percent_limit;
    const char *base = options->percentage;

    if (!percent_parse(limit, &style->min_percent, error))
        return error_prefix(error, "--percent-limit");
    style->graph.min_percent = limit ? style->min_percent : 0.5;
    style->histogram.relative = base && strcmp(base, "relative") == 0;
    if (base && !style->histogram.relative && strcmp(base, "absolute") != 0)
        return error_set(error, "--percentage: '%s' is neither relative nor absolute", base);
    return true;
}

bool report_options_style(const struct report_options *options, bool has_callers,
                          struct report_style *style, struct error *error)
{
    *style = (struct report_style){
        .histogram.children =
            options->children && has_callers && !options->hierarchy && !options->memory_mode,
        .hierarchy = options->hierarchy,
        .separator = options->separator,
        .symbol_part = options->symbol_filter,
        .group = options->group,
        .hide_unresolved = options->hide_unresolved,
        .quiet = options->quiet,
    };
    if (options->memory_mode)
        style->memory_order = options->sort ? options->sort : MEMORY_SORT_ORDER;
    if (options->hierarchy && (options->fields || options->separator || options->json))
        return error_set(error, "--hierarchy goes with none of -F, -t and --json");
    if (options->separator && (!*options->separator || strcmp(options->separator, ".") == 0))
        return error_set(error,
                         "-t needs a separator other than '.', which stands for it in names");
    return parse_shares(options, style, error) && parse_graph(options, style, error) &&
           choose_columns(options, style, error) &&
           parse_widths(style, options->widths ? options->widths : "", error);
}

bool report_style_drop_key(struct report_style *style, const char *name)
{
    struct report_column *end = style->columns + style->column_count;
    struct report_column *found = NULL;
    unsigned keys = 0;

    for (struct report_column *column = style->columns; column < end; column++) {
        keys += column->kind == COLUMN_KEY;
        if (column->kind == COLUMN_KEY && strcmp(column->key->name, name) == 0)
            found = column;
    }
    if (!found || keys == 1 || style->hierarchy)
        return false;
    memmove(found, found + 1, (size_t)(end - found - 1) * sizeof *found);
    style->column_count--;
    return true;
}
