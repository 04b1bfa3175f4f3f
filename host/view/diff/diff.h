/* Two profiles, compared event by event and function by function. Where both are of a whole
 * command they are judged by time, which here stands for the summed periods of any event. Otherwise
 * only their shares can be compared. */
#pragma once

#include "host/view/diff/names.h"

enum diff_side { BEFORE, AFTER, SIDES };

struct diff_gate {
    bool is_set;
    double limit;
};

struct diff_options {
    bool children;           /* A function's share includes its callees'. */
    bool by_time;            /* Else by share. */
    const char *basis;       /* A sentence that says which, and why. */
    struct diff_gate above;  /* In points of a share from 0 to 100. */
    struct diff_gate slower; /* In per cent of the time before. */
};

enum diff_verdict { DIFF_NOT_SIGNIFICANT, DIFF_GREW, DIFF_SHRANK };

/* A gate's result for one change. DIFF_UNSURE is past the limit, but not significant. */
enum diff_finding { DIFF_PASSES, DIFF_UNSURE, DIFF_FAILS };

/* A function, or an event's total. A change is significant if it exceeds its margin. */
struct diff_row {
    const struct path_function *function; /* NULL in the total. */
    struct weight weight[SIDES];
    double squares[SIDES];               /* Of its samples' periods. */
    double share[SIDES];                 /* In per cent. */
    double share_change, share_margin;   /* In percentage points. */
    double period_change, period_margin; /* In the event's unit. */
    enum diff_verdict verdict;
    enum diff_finding above, slower;
};

struct diff_event {
    const struct event *event[SIDES];
    bool children;
    bool is_timed; /* --fail-slower looks at it. */
    struct diff_row total;
    VEC(struct diff_row) rows; /* Largest change first, in either direction. */
};

struct diff_skip {
    const struct event *event;
    enum diff_side side; /* The one that has it. */
};

enum diff_outcome {
    DIFF_UNGATED,
    DIFF_PASSED,
    DIFF_SLOWER, /* --fail-above passed, though a total time grew. */
    DIFF_FAILED,
    DIFF_UNDECIDED, /* A gate had no data that it could judge. */
};

struct diff {
    struct diff_options options;
    const char *names[SIDES];
    const char *notes[SIDES]; /* As notes_gather() gives them. */
    const struct profile *profiles[SIDES];
    struct diff_names function_names;
    struct path_table paths;
    VEC(struct diff_event) events;
    VEC(struct diff_skip) skipped;
    size_t regressions; /* Rows and totals that fail a gate. */
    enum diff_outcome outcome;
};

extern const char *const diff_side_names[SIDES];

/* Fills in the rest, given the options, the names, the notes and the profiles with their timed
 * samples.
 */
void diff_compare(struct diff *diff);
void diff_deinit(struct diff *diff);
/* The last step of diff_compare(): the margins, the verdicts and the outcome. */
void diff_judge(struct diff *diff);

static inline bool diff_is_of_bytes(const struct diff *diff)
{
    return diff->profiles[AFTER]->provenance->heap;
}

static inline bool diff_regressed(const struct diff_row *row)
{
    return row->above == DIFF_FAILS || row->slower == DIFF_FAILS;
}

/* An amount in the event's unit, in per cent of a row's before, or of 1 if that is 0. */
static inline double diff_percent(const struct diff_row *row, double amount)
{
    return 100 * amount / (double)(row->weight[BEFORE].period ? row->weight[BEFORE].period : 1);
}

/* Leaves out rows whose shares both lie below `percent_limit`, unless they regressed. */
void diff_add_text(struct buffer *out, const struct diff *diff, double percent_limit);
/* Every function's share before, and its change. The separator isn't empty. */
void diff_add_fields(struct buffer *out, const struct diff *diff, const char *separator);
void diff_add_json(struct buffer *out, const struct diff *diff);
/* The outcome in a sentence or two. Nothing without a gate. */
void diff_add_summary(struct buffer *out, const struct diff *diff);
/* A line for each regression, each change that is too close to tell and each skipped event. */
void diff_add_findings(struct buffer *out, const struct diff *diff);
