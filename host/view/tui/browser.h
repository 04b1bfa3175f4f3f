/* The terminal browser: a profile's functions, their call trees and their instructions. */
#pragma once

#include "host/input/input.h"
#include "host/view/common/shares.h"

struct live;

struct browser_options {
    struct histogram_options histogram; /* As the text report would have them. */
    const struct annotate_options *annotate;
    enum call_order call_order;
    bool group;
    bool show_samples, show_period; /* -n, --show-total-period */
    double percent_limit;           /* Hides the entries below it. */
    const char *search;             /* Shows only the symbols that hold it; or NULL. */
    const char *name;               /* Of the input. */
    struct share_style shares;      /* Of instructions. */
    /* For `phost annotate`: opens on the instructions of the first of these. */
    const struct symbol *const *symbols;
    size_t symbol_count;
    struct live *live; /* For `phost top`, in place of a profile. */
};

/* Whether standard output is a terminal that the browser can draw on. Keys come from the
 * controlling terminal, so the recording may be on standard input. */
bool browser_available(void);
/* input_load_profile(), with a progress line on the terminal if it takes long. */
bool browser_load(struct input *input, struct profile *profile, struct error *error);
/* Until the user quits. It shows what notes_describe() says by itself. Without a sample in the
 * profile, print the text report instead. */
bool browser_run(const struct profile *profile, const struct browser_options *options,
                 struct error *error);
