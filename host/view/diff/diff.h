/* Two profiles, compared event by event and function by function. */
#pragma once

#include "host/view/export/paths.h"

enum diff_side { BEFORE, AFTER, SIDES };

struct diff_options {
    bool children; /* A function's share includes its callees'. */
    bool gates;    /* There is a `limit`. */
    double limit;  /* In points: a share from 0 to 100. */
};

struct diff_row {
    const struct function *function;
    struct weight weight[SIDES];
    double squares[SIDES]; /* Of its samples' periods. */
    double share[SIDES];   /* These, */
    double change, noise;  /* and these are points. A change within `noise` may be chance. */
    bool regressed;
};

struct diff_event {
    const struct event *event[SIDES];
    struct weight total[SIDES];
    double squares[SIDES];
    bool children;
    VEC(struct diff_row) rows; /* Largest change first, in either direction. */
};

struct diff_skip {
    const struct event *event;
    enum diff_side side; /* The one that has it. */
};

struct diff {
    struct diff_options options;
    const char *names[SIDES];
    const char *notes[SIDES]; /* As notes_gather() gives them. */
    const struct profile *profiles[SIDES];
    struct path_table paths;
    VEC(struct diff_event) events;
    VEC(struct diff_skip) skipped;
    size_t regressions;
};

extern const char *const diff_side_names[SIDES];

/* Fills in the rest, given the options, the names and the profiles with their moments. */
void diff_compare(struct diff *diff);
void diff_deinit(struct diff *diff);

static inline bool diff_is_significant(const struct diff_row *row)
{
    return row->change > row->noise || -row->change > row->noise;
}

/* By how many per cent the sum of the periods grew. */
double diff_total_change(const struct diff_event *event);

/* Leaves out rows whose shares both lie below `percent_limit`, unless they regressed. */
void diff_add_text(struct buffer *out, const struct diff *diff, double percent_limit);
/* `key` is as in json.h. */
void diff_add_json(struct buffer *out, const char *key, const struct diff *diff);
/* One line that says what grew by how much. */
void diff_add_regression(struct buffer *out, const struct diff_event *event,
                         const struct diff_row *row);
