#include "shared/options.h"

#include <string.h>

struct match {
    const struct option_spec *spec; /* NULL if nothing matched. */
    void *value;
};

static const char unknown[] = "is not an option";

const char *options_number(const char *text, uint64_t *value)
{
    bool hex = text[0] == '0' && text[1] == 'x';
    const char *first = hex ? text + 2 : text;

    *value = 0;
    for (text = first;; text++) {
        unsigned digit = (unsigned)(*text - '0');
        unsigned letter = (unsigned)((*text | 0x20) - 'a');

        if (digit > 9 && !(hex && letter < 6))
            return text == first ? NULL : text;
        if (hex ? *value >> 60 : *value > UINT64_MAX / 10)
            return NULL;
        digit = digit > 9 ? letter + 10 : digit;
        *value = *value * (hex ? 16 : 10) + digit;
        if (*value < digit)
            return NULL;
    }
}

/* By letter if that is non-zero, else by the first `length` bytes of `name`. */
static struct match find(const struct option_group *group, char letter, const char *name,
                         size_t length)
{
    for (; group->specs; group++)
        for (const struct option_spec *spec = group->specs; spec->name; spec++)
            if (letter ? spec->letter == letter
                       : strncmp(spec->name, name, length) == 0 && !spec->name[length])
                return (struct match){spec, (char *)group->values + spec->offset};
    return (struct match){0};
}

/* The option whose name begins like that. `*is_ambiguous` if several do that differ in effect. */
static struct match find_shortened(const struct option_group *groups, const char *name,
                                   size_t length, bool *is_ambiguous)
{
    struct match found = {0};

    for (const struct option_group *group = groups; group->specs && length; group++) {
        for (const struct option_spec *spec = group->specs; spec->name; spec++) {
            if (strncmp(spec->name, name, length) != 0)
                continue;

            struct match match = find(groups, 0, spec->name, strlen(spec->name));

            *is_ambiguous |= found.spec && found.value != match.value;
            found = match;
        }
    }
    return found;
}

/* `text` is the value that was attached to the option, if any. Returns the problem, or NULL. */
static const char *set_value(struct match match, const char *text, char ***next)
{
    bool optional = match.spec->kind == OPTION_OPTIONAL;

    if (!text && match.spec->kind == OPTION_ATTACHED)
        text = "";
    if (!text && **next && !(optional && ***next == '-'))
        text = *(*next)++;
    if (!text && !optional)
        return "needs a value";
    if (match.spec->kind == OPTION_NUMBER) {
        text = options_number(text, match.value);
        return text && !*text ? NULL : "needs a whole number";
    }
    if (match.spec->kind == OPTION_LIST) {
        static uint16_t place;
        struct option_list *list = match.value;

        if (list->count == OPTION_LIST_MAX)
            return "is given more than 64 times";
        list->places[list->count] = ++place;
        list->items[list->count++] = text;
        return NULL;
    }
    *(const char **)match.value = text ? text : "";
    return NULL;
}

/* False if the option takes a value. */
static bool set_flag(struct match match, bool value)
{
    if (match.spec->kind == OPTION_FLAG)
        *(bool *)match.value = value;
    if (match.spec->kind == OPTION_COUNT)
        ++*(uint8_t *)match.value;
    return match.spec->kind <= OPTION_COUNT;
}

static const char *parse_long(const struct option_group *groups, const char *name, char ***next)
{
    const char *end = strchrnul(name, '=');
    size_t length = (size_t)(end - name);
    struct match match = find(groups, 0, name, length);
    bool may_negate = strncmp(name, "no-", 3) == 0, negated = false, is_ambiguous = false;

    /* Whole names go before shortened ones. */
    if (!match.spec && (negated = may_negate))
        match = find(groups, 0, name + 3, length - 3);
    if (!match.spec) {
        match = find_shortened(groups, name, length, &is_ambiguous);
        if ((negated = may_negate && !match.spec))
            match = find_shortened(groups, name + 3, length - 3, &is_ambiguous);
    }
    if (is_ambiguous)
        return "is short for several options";
    if (!match.spec || (negated && match.spec->kind != OPTION_FLAG))
        return unknown;
    if (!set_flag(match, !negated))
        return set_value(match, *end ? end + 1 : NULL, next);
    return *end ? "takes no value" : NULL;
}

static const char *parse_short(const struct option_group *groups, const char *letters, char ***next,
                               struct option_result *result)
{
    while (*letters) {
        struct match match = find(groups, *letters++, "", 0);

        if (!match.spec) {
            result->letter[0] = '-';
            result->letter[1] = letters[-1];
            result->word = result->letter;
            return unknown;
        }
        if (!set_flag(match, true))
            return set_value(match, *letters ? letters : NULL, next);
    }
    return NULL;
}

bool options_parse(const struct option_group *groups, char **argv, bool command_follows,
                   struct option_result *result)
{
    bool ended = false;

    *result = (struct option_result){.operands = argv + 1};
    for (char **next = argv + 1; *next && !result->problem;) {
        char *word = *next++;

        result->word = word;
        if (ended || word[0] != '-' || !word[1]) {
            result->operands[result->operand_count++] = word;
            ended |= command_follows;
        } else if (strcmp(word, "--") == 0) {
            ended = true;
        } else if (strcmp(word, "--help") == 0 || strcmp(word, "-h") == 0) {
            result->help = true;
        } else {
            result->problem = word[1] == '-' ? parse_long(groups, word + 2, &next)
                                             : parse_short(groups, word + 1, &next, result);
        }
    }
    result->operands[result->operand_count] = NULL;
    result->is_unknown = result->problem == unknown;
    return !result->problem;
}

static void print_row(const struct option_spec *spec, bool has_letter, void (*print)(const char *))
{
    static const char padding[] = "                         ";
    const char letter[] = {' ', ' ', '-', spec->letter, ',', ' ', '\0'};
    size_t width = strlen(spec->name);

    print(has_letter ? letter : "      ");
    print("--");
    print(spec->name);
    if (spec->value_name) {
        bool is_apart = spec->kind != OPTION_ATTACHED;

        print(is_apart ? " " : "");
        print(spec->value_name);
        width += is_apart + strlen(spec->value_name);
    }
    print(padding + (width < sizeof padding - 3 ? width : sizeof padding - 3));
    print(spec->help);
    print("\n");
}

void options_help(const struct option_group *groups, void (*print)(const char *text))
{
    for (const struct option_group *group = groups; group->specs; group++)
        for (const struct option_spec *spec = group->specs; spec->name; spec++)
            if (spec->help && find(groups, 0, spec->name, strlen(spec->name)).spec == spec)
                print_row(spec, spec->letter && find(groups, spec->letter, "", 0).spec == spec,
                          print);
}
