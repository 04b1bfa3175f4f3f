#include "target/say.h"

#include <errno.h>
#include <stdint.h>
#include <string.h>
#include <unistd.h>

enum { LINE_SIZE = 512 };

/* A buffer that is emptied into `fd` when full; without a descriptor, the rest is cut. */
struct output {
    char *text;
    size_t size, used;
    int fd;
    int error; /* Of a write that failed. */
};

struct conversion {
    bool left, wide;
    char pad;
    size_t width, precision;
};

static void flush(struct output *out)
{
    const char *at = out->text;

    while (out->used > 0) {
        ssize_t written = write(out->fd, at, out->used);

        if (written < 0 && errno == EINTR)
            continue;
        if (written <= 0) {
            out->error = written ? errno : ENOSPC;
            break;
        }
        at += written;
        out->used -= (size_t)written;
    }
    out->used = 0;
}

static void put(struct output *out, char c)
{
    if (out->used == out->size && out->fd >= 0)
        flush(out);
    if (out->used < out->size)
        out->text[out->used++] = c;
}

static void put_padded(struct output *out, const char *text, const struct conversion *how)
{
    size_t length = strnlen(text, how->precision);

    for (size_t i = length; i < how->width && !how->left; i++)
        put(out, how->pad);
    for (size_t i = 0; i < length; i++)
        put(out, text[i]);
    for (size_t i = length; i < how->width && how->left; i++)
        put(out, ' ');
}

/* Writes backwards from `end`, and returns the first digit. */
static char *digits(char *end, uint64_t value, unsigned base)
{
    do {
        *--end = "0123456789abcdef"[value % base];
        value /= base;
    } while (value);
    return end;
}

static const char *read_conversion(const char *at, struct conversion *how, va_list *arguments)
{
    *how = (struct conversion){.pad = ' ', .precision = SIZE_MAX};
    for (; *at == '-' || *at == '0'; at++) {
        if (*at == '-')
            how->left = true;
        else
            how->pad = '0';
    }
    for (; *at >= '0' && *at <= '9'; at++)
        how->width = how->width * 10 + (size_t)(*at - '0');
    if (*at == '.') {
        how->precision = (size_t)va_arg(*arguments, int);
        at += 2;
    }
    how->wide = *at == 'l';
    return how->wide ? at + 2 : at;
}

static void put_number(struct output *out, char letter, const struct conversion *how,
                       va_list *arguments)
{
    char text[24] = {0};
    uint64_t value = how->wide ? va_arg(*arguments, uint64_t) : va_arg(*arguments, unsigned);
    bool negative = letter == 'd' && value >> (how->wide ? 63 : 31);
    char *first;

    if (negative)
        value = how->wide ? 0 - value : 0 - (uint32_t)value;
    first = digits(text + sizeof text - 1, value, letter == 'x' ? 16 : 10);
    if (negative)
        *--first = '-';
    put_padded(out, first, how);
}

static void put_format(struct output *out, const char *at, va_list *arguments)
{
    int error = errno;
    struct conversion how;

    for (; *at; at++) {
        if (*at != '%' || *++at == '%') {
            put(out, *at);
            continue;
        }
        at = read_conversion(at, &how, arguments);
        if (*at == 'c')
            put(out, (char)va_arg(*arguments, int));
        else if (*at == 's')
            put_padded(out, va_arg(*arguments, const char *), &how);
        else if (*at == 'm')
            put_padded(out, strerror(error), &how);
        else
            put_number(out, *at, &how, arguments);
    }
}

bool say(const char *format, ...)
{
    char line[LINE_SIZE] = "ptarget: ";
    struct output out = {line, sizeof line, strlen(line), STDERR_FILENO, 0};
    va_list arguments;

    va_start(arguments, format);
    put_format(&out, format, &arguments);
    va_end(arguments);
    put(&out, '\n');
    flush(&out);
    return false;
}

int say_list_to(int fd, const char *format, va_list *arguments)
{
    char line[LINE_SIZE];
    struct output out = {line, sizeof line, 0, fd, 0};

    put_format(&out, format, arguments);
    flush(&out);
    return out.error;
}

void say_to(int fd, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    say_list_to(fd, format, &arguments);
    va_end(arguments);
}

char *say_list_into(char *out, size_t size, const char *format, va_list *arguments)
{
    struct output text = {out, size - 1, 0, -1, 0};

    put_format(&text, format, arguments);
    out[text.used] = '\0';
    return out;
}

char *say_into(char *out, size_t size, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    say_list_into(out, size, format, &arguments);
    va_end(arguments);
    return out;
}
