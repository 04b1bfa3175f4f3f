#include "host/base/error.h"

#include <stdarg.h>
#include <stdio.h>

#include "host/base/text.h"

/* The log has a fixed size, because "out of memory" is reported through it too. */
static struct {
    char text[256 << 10];
    size_t size, left_out;
} notice_log;

bool error_set(struct error *error, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(error->text, sizeof error->text, format, arguments);
    va_end(arguments);
    return false;
}

bool error_prefix(struct error *error, const char *format, ...)
{
    struct error cause = *error;
    char prefix[512];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(prefix, sizeof prefix, format, arguments);
    va_end(arguments);
    return error_set(error, "%s: %s", prefix, cause.text);
}

static void print_notice(bool logs, const char *format, va_list arguments)
{
    char text[2048];

    vsnprintf(text, sizeof text, format, arguments);
    text_clean(text);
    flockfile(stderr); /* It guards the log too. */
    fprintf(stderr, "phost: %s\n", text);
    if (logs && notice_log.size + strlen(text) + sizeof "\n" > sizeof notice_log.text)
        notice_log.left_out++;
    else if (logs)
        notice_log.size += (size_t)sprintf(notice_log.text + notice_log.size, "%s\n", text);
    funlockfile(stderr);
}

void notice(const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    print_notice(true, format, arguments);
    va_end(arguments);
}

void notice_unlogged(const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    print_notice(false, format, arguments);
    va_end(arguments);
}

void notice_take_log(struct buffer *lines)
{
    buffer_add(lines, notice_log.text, notice_log.size);
    if (notice_log.left_out)
        buffer_printf(lines, "and %zu more warnings, which only the terminal showed\n",
                      notice_log.left_out);
    notice_log.size = notice_log.left_out = 0;
}
