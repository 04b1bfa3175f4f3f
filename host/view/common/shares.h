/* The numbers beside a listing, which the text and the browser agree on. */
#pragma once

#include "host/annotation/annotation.h"
#include "host/profile/histogram.h"

enum share_unit { SHARE_PERCENT, SHARE_PERIOD, SHARE_SAMPLES, SHARE_UNITS };

/* Percentages above these are warm and hot. */
#define SHARE_WARM 0.5
#define SHARE_HOT 5.0

/* A zeroed one gives each instruction's part of its function's period. */
struct share_style {
    enum share_unit unit;
    bool global; /* Of the whole profile. */
    bool hits;   /* Of the samples, whatever their periods. */
    bool full_paths;
};

struct shares {
    const struct annotation *annotation;
    const struct histogram *histogram; /* Gives the columns, and the global totals. */
    struct share_style style;
};

/* "local-period", "global-hits" and so on. */
bool share_style_parse(struct share_style *style, const char *text, struct error *error);
/* "local period" */
const char *share_style_name(const struct share_style *style);
const char *share_unit_name(enum share_unit unit);
int share_unit_width(enum share_unit unit);

struct weight shares_weight(const struct shares *shares, const struct annotation_line *line,
                            size_t column);
double shares_percent(const struct shares *shares, const struct annotation_line *line,
                      size_t column);
/* The greatest percentage among the line's columns. */
double shares_heat(const struct shares *shares, const struct annotation_line *line);
/* Appends share_unit_width() characters, or more if the number needs them. */
void shares_format(struct buffer *out, const struct shares *shares,
                   const struct annotation_line *line, size_t column);
/* Appends "main.c:15", or "main+28" for an instruction that has no line. */
void shares_format_srcline(struct buffer *out, const struct shares *shares,
                           const struct annotation_line *line);
/* Appends a line for each source line that isn't cold, hottest first. */
void shares_sum_by_line(struct buffer *out, const struct shares *shares);

/* Appends "cpu-clock", or "anon group { cpu-clock, faults }". */
void event_set_name(struct buffer *out, struct event_set set);
/* "2.5" or "2.5%". NULL and "" are 0. */
bool percent_parse(const char *text, double *percent, struct error *error);
