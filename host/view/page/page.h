/* A profile, or a comparison of two, as one HTML file that needs no network and no server. */
#pragma once

#include <stdio.h>

#include "host/annotation/annotation.h"

struct diff;

struct page_options {
    const char *input_name;
    const struct annotate_options *annotate;
    bool opens_on_annotation;
    /* The functions to annotate, in this order. With none, the page picks the hot ones. */
    const struct symbol *const *symbols;
    size_t symbol_count;
};

/* The profile must have kept its moments. A failed write is left for whoever closes `out`. */
bool page_write(const struct profile *profile, const struct page_options *options, FILE *out,
                struct error *error);
/* Once for a comparison, whose paths it fills in. */
bool page_write_diff(struct diff *diff, FILE *out, struct error *error);
