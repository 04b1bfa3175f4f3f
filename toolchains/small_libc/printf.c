/* printf() for integers and text, a sixth of musl's. A conversion is
 *
 *     %[- or 0][WIDTH or *][.PRECISION or .*][l, ll or z] and d, u, x, c, s, m or %
 *
 * with a precision only for text. tests/cli/test_small_libc.py checks that the agent uses no other.
 */
#include <errno.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

/* What doesn't fit the buffer is cut off, unless there is a descriptor to write it to. */
struct printf_output {
    char *buffer;
    size_t size, used;
    int fd, total;
    bool is_written, failed;
};

static void write_buffer(struct printf_output *out)
{
    for (size_t done = 0; done < out->used && !out->failed;) {
        ssize_t written = write(out->fd, out->buffer + done, out->used - done);

        out->failed = written < 0;
        done += (size_t)written;
    }
    out->used = 0;
}

static void put(struct printf_output *out, char byte)
{
    if (out->used == out->size && out->is_written)
        write_buffer(out);
    if (out->used < out->size)
        out->buffer[out->used++] = byte;
    out->total++;
}

/* A negative width pads on the right. */
static void put_padded(struct printf_output *out, const char *text, int length, int width, char pad)
{
    int end = out->total - width;

    /* A sign goes before zeros. */
    if (pad == '0' && *text == '-') {
        put(out, *text++);
        length--;
        width--;
    }
    for (; width > length; width--)
        put(out, pad);
    while (length--)
        put(out, *text++);
    while (out->total < end)
        put(out, ' ');
}

static int take_count(const char **format, va_list *arguments)
{
    int count = 0;

    if (**format == '*') {
        ++*format;
        return va_arg(*arguments, int);
    }
    while (**format >= '0' && **format <= '9')
        count = 10 * count + *(*format)++ - '0';
    return count;
}

/* Writes the next argument so that it ends at `end`, and returns its start. */
static char *spell_integer(char *end, char conversion, unsigned longs, va_list *arguments)
{
    unsigned base = conversion == 'x' ? 16 : 10;
    bool is_wide = longs > 1 || (longs && sizeof(long) == sizeof(uint64_t));
    uint64_t value = is_wide             ? va_arg(*arguments, uint64_t)
                     : conversion == 'd' ? (uint64_t)va_arg(*arguments, int)
                                         : va_arg(*arguments, unsigned);
    bool is_negative = conversion == 'd' && (int64_t)value < 0;

    if (is_negative)
        value = -value;
    /* The division of 64 bits is slow on small CPUs. */
    for (; value > UINT32_MAX; value /= base)
        *--end = "0123456789abcdef"[value % base];
    for (uint32_t rest = (uint32_t)value;; rest /= base) {
        *--end = "0123456789abcdef"[rest % base];
        if (rest < base)
            break;
    }
    if (is_negative)
        *--end = '-';
    return end;
}

/* `format` follows the percent sign. Returns what follows the conversion. */
static const char *convert(struct printf_output *out, const char *format, va_list *arguments)
{
    bool is_left = *format == '-';
    char pad = *format == '0' ? '0' : ' ', digits[sizeof "-9223372036854775808"];
    char *end = digits + sizeof digits;
    const char *text = digits;
    int width, precision = -1, length = 1;
    unsigned longs = 0;

    format += is_left || pad == '0';
    width = take_count(&format, arguments);
    if (*format == '.') {
        format++;
        precision = take_count(&format, arguments);
    }
    for (; *format == 'l' || *format == 'z'; format++)
        longs++;
    if (*format == 's' || *format == 'm') {
        text = *format == 'm' ? strerror(errno) : va_arg(*arguments, const char *) ?: "(null)";
        length = (int)strnlen(text, precision < 0 ? INT32_MAX : (size_t)precision);
    } else if (*format == 'c' || *format == '%') {
        digits[0] = *format == 'c' ? (char)va_arg(*arguments, int) : '%';
    } else {
        text = spell_integer(end, *format, longs, arguments);
        length = (int)(end - text);
    }
    put_padded(out, text, length, is_left && width > 0 ? -width : width, pad);
    return format + 1;
}

static void print(struct printf_output *out, const char *format, va_list given)
{
    va_list arguments;

    va_copy(arguments, given);
    while (*format) {
        if (*format == '%')
            format = convert(out, format + 1, &arguments);
        else
            put(out, *format++);
    }
    va_end(arguments);
}

int vsnprintf(char *buffer, size_t size, const char *format, va_list arguments)
{
    struct printf_output out = {.buffer = buffer, .size = size ? size - 1 : 0};

    print(&out, format, arguments);
    if (size)
        buffer[out.used] = '\0';
    return out.total;
}

int vdprintf(int fd, const char *format, va_list arguments)
{
    char buffer[1024];
    struct printf_output out = {buffer, sizeof buffer, .fd = fd, .is_written = true};

    print(&out, format, arguments);
    write_buffer(&out);
    return out.failed ? -1 : out.total;
}

int snprintf(char *buffer, size_t size, const char *format, ...)
{
    va_list arguments;
    int total;

    va_start(arguments, format);
    total = vsnprintf(buffer, size, format, arguments);
    va_end(arguments);
    return total;
}

int dprintf(int fd, const char *format, ...)
{
    va_list arguments;
    int total;

    va_start(arguments, format);
    total = vdprintf(fd, format, arguments);
    va_end(arguments);
    return total;
}
