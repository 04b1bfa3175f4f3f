#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include "host/base/file.h"
#include "host/base/memory.h"
#include "host/cli/annotate_options.h"
#include "host/cli/input_command.h"
#include "host/profile/trust.h"
#include "host/view/annotate/annotate_text.h"
#include "host/view/page/page.h"
#include "host/view/tui/browser.h"

extern const struct subcommand annotate_command;

struct annotate_args {
    const char *operand, *html, *percent_type, *percent_limit, *ignored_text;
    bool stdio, gtk, samples, periods, ignored;
    bool browses;
    struct annotate_request listing;
    struct annotate_options annotate;
    struct input_options input;
};

#define AT(member) offsetof(struct annotate_args, member)

/* clang-format off */
static const struct option_spec specs[] = {
    {'s', OPTION_TEXT, AT(listing.symbol), "symbol", "SYMBOL", "the function to list (default: all that were hit)"},
    {0, OPTION_FLAG, AT(stdio), "stdio", NULL, "print text, even on a terminal"},
    {0, OPTION_FLAG, AT(ignored), "tui", NULL, "open the browser, which is the default on a terminal"},
    {0, OPTION_TEXT, AT(html), "html", "FILE", "write the listings as a web page"},
    {0, OPTION_FLAG, AT(gtk), "gtk", NULL, "open that page in a window, with $BROWSER or xdg-open"},
    {0, OPTION_FLAG, AT(listing.group), "group", NULL, "a column for each event of a group"},
    {'n', OPTION_FLAG, AT(samples), "show-nr-samples", NULL, "sample counts in place of percentages"},
    {0, OPTION_FLAG, AT(periods), "show-total-period", NULL, "periods in place of percentages"},
    {0, OPTION_TEXT, AT(percent_type), "percent-type", "TYPE", "local-period (default), local-hits, global-period or global-hits"},
    {0, OPTION_TEXT, AT(percent_limit), "percent-limit", "PERCENT", "leave out the functions below this share"},
    {'P', OPTION_FLAG, AT(listing.style.full_paths), "full-paths", NULL, "don't shorten the paths of objects and sources"},
    {'q', OPTION_FLAG, AT(listing.quiet), "quiet", NULL, "don't say what was skipped or lacks source"},
    /* Accepted for perf's sake: they ask for what phost does anyway. */
    {0, OPTION_FLAG, AT(stdio), "stdio2", NULL, NULL},
    {'f', OPTION_FLAG, AT(ignored), "force", NULL, NULL},
    {'m', OPTION_FLAG, AT(ignored), "modules", NULL, NULL},
    {0, OPTION_OPTIONAL, AT(ignored_text), "stdio-color", NULL, NULL},
    {0},
};
/* clang-format on */

static bool write_page(const char *path, const struct profile *profile,
                       const struct page_options *page, struct error *error)
{
    FILE *file = output_open(path, error);
    struct error later;

    if (!file)
        return false;

    bool written = page_write(profile, page, file, error);

    return output_close(file, path, written ? error : &later) && written;
}

static bool open_page(const char *path, struct error *error)
{
    const char *chosen = getenv("BROWSER");
    const char *argv[] = {chosen && *chosen ? chosen : "xdg-open", path, NULL};
    int status = 0;
    pid_t pid;
    int failure = posix_spawnp(&pid, argv[0], NULL, NULL, (char **)argv, environ);

    if (!failure && waitpid(pid, &status, 0) == pid && status == 0)
        return true;
    return error_set(error, "%s: %s; open %s in a web browser, or name one in BROWSER", argv[0],
                     failure ? strerror(failure) : "it failed", path);
}

/* Without --html the page goes to TMPDIR and is never deleted, since the web browser may read it
 * after phost has exited. */
