/* Delays and their causes in plain words, the same in every view. */
#pragma once

#include "host/base/buffer.h"
#include "host/delays/delays.h"

/* "control (412)" */
void words_of_thread(struct buffer *out, const struct sched_thread *thread);
/* "real-time priority 60" or "nice 0"; nothing if it is unknown. */
void words_of_priority(struct buffer *out, int priority);
/* What follows a thread's name, as in "was ready while logger (413, nice 0) ran, in flush". An
 * `is_excess` one has only the time beyond the usual. */
void words_of_cause(struct buffer *out, const struct cause *cause, bool is_excess);
/* A sentence of its own, on what went on during a wait: "logger ran its own code, in flush". */
void words_of_inner_cause(struct buffer *out, const struct cause *outer, const struct cause *inner);
/* For programs: "preempted", "lock" and so on. */
const char *words_of_kind(enum cause_kind kind);

/* The function to blame: the thread's own, or that of the task which ran in its place. Or NULL. */
const struct frame *words_function_of(const struct cause *cause);
/* Whether an inner cause is large enough to show. */
bool words_show_inner(const struct cause *outer, const struct cause *inner);

/* The verdict, as one sentence. */
void words_of_verdict(struct buffer *out, const struct delays *delays);
/* A line for each thing that wasn't judged, or that the recording can't tell. */
void words_of_unknowns(struct buffer *lines, const struct delays *delays);
