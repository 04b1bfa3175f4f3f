/* What a reader must know beside a profile's numbers: its filters, and all that limits its trust.
 * Every export takes its notes from notes_gather(), so a new warning needs no code in a format.
 *
 * Notes are lines of clean text. An indented one gives a detail of the line before. */
#pragma once

#include "host/profile/profile.h"

/* Appends the filters and what they kept, with those of the export that this recording may be. */
void notes_describe_filters(const struct profile *profile, struct buffer *lines);
/* Appends all that such an export noted, and what trust_describe() says. */
void notes_describe_limits(const struct profile *profile, struct buffer *lines);
/* Appends the filters and the limits. */
void notes_describe(const struct profile *profile, struct buffer *lines);
/* Appends that, what the agent said, and every notice since the last call. Names and source lines
 * are loaded on demand and may give notices, so call it when the rest has been worked out. */
void notes_gather(const struct profile *profile, struct buffer *lines);
/* Prints notes_describe() on standard error, with `prefix` before each line. */
void notes_print(const struct profile *profile, const char *prefix);

/* A perf.data keeps its notes as comments after its command line, where perf's --header shows them.
 * This gives the note that a word holds, or NULL if the word is part of the command. */
const char *notes_in_word(const char *word);
/* The word for a note. */
const char *notes_make_word(struct arena *arena, const char *note);
/* Whether the recording is an export that was made with filters. */
bool notes_tell_of_filters(const struct recording *recording);

/* Gives each line of `text` in turn, and cuts the text up to do so. */
/* NOLINTBEGIN(bugprone-macro-parentheses): `line` is a name to declare. */
#define notes_each(line, text)                                                \
    for (char *line##_rest, *line = strtok_r(text, "\n", &line##_rest); line; \
         line = strtok_r(NULL, "\n", &line##_rest))
/* NOLINTEND(bugprone-macro-parentheses) */
