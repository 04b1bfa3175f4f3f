/* The options of the minimal agent. Its --help gives only their names. */
#include "shared/record_options.h"

#include <time.h>

#define AT(field) offsetof(struct record_options, field)

const struct option_spec record_target_specs[] = {
    {'e', OPTION_LIST, AT(events), "event", "cpu-clock", ""},
    {'a', OPTION_FLAG, AT(all_cpus), "all-cpus", NULL, ""},
    {'p', OPTION_LIST, AT(pids), "pid", "PIDS", ""},
    {'t', OPTION_LIST, AT(tids), "tid", "TIDS", ""},
    {0, OPTION_TEXT, AT(duration), "duration", "SECONDS", ""},
    {0},
};

const struct option_spec record_sampling_specs[] = {
    {'F', OPTION_TEXT, AT(frequency), "freq", "HZ", ""},
    {'g', OPTION_FLAG, AT(stacks), "stacks", NULL, ""},
    {0, OPTION_TEXT, AT(call_graph), "call-graph", "MODE", ""},
    {'m', OPTION_TEXT, AT(ring_size), "mmap-pages", "PAGES", ""},
    {0, OPTION_TEXT, AT(token), "token", "TOKEN", ""},
    {0, OPTION_NUMBER, AT(link_timeout), "link-timeout", "SECONDS", ""},
    {0},
};

const struct option_spec record_output_specs[] = {
    {'o', OPTION_TEXT, AT(output), "output", "LINK", ""},
    {0, OPTION_FLAG, AT(may_rejoin), "may-rejoin", NULL, NULL},
    {0},
};

const char *record_options_check(const struct record_options *options,
                                 struct record_settings *settings)
{
    *settings =
        (struct record_settings){.stack_bytes = STACK_COPY_DEFAULT, .clock = CLOCK_MONOTONIC};
    return record_options_check_basics(options, settings);
}

const char *record_options_filter(const struct record_options *options, unsigned count)
{
    (void)options;
    (void)count;
    return NULL;
}
