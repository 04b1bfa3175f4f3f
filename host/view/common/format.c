#include "host/view/common/format.h"

enum { PADDING_AT_ONCE = 16 };

_Static_assert((int)PADDING_AT_ONCE >= FORMAT_HEX_ROOM, "make_room() leaves room for the digits");

#define TEN_PAIRS(tens) \
    tens "0" tens "1" tens "2" tens "3" tens "4" tens "5" tens "6" tens "7" tens "8" tens "9"

/* clang-format off */
static const char digit_pairs[] =
    TEN_PAIRS("0") TEN_PAIRS("1") TEN_PAIRS("2") TEN_PAIRS("3") TEN_PAIRS("4")
    TEN_PAIRS("5") TEN_PAIRS("6") TEN_PAIRS("7") TEN_PAIRS("8") TEN_PAIRS("9");
/* clang-format on */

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

static inline void put_pair(char *at, size_t below_100)
{
    memcpy(at, &digit_pairs[2 * below_100], 2);
}

/* Writes backwards from `end`, and returns the first digit. */
static inline char *put_decimal(char *end, uint64_t value)
{
    for (; value >= 100; value /= 100)
        put_pair(end -= 2, value % 100);
    if (value >= 10)
        put_pair(end -= 2, value);
    else
        *--end = (char)('0' + value);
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
    size_t length = format_hex_length(value);

    format_put_hex(make_room(out, length, width, fill) - length, value);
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

void format_decimals_before(char *end, uint64_t nanoseconds, bool nine_decimals)
{
    uint32_t fraction = (uint32_t)(nanoseconds % 1000000000), microseconds = fraction / 1000;

    if (nine_decimals) {
        put_pair(end - 2, fraction % 100);
        end[-3] = (char)('0' + fraction / 100 % 10);
        end -= 3;
    }
    put_pair(end - 2, microseconds % 100);
    put_pair(end - 4, microseconds / 100 % 100);
    put_pair(end - 6, microseconds / 10000);
}

void format_time(struct buffer *out, uint64_t nanoseconds, size_t width, bool nine_decimals)
{
    size_t decimals = nine_decimals ? 9 : 6;

    format_decimal(out, nanoseconds / 1000000000, width, ' ');
    format_char(out, '.');
    format_decimals_before((char *)buffer_extend(out, decimals) + decimals, nanoseconds,
                           nine_decimals);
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
