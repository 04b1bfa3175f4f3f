#include "host/base/memory.h"
#include "host/cli/input_command.h"
#include "host/view/text/kmem_stat.h"

extern const struct subcommand kmem_command;

struct kmem_args {
    const char *action;
    VEC(const char *) words; /* The command line, before parsing reorders it. */
    struct option_list sorts, lines;
    bool by[KMEM_GROUPINGS], ignored;
    struct kmem_style style;
    struct input_options input;
};

#define AT(member) offsetof(struct kmem_args, member)

/* clang-format off */
static const struct option_spec specs[] = {
    {0, OPTION_FLAG, AT(by[KMEM_BY_CALLER]), "caller", NULL, "print a row for each call site"},
    {0, OPTION_FLAG, AT(by[KMEM_BY_ADDRESS]), "alloc", NULL, "print a row for each address"},
    {0, OPTION_FLAG, AT(style.shows[KMEM_SLAB]), "slab", NULL, "show the slab allocator (the default)"},
    {0, OPTION_FLAG, AT(style.shows[KMEM_PAGES]), "page", NULL, "show the page allocator"},
    {0, OPTION_FLAG, AT(style.live), "live", NULL, "the rows have only what was never freed"},
    {'s', OPTION_LIST, AT(sorts), "sort", "KEYS", "callsite, bytes, hit; ptr, frag, pingpong; page, order, migtype, gfp"},
    {'l', OPTION_LIST, AT(lines), "line", "N", "print only the first N rows"},
    {0, OPTION_FLAG, AT(style.raw_ip), "raw-ip", NULL, "print call sites as addresses"},
    {'f', OPTION_FLAG, AT(ignored), "force", NULL, NULL},
    {0},
};
/* clang-format on */

static bool is_short_for(const char *word, const char *option)
{
    return strlen(word) > strlen("--") && strncmp(word, option, strlen(word)) == 0;
}

/* Which of two options was the last before the word that holds `value`; -1 if neither was. */
static int last_before(const struct kmem_args *args, const char *value, const char *first,
                       const char *second)
{
    int last = -1;

    vec_each(word, &args->words) {
        if (*word + strlen(*word) == value + strlen(value))
            break;
        if (is_short_for(*word, first) || is_short_for(*word, second))
            last = is_short_for(*word, second);
    }
    return last;
}

/* As in perf, -s and -l are for the table that was named before them. */
static bool is_for(const struct kmem_args *args, const char *value, int allocator, int grouping)
{
    int named_allocator = last_before(args, value, "--slab", "--page");
    int named_grouping = last_before(args, value, "--caller", "--alloc");

    return (named_allocator < 0 || named_allocator == allocator) &&
           (named_grouping < 0 || named_grouping == grouping);
}

static bool choose_table(struct kmem_args *args, int allocator, int grouping, struct error *error)
{
    struct kmem_table_style *table = &args->style.tables[allocator][grouping];

    table->is_shown = args->by[grouping];
    table->lines = UINT64_MAX;
    for (unsigned i = 0; i < args->sorts.count; i++)
        if (is_for(args, args->sorts.items[i], allocator, grouping) &&
            !kmem_sort_order_parse(&table->order, args->sorts.items[i], error))
            return false;
    for (unsigned i = 0; i < args->lines.count; i++) {
        const char *text = args->lines.items[i];
        int named = last_before(args, text, "--caller", "--alloc");
        uint64_t lines;
        const char *end = options_number(text, &lines);

        if (!end || *end)
            return error_set(error, "--line needs a whole number");
        if (named < 0 || named == grouping)
            table->lines = lines;
    }
    return true;
}

static bool check(void *context, struct error *error)
{
    struct kmem_args *args = context;
    struct kmem_style *style = &args->style;

    if (strcmp(args->action, "stat") != 0)
        return error_set(error, "'%s' is not 'stat'; to record, use 'phost record --kmem'",
                         args->action);
    style->shows[KMEM_SLAB] |= !style->shows[KMEM_PAGES];
    args->by[KMEM_BY_CALLER] |= style->live && !args->by[KMEM_BY_ADDRESS];
    for (int allocator = 0; allocator < KMEM_ALLOCATORS; allocator++)
        for (int grouping = 0; grouping < KMEM_GROUPINGS; grouping++)
            if (!choose_table(args, allocator, grouping, error))
                return false;
    args->input.pipeline.leaf_only = true;
    return true;
}

static bool print(const void *context, struct input *input, struct error *error)
{
    return kmem_stat_print(stdout, input, &((const struct kmem_args *)context)->style, error);
}

static int run(char **argv)
{
    struct kmem_args args = {0};
    const struct input_command command = {
        &kmem_command,         specs,          &args,         &args.input,
        .takes_filters = true, .check = check, .work = print, .operand = &args.action};

    for (char **word = argv; *word; word++)
        vec_push(&args.words, *word);

    int status = input_command_run(&command, argv);

    vec_deinit(&args.words);
    return status;
}

const struct subcommand kmem_command = {
    .name = "kmem",
    .usage = "stat [options]",
    .summary = "Show who allocated the kernel's memory, and who still holds it.",
    .min_operands = 1,
    .max_operands = 1,
    .run = run,
};
