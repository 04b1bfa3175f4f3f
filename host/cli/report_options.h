/* The command line of `phost report`, and the style of report that it asks for. */
#pragma once

#include "host/view/text/report.h"

struct report_options {
    const char *sort, *fields, *call_graph, *percent_limit, *percentage;
    const char *separator, *widths, *symbol_filter, *ignored_text;
    uint64_t max_stack;
    bool stdio, tui, json, stats, dump, threads, header, header_only;
    bool children, inverted, samples, periods, group, hide_unresolved, quiet, file_order, ignored;
    bool hierarchy, memory_mode, by_mode;
    bool sizes; /* No option: it is set for a recording of bytes. */
};

extern const struct report_options report_defaults;
/* Values: struct report_options. */
extern const struct option_spec report_specs[];

/* Fails on a malformed option. What the options say of callers counts only with `has_callers`. */
bool report_options_style(const struct report_options *options, bool has_callers,
                          struct report_style *style, struct error *error);
/* Takes away a sort key's column. False if there is none, or if no other key has one. */
bool report_style_drop_key(struct report_style *style, const char *name);
