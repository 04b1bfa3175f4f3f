#include "host/view/diff/diff.h"
#include "host/base/file.h"
#include "host/base/memory.h"
#include "host/base/text.h"
#include "host/cli/command.h"
#include "host/cli/input_options.h"
#include "host/view/diff/coverage.h"
#include "host/view/export/export.h"
#include "host/view/page/page.h"

extern const struct subcommand diff_command;

enum { SLOWER_MAX = 1000000 };

static const double default_percent_limit = 0.5;

struct diff_args {
    struct option_list symfs[SIDES];
    const char *kallsyms[SIDES], *vmlinux[SIDES];
    const char *fail_above, *fail_slower, *by, *percent_limit, *html, *separator;
    bool json, children, ignored;
    struct pipeline_options pipeline;
};

#define AT(field) offsetof(struct diff_args, field)
static const struct option_spec specs[] = {
    {0, OPTION_TEXT, AT(fail_slower), "fail-slower", "PERCENT",
     "exit 3 if the total time or a function's grew by more than this"},
    {0, OPTION_TEXT, AT(fail_slower), "fail-larger", "PERCENT",
     "the same, for the bytes of --heap"},
    {0, OPTION_TEXT, AT(fail_above), "fail-above", "POINTS",
     "exit 3 if a function's share grew by more than this, and its time grew"},
    {0, OPTION_TEXT, AT(by), "by", "time|share",
     "what to judge by; default: time if both ran a whole command"},
    {0, OPTION_FLAG, AT(children), "children", NULL, "count a function's callees in its share"},
    {0, OPTION_FLAG, AT(json), "json", NULL, "print JSON"},
    {'t', OPTION_TEXT, AT(separator), "field-separator", "TEXT",
     "print perf's columns of shares, with TEXT between them"},
    {0, OPTION_TEXT, AT(html), "html", "FILE", "also write a differential flame graph"},
    {0, OPTION_TEXT, AT(percent_limit), "percent-limit", "PERCENT",
     "leave smaller functions out of the text; default: 0.5"},
    {0, OPTION_LIST, AT(symfs[BEFORE]), "symfs-before", "DIR", "a root for BEFORE only"},
    {0, OPTION_LIST, AT(symfs[AFTER]), "symfs-after", "DIR", "a root for AFTER only"},
    {0, OPTION_TEXT, AT(kallsyms[BEFORE]), "kallsyms-before", "FILE", "--kallsyms for BEFORE only"},
    {0, OPTION_TEXT, AT(kallsyms[AFTER]), "kallsyms-after", "FILE", "--kallsyms for AFTER only"},
    {0, OPTION_TEXT, AT(vmlinux[BEFORE]), "vmlinux-before", "FILE", "--vmlinux for BEFORE only"},
    {0, OPTION_TEXT, AT(vmlinux[AFTER]), "vmlinux-after", "FILE", "--vmlinux for AFTER only"},
    {'f', OPTION_FLAG, AT(ignored), "force", NULL, NULL},
    {'m', OPTION_FLAG, AT(ignored), "modules", NULL, NULL},
    {0},
};

struct diff_input {
    struct pipeline_options options;
    struct input *input;
    struct profile *profile;
    struct run_coverage coverage;
    char *name;
    struct buffer notes;
};

static bool parse_number(const char *option, const char *text, int most, double *number,
                         struct error *error)
{
    char *end;

    if (!text)
        return true;
    *number = strtod(text, &end);
    if (end == text || (*end && strcmp(end, "%") != 0) || !(*number >= 0 && *number <= most))
        return error_set(error, "--%s: '%s' is not a number from 0 to %d", option, text, most);
    return true;
}

static bool parse_gates(const struct diff_args *args, struct diff_options *options,
                        struct error *error)
{
    const char *by = args->by;

