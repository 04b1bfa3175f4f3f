#include "host/cli/input_command.h"
#include "host/view/text/lock_contention.h"

extern const struct subcommand lock_command;

struct lock_args {
    const char *action, *key, *fields;
    bool ignored;
    struct lock_style style;
    struct input_options input;
};

#define AT(member) offsetof(struct lock_args, member)

/* clang-format off */
static const struct option_spec specs[] = {
    {'k', OPTION_TEXT, AT(key), "key", "KEY", "sort by contended, wait_total (the default), wait_max, wait_min or avg_wait"},
    {'F', OPTION_TEXT, AT(fields), "field", "KEYS", "print these columns"},
    {'t', OPTION_FLAG, AT(style.by_thread), "threads", NULL, "print a row for each thread"},
    {'l', OPTION_FLAG, AT(style.by_address), "lock-addr", NULL, "print a row for each lock"},
    {'Y', OPTION_TEXT, AT(style.types), "type-filter", "TYPES", "only these kinds of lock, as in mutex,rwsem:W"},
    {'S', OPTION_TEXT, AT(style.functions), "callstack-filter", "NAMES", "only waits below a function with one of these in its name"},
    {'E', OPTION_NUMBER, AT(style.entries), "entries", "N", "print only the first N rows"},
    {0, OPTION_NUMBER, AT(style.max_stack), "max-stack", "N", "tell callers apart by N frames (8)"},
    {0, OPTION_NUMBER, AT(style.stack_skip), "stack-skip", "N", "look for the caller after N frames (0)"},
    {'v', OPTION_FLAG, AT(style.stacks), "verbose", NULL, "print each caller's stack"},
    {'q', OPTION_FLAG, AT(style.quiet), "quiet", NULL, "print no heading"},
    {'f', OPTION_FLAG, AT(ignored), "force", NULL, NULL},
    {0},
};
/* clang-format on */

static bool check(void *context, struct error *error)
{
    struct lock_args *args = context;

    if (strcmp(args->action, "contention") != 0)
        return error_set(error, "'%s' is not 'contention'; to record, use 'phost record --lock'",
                         args->action);
    if (args->style.by_thread && args->style.by_address)
        return error_set(error, "give one of --threads and --lock-addr");
    args->input.pipeline.inlines = false;
    return lock_style_choose(&args->style, args->fields, args->key, error);
}

static bool print(const void *context, struct input *input, struct error *error)
{
    return lock_contention_print(stdout, input, &((const struct lock_args *)context)->style, error);
}

static int run(char **argv)
{
    struct lock_args args = {.key = "wait_total",
                             .fields = "contended,wait_total,wait_max,avg_wait",
                             .style = {.entries = UINT64_MAX, .max_stack = 8}};
    const struct input_command command = {
        &lock_command,         specs,          &args,         &args.input,
        .takes_filters = true, .check = check, .work = print, .operand = &args.action};

    return input_command_run(&command, argv);
}

const struct subcommand lock_command = {
    .name = "lock",
    .usage = "contention [options]",
    .summary = "Show who waited for the kernel's locks, and for how long.",
    .min_operands = 1,
    .max_operands = 1,
    .run = run,
};
