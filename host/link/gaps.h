/* When part of a stream is missing, what it said of tasks and mappings is missing too, and what
 * came before may be out of date. The agent lists what has lately changed. For all that may have,
 * records are synthesized that take the old names away, so that any reader of the perf.data, perf
 * included, gives no name until the agent has described it afresh.
 *
 * The kernel's allocations are paired with their frees, so among those a LOST record marks each
 * place where the agent or the link lost samples. */
#pragma once

#include "host/perfdata/recording.h"
#include "shared/cursor.h"

/* A task is still sampled after its EXIT, so it is kept until this many more have exited. */
enum { GAPS_EXITED_KEPT = 1024 };

typedef bool gaps_record_fn(void *context, const uint8_t *bytes, size_t size, struct error *error);

struct module_range {
    uint64_t start, length;
};

struct gaps {
    const struct recording *recording;
    gaps_record_fn *synthesized;
    void *context;

    uint64_t latest_time; /* Of any record so far. Those that are synthesized take it. */
    uint64_t epoch;       /* That the stream is in. */
    bool is_damaged;      /* Since that epoch began. */

    /* What has been named, and could be out of date after a gap. */
    struct table tasks;   /* By tid. */
    VEC(int32_t) newborn; /* In this epoch. The agent doesn't list their changes. */
    int32_t exited[GAPS_EXITED_KEPT];
    size_t exits;
    struct table modules; /* By start. */

    /* Samples: all that were lost, and those that a LOST record has told of. */
    uint64_t lost, lost_in_records;

    /* What is to be forgotten before the next record. */
    bool is_due, all_are_due, misses_records;
    VEC(uint64_t) due; /* Entries of MESSAGE_CHANGES. */
};

void gaps_init(struct gaps *gaps, const struct recording *recording, gaps_record_fn *synthesized,
               void *context);
void gaps_deinit(struct gaps *gaps);
void gaps_note_damage(struct gaps *gaps);
/* The body of a MESSAGE_CHANGES. */
void gaps_take_changes(struct gaps *gaps, struct cursor body);
/* How many samples the stream has said to be lost so far, anywhere. */
void gaps_note_lost(struct gaps *gaps, uint64_t samples);
/* Is shown each record of the stream, and synthesizes those that must go ahead of it. */
bool gaps_take_record(struct gaps *gaps, const uint8_t *bytes, size_t size, bool is_sample,
                      struct error *error);
