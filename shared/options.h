/* Command lines, read by tables that also give --help.
 *
 * The syntax is perf's: `-abc`, `-F99`, `-F 99`, `--freq=99`, `--freq 99`, `--no-FLAG`, and `--` to
 * end the options. A name may be shortened for as long as it is the only one that fits. Where two
 * groups claim a letter or a name, the earlier group has it. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum option_kind {
    OPTION_FLAG,     /* bool. `--no-NAME` clears it. */
    OPTION_COUNT,    /* uint8_t: how often a flag was given */
    OPTION_TEXT,     /* const char * */
    OPTION_OPTIONAL, /* const char *: the next word unless it starts with '-', else "" */
    OPTION_ATTACHED, /* const char *: what follows '=', else "" */
    OPTION_NUMBER,   /* uint64_t */
    OPTION_LIST,     /* struct option_list: may be repeated */
};

enum { OPTION_LIST_MAX = 64 };

struct option_list {
    const char *items[OPTION_LIST_MAX];
    unsigned count;
    /* They rise along the command line, and so tell the order of two lists' items. */
    uint16_t places[OPTION_LIST_MAX];
};

/* A table ends with a zeroed row. A row without help is an alias, and isn't listed. */
struct option_spec {
    char letter; /* Or 0. */
    uint8_t kind;
    uint16_t offset; /* Of the value within the group's `values`. */
    const char *name;
    const char *value_name;
    const char *help;
};

/* A list of groups ends with a zeroed one. */
struct option_group {
    const struct option_spec *specs;
    void *values;
};

struct option_result {
    char **operands; /* Within argv, which is reordered; NULL-terminated. */
    int operand_count;
    bool help;           /* -h or --help was given. */
    const char *word;    /* On failure: the word at fault, */
    const char *problem; /* and what is wrong with it, as in "needs a value". */
    bool is_unknown;     /* That word is no option. */
    char letter[3];      /* Holds it, if it is one letter of several. */
};

/* Skips argv[0]. With `command_follows`, the first operand ends the options. */
bool options_parse(const struct option_group *groups, char **argv, bool command_follows,
                   struct option_result *result);

/* One line an option, passed to `print` in pieces. */
void options_help(const struct option_group *groups, void (*print)(const char *text));

/* Decimal, or hexadecimal after 0x. Returns the first byte after it, or NULL if there is no number
 * or it is too large. */
const char *options_number(const char *text, uint64_t *value);
