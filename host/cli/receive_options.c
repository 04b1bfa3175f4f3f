#include "host/cli/receive_options.h"

#include "host/input/fetch.h"

#define AT(field) offsetof(struct receive_options, field)

enum { TIMEOUT_SECONDS_MAX = 1000000 };

const struct option_spec receive_output_specs[] = {
    {'o', OPTION_TEXT, AT(output), "output", "FILE", "write the recording to this perf.data"},
    {0},
};

const struct option_spec receive_fetch_specs[] = {
    {0, OPTION_FLAG, AT(fetch), "fetch", NULL,
     "copy from the board the files that were hit and that the desk lacks"},
    {0, OPTION_LIST, AT(symbols.symfs), "symfs", "DIR", "a root whose files need no fetching"},
    {0, OPTION_TEXT, AT(symbols.buildid_dir), "buildid-dir", "DIR", "keep fetched files here"},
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

bool receive_options_apply(const struct receive_options *options, struct receiver_options *receiver,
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
    receiver->fetch_settings = &options->symbols;
    return true;
}
