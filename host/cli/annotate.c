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

extern const struct command annotate_command;

struct request {
    const char *operand, *html, *percent_type, *percent_limit, *ignored_text;
    bool stdio, gtk, samples, periods, ignored;
    bool browses;
    struct annotate_request listing;
    struct annotate_options annotate;
    struct input_options input;
};

#define AT(member) offsetof(struct request, member)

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
    /* These of perf's ask for what phost does anyway. */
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

/* A page without a name stays in TMPDIR: the web browser may read it long after we have gone. */
static bool show_page(const struct request *request, const struct profile *profile,
                      const struct page_options *page, struct error *error)
{
    const char *folder = getenv("TMPDIR");
    char *path = request->html
                     ? memory_strdup(request->html)
                     : memory_printf("%s/phost-XXXXXX.html", folder && *folder ? folder : P_tmpdir);
    int fd = request->html ? -1 : mkstemps(path, strlen(".html"));
    bool ok = request->html || fd >= 0 || error_set(error, "%s: %m; use --html FILE", path);

    if (fd >= 0)
        close(fd);
    ok = ok && write_page(path, profile, page, error) && (!request->gtk || open_page(path, error));
    free(path);
    return ok;
}

static bool browse(const struct request *request, const struct input *input,
                   const struct profile *profile, const struct symbol_list *symbols,
                   struct error *error)
{
    struct browser_options options = {
        .annotate = &request->annotate,
        .call_order = CALLS_CALLERS,
        .group = request->listing.group,
        .percent_limit = request->listing.percent_limit,
        .name = input->name,
        .shares = request->listing.style,
        .symbols = symbols->items,
        .symbol_count = symbols->count,
    };

    return sort_order_parse(&options.histogram.order, "dso,sym", error) &&
           browser_run(profile, &options, error);
}

static bool annotate(const void *context, struct input *input, struct error *error)
{
    const struct request *request = context;
    struct profile *profile =
        profile_create(input->recording, pipeline_provenance(input->pipeline));
    struct symbol_list symbols = {0};

    profile->keep_moments = request->html || request->gtk;

    bool ok = (request->browses ? browser_load : input_load_profile)(input, profile, error) &&
              annotate_choose(profile, &request->listing, &symbols, error);

    if (ok && !profile->rows.count)
        notice("%s has no samples to annotate", input->name);
    if (ok && (request->html || request->gtk))
        ok = show_page(request, profile,
                       &(struct page_options){.input_name = input->name,
                                              .annotate = &request->annotate,
                                              .opens_on_annotation = true,
                                              .symbols = symbols.items,
                                              .symbol_count = symbols.count},
                       error);
    else if (ok && request->browses && symbols.count)
        ok = browse(request, input, profile, &symbols, error);
    else if (ok)
        ok = annotate_print(stdout, profile, &request->listing, error);
    if (ok)
        trust_notice_unchecked(input->recording, pipeline_provenance(input->pipeline));
    vec_deinit(&symbols);
    profile_destroy(profile);
    return ok;
}

static bool check(void *context, struct error *error)
{
    struct request *request = context;
    bool as_page = request->html || request->gtk;
    struct annotate_request *listing = &request->listing;

    if (request->operand && listing->symbol)
        return error_set(error, "name the function once, with or without -s");
    if (request->gtk && request->html && strcmp(request->html, "-") == 0)
        return error_set(error, "--gtk needs the page in a file, not on standard output");
    if (request->operand)
        listing->symbol = request->operand;
    request->browses = !request->stdio && !as_page && browser_available();
    request->input.pipeline.leaf_only = !as_page && !request->browses;
    listing->options = &request->annotate;
    listing->style.unit = request->periods   ? SHARE_PERIOD
                          : request->samples ? SHARE_SAMPLES
                                             : SHARE_PERCENT;
    return (!request->percent_type ||
            share_style_parse(&listing->style, request->percent_type, error)) &&
           percent_parse(request->percent_limit, &listing->percent_limit, error);
}

static int run(char **argv)
{
    struct request request = {.annotate = annotate_defaults};
    const struct input_command command = {
        .command = &annotate_command,
        .specs = specs,
        .request = &request,
        .input = &request.input,
        .takes_filters = true,
        .more = {annotate_specs, &request.annotate},
        .check = check,
        .work = annotate,
        .operand = &request.operand,
    };

    return input_command_run(&command, argv);
}

const struct command annotate_command = {
    .name = "annotate",
    .usage = "[options] [SYMBOL]",
    .summary = "List a function's instructions and source, with each one's share.",
    .most_operands = 1,
    .run = run,
};
