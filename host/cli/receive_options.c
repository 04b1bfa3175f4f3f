#include "host/cli/receive_options.h"

#include "host/input/fetch.h"
#include "host/input/stock_perf.h"
#include "host/rules/rule_server.h"

#define AT(field) offsetof(struct receive_options, field)

enum { TIMEOUT_SECONDS_MAX = 1000000 };

const struct option_spec receive_output_specs[] = {
    {'o', OPTION_TEXT, AT(output), "output", "FILE", "write the recording to this perf.data"},
    {0},
};

const struct option_spec receive_fetch_specs[] = {
    {0, OPTION_FLAG, AT(fetch), "fetch", NULL,
     "copy from the board the files that were hit and that the desk lacks"},
    {0, OPTION_LIST, AT(symbols.symfs), "symfs", "DIR",
     "a root with the board's files: they save bytes and fetching, and give stock perf the "
     "callers"},
    {0, OPTION_TEXT, AT(symbols.buildid_dir), "buildid-dir", "DIR", "keep fetched files here"},
    {0},
};

const struct option_spec receive_switch_specs[] = {
    {0, OPTION_TEXT, AT(switch_output), "switch-output", "TIME|SIZE",
     "start a new file, FILE.TIMESTAMP, after each 10m, 64M or the like"},
    {0, OPTION_TEXT, AT(switch_max_files), "switch-max-files", "N",
     "keep only the newest N of them"},
    {0},
};

const struct option_spec receive_link_specs[] = {
    {0, OPTION_TEXT, AT(token), "token", "TOKEN", "the secret of a TCP link (or $PTARGET_TOKEN)"},
    {0, OPTION_NUMBER, AT(link_timeout), "link-timeout", "SECONDS",
     "give up on a silent agent after this long (30)"},
    {0},
};

static bool fetch_one(void *context, const struct object *object, int fd, struct error *error)
{
    return receiver_fetch(context, object->path, &object->identity, fd, error);
}

static void fetch(const void *settings, struct receiver *receiver, const char *capture)
{
    fetch_missing_files(capture, settings, fetch_one, receiver);
}

static void prepare_for_perf(const void *settings, const char *path)
{
    stock_perf_prepare(path, settings);
}

static bool apply_rotation(struct receive_options *options, struct receiver_options *receiver,
                           struct error *error)
{
    struct rotation_options *rotation = &options->rotation;
    const char *count = options->switch_max_files;

    if (!options->switch_output)
        return !count || error_set(error, "--switch-max-files needs --switch-output");
    if (options->fetch)
        return error_set(error, "--fetch works only when the recording ends, so not with "
                                "--switch-output; fetch the files with a short recording first");
    if (strcmp(options->output, "/dev/null") == 0)
        return error_set(error, "--switch-output needs a file for -o");
    if (count &&
        (!(count = options_number(count, &rotation->max_files)) || *count || !rotation->max_files))
        return error_set(error, "--switch-max-files needs a whole number above 0");
    rotation->output = options->output;
    rotation->symbols = &options->symbols;
    receiver->keeper = &rotation_keeper;
    receiver->keeper_settings = rotation;
    return rotation_parse_threshold(rotation, options->switch_output, error);
}

/* A wrong --symfs should show now, and not when the recording has ended. */
static bool check_roots(const struct resolver_options *symbols, struct error *error)
{
    struct resolver *trial = resolver_create(symbols, error);

    resolver_destroy(trial);
    return trial;
}

bool receive_options_apply(struct receive_options *options, struct receiver_options *receiver,
                           struct error *error)
{
    if (options->fetch && !options->output)
        return error_set(error, "--fetch needs -o, since it looks at the whole recording");
    if (options->link_timeout > TIMEOUT_SECONDS_MAX)
        return error_set(error, "--link-timeout is at most %d seconds", TIMEOUT_SECONDS_MAX);
    receiver->output = options->output;
    receiver->token = options->token;
    receiver->timeout_seconds = options->link_timeout;
    receiver->fetch = options->fetch ? fetch : NULL;
    receiver->written = prepare_for_perf;
    receiver->serve_rules = rule_server_run;
    receiver->settings = &options->symbols;
    return apply_rotation(options, receiver, error) && check_roots(&options->symbols, error);
}