    options->above.is_set = args->fail_above;
    options->slower.is_set = args->fail_slower;
    if (by && strcmp(by, "time") != 0 && strcmp(by, "share") != 0)
        return error_set(error, "--by: '%s' is neither time nor share", by);
    if (by && strcmp(by, "share") == 0 && options->slower.is_set)
        return error_set(error, "--fail-slower gates on time, so it doesn't go with --by share");
    return parse_number("fail-above", args->fail_above, 100, &options->above.limit, error) &&
           parse_number("fail-slower", args->fail_slower, SLOWER_MAX, &options->slower.limit,
                        error);
}

static bool check_files(const struct diff_args *args, char *const *paths, struct error *error)
{
    if (strcmp(paths[BEFORE], "-") == 0 && strcmp(paths[AFTER], "-") == 0)
        return error_set(error, "only one recording can come from standard input");
    if (args->separator && (args->json || !*args->separator))
        return error_set(error, "-t needs a separator, and doesn't go with --json");
    if (!args->html)
        return true;
    if (args->json && strcmp(args->html, "-") == 0)
        return error_set(error, "--json and --html - both want standard output");
    return export_spares_input(args->html, paths[BEFORE], error) &&
           export_spares_input(args->html, paths[AFTER], error);
}

/* A side's own roots are searched before the shared ones. */
static struct pipeline_options options_of(const struct diff_args *args, enum diff_side side)
{
    struct pipeline_options options = args->pipeline;
    const struct option_list *shared = &args->pipeline.symbols.symfs;
    struct option_list *roots = &options.symbols.symfs;

    *roots = args->symfs[side];
    for (unsigned i = 0; i < shared->count && roots->count < OPTION_LIST_MAX; i++)
        roots->items[roots->count++] = shared->items[i];
    if (args->kallsyms[side])
        options.symbols.kallsyms = args->kallsyms[side];
    if (args->vmlinux[side])
        options.symbols.vmlinux = args->vmlinux[side];
    return options;
}

static void take_record(void *context, const struct record *record)
{
    struct diff_input *side = context;

    coverage_take_record(&side->coverage, side->input->recording, record);
}

static void take_sample(void *context, const struct resolved_sample *sample)
{
    profile_add(((struct diff_input *)context)->profile, sample);
}

static bool side_load(struct diff_input *side, const char *path, struct error *error)
{
    const struct pipeline_sink sink = {
        .record = take_record, .sample = take_sample, .context = side};

    side->input = input_open(path, &side->options, error);
    if (!side->input)
        return false;
    side->name = text_clean(memory_strdup(side->input->name));
    side->profile =
        profile_create(side->input->recording, pipeline_provenance(side->input->pipeline));
    side->profile->keep_timed_samples = true;
    if (!input_run(side->input, &sink, error))
        return false;
    notes_gather(side->profile, &side->notes);
    return true;
}

static void side_deinit(struct diff_input *side)
{
    profile_destroy(side->profile);
    if (side->input)
        input_close(side->input);
    free(side->name);
    vec_deinit(&side->notes);
}

/* Returns the sentence that says what was chosen, which the caller frees. */
static char *choose_basis(const struct diff_input *sides, const char *by, bool *by_time)
{
    *by_time = by && strcmp(by, "time") == 0;
    if (by)
        return memory_printf("Judged by %s, as --by asks", by);
    for (const struct diff_input *side = sides; side < sides + SIDES; side++) {
        const char *reason = coverage_why_partial(&side->coverage, side->profile);

        if (reason)
            return memory_printf("Only shares can be compared, since %s %s", side->name, reason);
    }
    *by_time = true;
    return memory_printf("Judged by %s, since both sides ran a whole command",
                         sides[AFTER].profile->provenance->heap ? "size" : "time");
}

static bool write_comparison(struct diff *diff, FILE *file, struct error *error)
{
    struct page_comparison page = {.paths = &diff->paths};

    for (enum diff_side side = BEFORE; side < SIDES; side++)
        page.sides[side] =
            (struct page_side){diff->names[side], diff->notes[side], diff->profiles[side]};
    vec_each(compared, &diff->events) {
        vec_push(&page.events, compared->event[BEFORE]);
        vec_push(&page.events, compared->event[AFTER]);
    }
    diff_add_json(&page.json, diff);
    diff_add_text(&page.text, diff, default_percent_limit);

    bool ok = page_write_comparison(&page, file, error);

    vec_deinit(&page.events);
    vec_deinit(&page.json);
    vec_deinit(&page.text);
    return ok;
}