static bool show_page(const struct annotate_args *args, const struct profile *profile,
                      const struct page_options *page, struct error *error)
{
    const char *folder = getenv("TMPDIR");
    char *path = args->html
                     ? memory_strdup(args->html)
                     : memory_printf("%s/phost-XXXXXX.html", folder && *folder ? folder : P_tmpdir);
    int fd = args->html ? -1 : mkstemps(path, strlen(".html"));
    bool ok = args->html || fd >= 0 || error_set(error, "%s: %m; use --html FILE", path);

    if (fd >= 0)
        close(fd);
    ok = ok && write_page(path, profile, page, error) && (!args->gtk || open_page(path, error));
    free(path);
    return ok;
}

static bool browse(const struct annotate_args *args, const struct input *input,
                   const struct profile *profile, const struct symbol_list *symbols,
                   struct error *error)
{
    struct browser_options options = {
        .annotate = &args->annotate,
        .call_order = CALLS_CALLERS,
        .group = args->listing.group,
        .percent_limit = args->listing.percent_limit,
        .name = input->name,
        .shares = args->listing.style,
        .symbols = symbols->items,
        .symbol_count = symbols->count,
    };

    return sort_order_parse(&options.histogram.order, "dso,sym", error) &&
           browser_run(profile, &options, error);
}

static bool annotate(const void *context, struct input *input, struct error *error)
{
    const struct annotate_args *args = context;
    struct profile *profile =
        profile_create(input->recording, pipeline_provenance(input->pipeline));
    struct symbol_list symbols = {0};

    profile->keep_timed_samples = args->html || args->gtk;

    bool ok = (args->browses ? browser_load : input_load_profile)(input, profile, error) &&
              annotate_choose(profile, &args->listing, &symbols, error);

    if (ok && !profile->rows.count)
        notice("%s has no samples to annotate", input->name);
    if (ok && (args->html || args->gtk))
        ok = show_page(args, profile,
                       &(struct page_options){.input_name = input->name,
                                              .annotate = &args->annotate,
                                              .opens_on_annotation = true,
                                              .symbols = symbols.items,
                                              .symbol_count = symbols.count},
                       error);
    else if (ok && args->browses && symbols.count)
        ok = browse(args, input, profile, &symbols, error);
    else if (ok)
        ok = annotate_print(stdout, profile, &args->listing, error);
    if (ok)
        trust_notice_unchecked(input->recording, pipeline_provenance(input->pipeline));
    vec_deinit(&symbols);
    profile_destroy(profile);
    return ok;
}

static bool check(void *context, struct error *error)
{
    struct annotate_args *args = context;
    bool as_page = args->html || args->gtk;
    struct annotate_request *listing = &args->listing;

    if (args->operand && listing->symbol)
        return error_set(error, "name the function once, with or without -s");
    if (args->gtk && args->html && strcmp(args->html, "-") == 0)
        return error_set(error, "--gtk needs the page in a file, not on standard output");
    if (args->operand)
        listing->symbol = args->operand;
    args->browses = !args->stdio && !as_page && browser_available();
    args->input.pipeline.leaf_only = !as_page && !args->browses;
    listing->options = &args->annotate;
    listing->style.unit = args->periods   ? SHARE_PERIOD
                          : args->samples ? SHARE_SAMPLES
                                          : SHARE_PERCENT;
    return (!args->percent_type || share_style_parse(&listing->style, args->percent_type, error)) &&
           percent_parse(args->percent_limit, &listing->percent_limit, error);
}

static int run(char **argv)
{
    struct annotate_args args = {.annotate = annotate_defaults};
    const struct input_command command = {
        .command = &annotate_command,
        .specs = specs,
        .args = &args,
        .input = &args.input,
        .takes_filters = true,
        .more = {annotate_specs, &args.annotate},
        .check = check,
        .work = annotate,
        .operand = &args.operand,
    };

    return input_command_run(&command, argv);
}

const struct subcommand annotate_command = {
    .name = "annotate",
    .usage = "[options] [SYMBOL]",
    .summary = "List a function's instructions and source, with each one's share.",
    .max_operands = 1,
    .run = run,
};
