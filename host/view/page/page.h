/* A profile, or a comparison of two, as one HTML file that needs no network and no server. */
#pragma once

#include <stdio.h>

#include "host/annotation/annotation.h"
#include "host/delays/delays.h"
#include "host/view/common/paths.h"

struct page_options {
    const char *input_name;
    const struct annotate_options *annotate;
    const struct delays *delays; /* With the schedule; or NULL. */
    bool opens_on_annotation;
    /* The functions to annotate, in this order. With none, the page picks the hot ones. */
    const struct symbol *const *symbols;
    size_t symbol_count;
};

enum { PAGE_SIDES = 2 };

/* Two profiles, before and after, and what was found by comparing them. */
struct page_comparison {
    struct page_side {
        const char *name, *notes;
        const struct profile *profile;
    } sides[PAGE_SIDES];
    /* For each compared event, the one before and then the one after. */
    VEC(const struct event *) events;
    struct path_table *paths; /* Matches the functions of both. The page adds its paths to it. */
    struct buffer json;       /* The findings, in the format of docs/diff.md. */
    struct buffer text;       /* The same, for where scripts don't run. */
};

/* The profile must have kept its timed samples. A failed write is left for whoever closes `out`. */
bool page_write(const struct profile *profile, const struct page_options *options, FILE *out,
                struct error *error);
bool page_write_comparison(struct page_comparison *comparison, FILE *out, struct error *error);
