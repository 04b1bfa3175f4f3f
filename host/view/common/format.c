#include "host/view/common/format.h"

enum { PADDING_AT_ONCE = 16 };

/* Appends the padding and room for `length` more bytes, and returns the end of that. */
static inline char *make_room(struct buffer *out, size_t length, size_t width, char fill)
{
    size_t size = width > length ? width : length;
    char *at = buffer_extend(out, size + PADDING_AT_ONCE);

    /* Padding of a constant size compiles to a single store. */
    out->count -= PADDING_AT_ONCE;
    memset(at, fill, PADDING_AT_ONCE);
    if (size - length > PADDING_AT_ONCE)
        memset(at, fill, size - length);
    return at + size;
}

static inline size_t decimal_length(uint64_t value)
{
    size_t length = 1;

    for (; value >= 10000; value /= 10000)
        length += 4;
    return length + (value >= 10) + (value >= 100) + (value >= 1000);
}

/* Writes backwards from `end`, and returns the first digit. */
static inline char *put_decimal(char *end, uint64_t value)
{
    for (; value >= 100; value /= 100) {
        unsigned pair = (unsigned)(value % 100);

        *--end = (char)('0' + pair % 10);
        *--end = (char)('0' + pair / 10);
    }
    *--end = (char)('0' + value % 10);
    if (value >= 10)
        *--end = (char)('0' + value / 10);
    return end;
}

void format_text(struct buffer *out, const char *text, size_t width)
{
    size_t length = strlen(text);

    memcpy(make_room(out, length, width, ' ') - length, text, length);
}

void format_decimal(struct buffer *out, uint64_t value, size_t width, char fill)
{
    put_decimal(make_room(out, decimal_length(value), width, fill), value);
}

void format_signed(struct buffer *out, int64_t value, size_t width)
{
    uint64_t size = value < 0 ? 0 - (uint64_t)value : (uint64_t)value;
    char *first = put_decimal(make_room(out, decimal_length(size) + (value < 0), width, ' '), size);

    if (value < 0)
        first[-1] = '-';
}

void format_hex(struct buffer *out, uint64_t value, size_t width, char fill)
{
    char *at = make_room(out, (size_t)(67 - __builtin_clzll(value | 1)) / 4, width, fill);

    do
        *--at = "0123456789abcdef"[value & 15];
    while (value >>= 4);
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

    format_decimal(out, hundredths / 100, width > 3 ? width - 3 : 0, ' ');
    format_char(out, '.');
    format_decimal(out, hundredths % 100, 2, '0');
}

void format_time(struct buffer *out, uint64_t nanoseconds, size_t width, bool nine_decimals)
{
    uint64_t fraction = nanoseconds % 1000000000;

    format_decimal(out, nanoseconds / 1000000000, width, ' ');
    format_char(out, '.');
    format_decimal(out, nine_decimals ? fraction : fraction / 1000, nine_decimals ? 9 : 6, '0');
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