static bool write_page(struct diff *diff, const char *path, struct error *error)
{
    struct error later;
    FILE *file = output_open(path, error);

    if (!file)
        return false;

    bool ok = write_comparison(diff, file, error);

    return output_close(file, path, ok ? error : &later) && ok;
}

static void print(const struct diff *diff, const struct diff_args *args, double percent_limit)
{
    struct buffer out = {0};

    if (args->json) {
        diff_add_json(&out, diff);
        vec_push(&out, '\n');
    } else if (!args->html || strcmp(args->html, "-") != 0) {
        if (args->separator)
            diff_add_fields(&out, diff, args->separator);
        else
            diff_add_text(&out, diff, percent_limit);
    }
    fputs(buffer_text(&out), stdout);
    fflush(stdout);
    vec_deinit(&out);
}

static void print_findings(const struct diff *diff)
{
    struct buffer lines = {0};

    notes_print(diff->profiles[BEFORE], "before: ");
    notes_print(diff->profiles[AFTER], "after: ");
    diff_add_findings(&lines, diff);
    notes_each(line, buffer_text(&lines))
        notice_unlogged("%s", line);
    vec_deinit(&lines);
}

static int compare(struct diff *diff, const struct diff_input *sides, const struct diff_args *args,
                   double percent_limit)
{
    char *basis = choose_basis(sides, args->by, &diff->options.by_time);
    struct error error;

    diff->options.basis = basis;
    diff_compare(diff);
    print(diff, args, percent_limit);
    print_findings(diff);

    int status = diff->outcome == DIFF_FAILED      ? STATUS_REGRESSION
                 : diff->outcome == DIFF_UNDECIDED ? STATUS_FAILURE
                                                   : STATUS_OK;

    if (args->html && !write_page(diff, args->html, &error))
        status = command_fail(&error);
    diff_deinit(diff);
    free(basis);
    return status;
}

static int run(char **argv)
{
    struct diff_args args = {.pipeline = input_defaults.pipeline};
    const struct option_group groups[] = {
        {specs, &args}, {symbol_specs, &args.pipeline}, {filter_specs, &args.pipeline.filter}, {0}};
    struct diff_input sides[SIDES] = {0};
    struct diff diff = {0};
    double percent_limit = default_percent_limit;
    struct option_result parsed;
    struct error error;
    int status;
    bool ok = true;

    if (!command_parse(&diff_command, groups, argv, &parsed, &status))
        return status;
    if (!parse_gates(&args, &diff.options, &error) ||
        !parse_number("percent-limit", args.percent_limit, 100, &percent_limit, &error) ||
        !filter_options_check(&args.pipeline.filter, &error) ||
        !check_files(&args, parsed.operands, &error))
        return command_misused(&diff_command, &error);
    diff.options.children = args.children;
    for (enum diff_side side = BEFORE; ok && side < SIDES; side++) {
        sides[side].options = options_of(&args, side);
        ok = side_load(&sides[side], parsed.operands[side], &error);
        diff.names[side] = sides[side].name;
        diff.notes[side] = buffer_text(&sides[side].notes);
        diff.profiles[side] = sides[side].profile;
    }
    status = ok ? compare(&diff, sides, &args, percent_limit) : command_fail(&error);
    side_deinit(&sides[BEFORE]);
    side_deinit(&sides[AFTER]);
    return status;
}

const struct subcommand diff_command = {
    .name = "diff",
    .usage = "BEFORE AFTER [options]",
    .summary = "Compare two recordings by function, and fail on a regression",
    .min_operands = 2,
    .max_operands = 2,
    .run = run,
};
