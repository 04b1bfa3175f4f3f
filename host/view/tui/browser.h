/* The terminal browser: a profile's functions, their call trees and their instructions. */
#pragma once

#include "host/profile/annotation.h"
#include "host/profile/histogram.h"

struct browser_options {
    struct histogram_options histogram; /* As the text report would have them. */
    const struct annotate_options *annotate;
    enum call_order call_order;
    bool group;
    bool show_samples, show_period; /* -n, --show-total-period */
    double percent_limit;           /* Hides the entries below it. */
    const char *name;               /* Of the input. */
    /* Opens on this function's instructions, for `phost annotate SYMBOL`; or NULL. */
    const struct symbol *symbol;
};

/* Whether standard output is a terminal that the browser can draw on. Keys come from the
 * controlling terminal, so the recording may be on standard input. */
bool browser_available(void);
/* profile_load(), with a progress line on the terminal if it takes long. */
bool browser_load(struct profile *profile, struct input *input, struct error *error);
/* Until the user quits. It shows what trust_describe() says by itself. Without a sample in the
 * profile, print the text report instead. */
bool browser_run(const struct profile *profile, const struct browser_options *options,
                 struct error *error);
