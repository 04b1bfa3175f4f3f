#include "shared/stat_options.h"

enum { INTERVAL_MAX = 86400000 };

#define AT(field) offsetof(struct stat_options, field)

const struct option_spec stat_specs[] = {
    {'I', OPTION_NUMBER, AT(interval), "interval-print", "MS", "print the counts this often"},
    {'r', OPTION_NUMBER, AT(repeats), "repeat", "N",
     "run N times, and print means and their errors"},
    {'x', OPTION_TEXT, AT(separator), "field-separator", "SEP", "print fields for a program"},
    {0, OPTION_FLAG, AT(no_scale), "no-scale", NULL, "don't scale multiplexed counts"},
    {'B', OPTION_FLAG, AT(ignored), "big-num", NULL, NULL},
    {0},
};

const char *stat_options_check(const struct stat_options *options)
{
    if (options->repeats > (options->interval ? 1 : STAT_RUNS_MAX))
        return "-r takes up to 100 runs, and no -I";
    return options->interval > INTERVAL_MAX ? "-I takes milliseconds, up to a day's" : NULL;
}
