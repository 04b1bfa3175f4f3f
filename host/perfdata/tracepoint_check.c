#include "host/perfdata/tracepoint_check.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { WIDTH_DIGITS_MAX = 3, ELEMENT_SIZE_MAX = 8 };

/* The parser recurses for each operator. */
enum { FORMAT_SIZE_MAX = 24 << 10 };

struct tracepoint_sample {
    const struct tep_event *format;
    const void *bytes;
};

/* The parser works out constant expressions, so a divisor must plainly be a field or above zero. */
static bool divides_safely(const char *at)
{
    for (char quote = 0; *at; at++) {
        if (quote && *at == '\\' && at[1]) {
            at++;
        } else if (quote ? *at == quote : *at == '"' || *at == '\'') {
            quote = (char)(quote ? 0 : *at);
        } else if (!quote && (*at == '/' || *at == '%')) {
            const char *divisor = at + 1 + strspn(at + 1, " ");

            if (!strspn(divisor, "123456789") && strncmp(divisor, "REC->", 5) != 0)
                return false;
        }
    }
    return true;
}

/* The parser crashes on a declaration that breaks off, so each must be whole and plain. */
static bool is_whole_field(const char *line)
{
    char declaration[256];
    int end = 0;
    bool in_brackets = false;

    if (sscanf(line, "field:%255[^;\n\"']; offset:%*[0-9]; size:%*[0-9];%n", declaration, &end) !=
            1 ||
        !end)
        return false;
    for (const char *at = declaration; *at; at++) {
        if (*at < ' ' || *at > '~' || *at == (in_brackets ? '[' : ']'))
            return false;
        in_brackets ^= *at == '[' || *at == ']';
    }
    return !in_brackets;
}

static bool has_whole_fields(const char *text, const char *end)
{
    for (; (text = memmem(text, (size_t)(end - text), "field", 5)); text = strchrnul(text, '\n'))
        if (!is_whole_field(text) || strchrnul(text, '\n') >= end)
            return false;
    return true;
}

size_t tracepoint_safe_length(const char *text)
{
    size_t length = strnlen(text, FORMAT_SIZE_MAX);
    const char *print = memmem(text, length, "\nprint", 6);
    const char *fields = memmem(text, length, "\nformat", 7);

    if (!fields || (print && print < fields) ||
        !has_whole_fields(fields, print ? print + 1 : text + length))
        return 0;
    if (print && (length == FORMAT_SIZE_MAX || !divides_safely(print)))
        return (size_t)(print - text) + 1;
    return length;
}

static bool each_fits(const struct tep_format_field *field, size_t size)
{
    for (; field; field = field->next)
        if (field->offset < 0 || field->size < 0 || (size_t)field->offset + field->size > size)
            return false;
    return true;
}

bool tracepoint_fields_fit(const struct tep_event *format, size_t size)
{
    return each_fits(format->format.common_fields, size) && each_fits(format->format.fields, size);
}

/* Whether a number is certain to lie in a range. Only constants and plain fields can be. */
static bool is_within(const struct tracepoint_sample *sample, const struct tep_print_arg *arg,
                      unsigned long long least, unsigned long long most)
{
    unsigned long long value = 0;

    if (arg && arg->type == TEP_PRINT_DYNAMIC_ARRAY_LEN)
        return !least;
    if (arg && arg->type == TEP_PRINT_ATOM) {
        value = strtoull(arg->atom.atom, NULL, 0);
    } else if (arg && arg->type == TEP_PRINT_FIELD) {
        struct tep_event *format = (struct tep_event *)sample->format;

        if (tep_read_number_field(tep_find_any_field(format, arg->field.name), sample->bytes,
                                  &value))
            return false;
    } else {
        return false;
    }
    return value >= least && value <= most;
}

static bool is_safe(const struct tracepoint_sample *sample, const struct tep_print_arg *arg);

static bool are_safe(const struct tracepoint_sample *sample, const struct tep_print_arg *list)
{
    while (list && is_safe(sample, list))
        list = list->next;
    return !list;
}

static bool is_safe_operation(const struct tracepoint_sample *sample,
                              const struct tep_print_arg_op *op)
{
    if (strchr("/%", op->op[0]) && !is_within(sample, op->right, 1, ~0ULL))
        return false;
    if (op->op[0] == '[' &&
        !is_within(sample, op->right, 0, TRACEPOINT_READ_MAX / ELEMENT_SIZE_MAX))
        return false;
    return is_safe(sample, op->left) && is_safe(sample, op->right);
}

static bool is_safe(const struct tracepoint_sample *sample, const struct tep_print_arg *arg)
{
    switch (arg ? arg->type : TEP_PRINT_NULL) {
    case TEP_PRINT_OP:
        return is_safe_operation(sample, &arg->op);
    case TEP_PRINT_HEX:
    case TEP_PRINT_HEX_STR:
        return is_within(sample, arg->hex.size, 0, TRACEPOINT_READ_MAX);
    case TEP_PRINT_INT_ARRAY:
        return is_within(sample, arg->int_array.count, 0, TRACEPOINT_READ_MAX / ELEMENT_SIZE_MAX) &&
               is_within(sample, arg->int_array.el_size, 1, ELEMENT_SIZE_MAX);
    case TEP_PRINT_FLAGS:
        return is_safe(sample, arg->flags.field);
    case TEP_PRINT_SYMBOL:
        return is_safe(sample, arg->symbol.field);
    case TEP_PRINT_TYPE:
        return is_safe(sample, arg->typecast.item);
    case TEP_PRINT_FUNC:
        return are_safe(sample, arg->func.args);
    default:
        return true;
    }
}

/* "%.*s" can only shorten a string; any other '*' is a width that could be anything. */
static bool has_sane_widths(const char *text)
{
    while ((text = strchr(text, '%'))) {
        size_t length = strspn(++text, "-+#. *0123456789hlLz");

        if (memchr(text, '*', length) && strncmp(text, ".*s", 3) != 0)
            return false;
        for (; length; length--, text++)
            if (strspn(text, "0123456789") > WIDTH_DIGITS_MAX)
                return false;
        text += *text == '%';
    }
    return true;
}

bool tracepoint_prints_safely(const struct tep_event *format, const void *sample)
{
    /* The kernel's own ftrace events are printed from strings that the sample points to. */
    if (format->flags & (TEP_EVENT_FL_FAILED | TEP_EVENT_FL_ISFTRACE))
        return false;
    return format->print_fmt.format && has_sane_widths(format->print_fmt.format) &&
           are_safe(&(struct tracepoint_sample){format, sample}, format->print_fmt.args);
}
