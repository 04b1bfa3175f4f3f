#include "host/view/text/format.h"

#include "host/base/text.h"

enum { DIGITS_MAX = 32 };

static void add_aligned(struct buffer *out, const char *text, size_t length, size_t width,
                        char fill)
{
    size_t padding = width > length ? width - length : 0;
    char *at = buffer_extend(out, padding + length);

    memset(at, fill, padding);
    memcpy(at + padding, text, length);
}

/* Writes backwards from `end`, and returns the first digit. */
static char *decimal_digits(char *end, uint64_t value)
{
    do
        *--end = (char)('0' + value % 10);
    while (value /= 10);
    return end;
}

void format_text(struct buffer *out, const char *text, size_t width)
{
    add_aligned(out, text, strlen(text), width, ' ');
}

void format_decimal(struct buffer *out, uint64_t value, size_t width, char fill)
{
    char digits[DIGITS_MAX];
    char *end = digits + sizeof digits;
    char *first = decimal_digits(end, value);

    add_aligned(out, first, (size_t)(end - first), width, fill);
}

void format_signed(struct buffer *out, int64_t value, size_t width)
{
    char digits[DIGITS_MAX];
    char *end = digits + sizeof digits;
    char *first = decimal_digits(end, value < 0 ? 0 - (uint64_t)value : (uint64_t)value);

    if (value < 0)
        *--first = '-';
    add_aligned(out, first, (size_t)(end - first), width, ' ');
}

void format_hex(struct buffer *out, uint64_t value, size_t width, char fill)
{
    char digits[DIGITS_MAX];
    char *end = digits + sizeof digits;
    char *first = end;

    do
        *--first = "0123456789abcdef"[value & 15];
    while (value >>= 4);
    add_aligned(out, first, (size_t)(end - first), width, fill);
}

void format_percent(struct buffer *out, uint64_t part, uint64_t whole, size_t width)
{
    double percent = whole ? 100.0 * (double)part / (double)whole : 0;
    double scaled = percent * 100 + 0.5;
    uint64_t hundredths = percent < 1e6 ? (uint64_t)scaled : 0;
    double excess = scaled - (double)hundredths;

    /* Only printf can tell which way a near tie goes. */
    if (excess < 1e-6 || excess > 1 - 1e-6) {
        buffer_printf(out, "%*.2f", (int)width, percent);
        return;
    }

    char digits[DIGITS_MAX];
    char *end = digits + sizeof digits;

    end[-1] = (char)('0' + hundredths % 10);
    end[-2] = (char)('0' + hundredths / 10 % 10);
    end[-3] = '.';

    char *first = decimal_digits(end - 3, hundredths / 100);

    add_aligned(out, first, (size_t)(end - first), width, ' ');
}

void format_time(struct buffer *out, uint64_t nanoseconds, size_t width, bool nine_decimals)
{
    uint64_t fraction = nanoseconds % 1000000000;

    format_decimal(out, nanoseconds / 1000000000, width, ' ');
    format_char(out, '.');
    format_decimal(out, nine_decimals ? fraction : fraction / 1000, nine_decimals ? 9 : 6, '0');
}

void format_untrusted(struct buffer *out, const void *bytes, size_t size)
{
    size_t start = out->count;

    buffer_add(out, bytes, strnlen(bytes, size));
    text_clean(buffer_text(out) + start);
}

const char *format_nth_word(const char *words, unsigned index, int *length)
{
    for (; *words; words += *length + (words[*length] == ' ')) {
        *length = (int)strcspn(words, " ");
        if (!index--)
            return words;
    }
    return NULL;
}

void format_flush(struct buffer *out, FILE *file)
{
    if (out->count)
        fwrite(out->items, 1, out->count, file);
    out->count = 0;
}
