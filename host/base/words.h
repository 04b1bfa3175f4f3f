/* Lists of words in an option's value, with commas or spaces between them.
 *
 *     for (size_t length; (length = word_next(&text)); text += length)
 */
#pragma once

#include <stdbool.h>
#include <string.h>

/* Moves to the start of a word and returns its length; 0 at the end. */
static inline size_t word_next(const char **text)
{
    *text += strspn(*text, ", ");
    return strcspn(*text, ", ");
}

static inline bool word_is(const char *name, const char *word, size_t length)
{
    return strncmp(name, word, length) == 0 && !name[length];
}
