#include "host/cli/input_options.h"

#include "shared/durations.h"

#include "host/profile/filter.h"

const struct input_options input_defaults = {.pipeline.symbols.demangle = true};

const struct option_spec input_specs[] = {
    {'i', OPTION_TEXT, offsetof(struct input_options, path), "input", "FILE",
     "a perf.data, capture or archive, a FIFO or -; default: a piped standard input, else "
     "perf.data"},
    {0, OPTION_NUMBER, offsetof(struct input_options, pipeline.jobs), "jobs", "N",
     "how many cores to use; default: all"},
    {0},
};

#define AT(field) offsetof(struct pipeline_options, field)
const struct option_spec symbol_specs[] = {
    {0, OPTION_LIST, AT(symbols.symfs), "symfs", "DIR",
     "a root that holds the board's files; may be repeated"},
    {'k', OPTION_TEXT, AT(symbols.vmlinux), "vmlinux", "FILE", "the board's kernel, with symbols"},
    {0, OPTION_TEXT, AT(symbols.kallsyms), "kallsyms", "FILE", "the board's /proc/kallsyms"},
    {0, OPTION_TEXT, AT(symbols.buildid_dir), "buildid-dir", "DIR",
     "the cache of files by build-id"},
    {0, OPTION_FLAG, AT(inlines), "inline", NULL, "show inlined calls as frames"},
    {0, OPTION_FLAG, AT(symbols.demangle), "demangle", NULL,
     "demangle C++ and Rust names; on unless --no-demangle"},
    {'v', OPTION_FLAG, AT(symbols.verbose), "verbose", NULL, "list the paths tried for each file"},
    {0},
};
#undef AT

#define AT(field) offsetof(struct filter_options, field)
const struct option_spec filter_specs[] = {
    {'C', OPTION_TEXT, AT(cpus), "cpu", "LIST", "only these CPUs, as in 0,2-3"},
    {'c', OPTION_TEXT, AT(comms), "comms", "LIST", "only these commands"},
    {'d', OPTION_TEXT, AT(objects), "dsos", "LIST", "only these objects, by name or path"},
    {'S', OPTION_TEXT, AT(symbols), "symbols", "LIST", "only these symbols"},
    {0, OPTION_TEXT, AT(pids), "pid", "LIST", "only these processes"},
    {0, OPTION_TEXT, AT(tids), "tid", "LIST", "only these threads"},
    {0, OPTION_TEXT, AT(time), "time", "START,STOP",
     "only this time, in seconds or as a share: 10%-20%, 10%/2"},
    {0, OPTION_TEXT, AT(events), "event", "LIST", "only these events"},
    {0},
};
#undef AT

bool filter_options_check(const struct filter_options *filter, struct error *error)
{
    struct filter *parsed = filter_create(filter, NULL, error);
    bool ok = parsed;

    filter_destroy(parsed);
    return ok;
}

bool filter_options_check_threads(const struct filter_options *filter, struct error *error)
{
    return (!filter->objects && !filter->symbols && !filter->events) ||
           error_set(error, "--dsos, --symbols and --event don't apply to the scheduler's records; "
                            "use them with 'phost report'");
}

bool deadline_option_parse(const char *text, uint64_t *deadline, struct error *error)
{
    const char *end = text ? duration_take(text, deadline) : "";

    return (end && !*end) ||
           error_set(error,
                     "--deadline takes a time with its unit, as in 10ms, 2.5ms, 500us or 1s");
}
