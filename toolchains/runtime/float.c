/* IEEE 754 arithmetic in integers, under the names that GCC calls with -msoft-float.
 *
 * Both widths are unpacked into one form, computed there, and rounded once, to the nearest even.
 * There are no exception flags, and all NaNs are alike. */
#include <stdbool.h>
#include <stdint.h>

struct format {
    int fraction_bits, exponent_bits;
};

static const struct format single_format = {23, 8}, double_format = {52, 11};

enum kind { ZERO, FINITE, INFINITE, NOT_A_NUMBER };

/* A FINITE number is digits * 2^(exponent - TOP), and bit TOP is the highest one set in digits.
 * Bit 0 is sticky: it is set if anything below it was cut off. */
struct number {
    enum kind kind;
    bool negative;
    int exponent;
    uint64_t digits;
};

enum { TOP = 62, UNORDERED = 2 };

static uint64_t shift_sticky(uint64_t digits, int count)
{
    if (count > TOP)
        return digits != 0;
    return digits >> count | ((digits & ((1ULL << count) - 1)) != 0);
}

static struct number special(enum kind kind, bool negative)
{
    return (struct number){kind, negative, 0, 0};
}

static struct number normalize(bool negative, int exponent, uint64_t digits)
{
    if (!digits)
        return special(ZERO, negative);

    int excess = 63 - __builtin_clzll(digits) - TOP;

    digits = excess > 0 ? shift_sticky(digits, excess) : digits << -excess;
    return (struct number){FINITE, negative, exponent + excess, digits};
}

static struct number unpack(uint64_t bits, struct format format)
{
    int limit = (1 << format.exponent_bits) - 1;
    int field = (int)(bits >> format.fraction_bits) & limit;
    uint64_t one = 1ULL << format.fraction_bits, fraction = bits & (one - 1);
    bool negative = bits >> (format.fraction_bits + format.exponent_bits);

    if (field == limit)
        return special(fraction ? NOT_A_NUMBER : INFINITE, negative);
    return normalize(negative, (field ? field : 1) - limit / 2 + TOP - format.fraction_bits,
                     field ? one | fraction : fraction);
}

static uint64_t pack(struct number n, struct format format)
{
    int limit = (1 << format.exponent_bits) - 1, field = n.exponent + limit / 2;
    uint64_t sign = (uint64_t)n.negative << (format.fraction_bits + format.exponent_bits);
    uint64_t infinity = (uint64_t)limit << format.fraction_bits;

    if (n.kind == ZERO)
        return sign;
    if (n.kind == NOT_A_NUMBER)
        return infinity | ((1ULL << format.fraction_bits) - 1);
    if (n.kind == INFINITE || field >= limit)
        return sign | infinity;
    if (field < 1) {
        n.digits = shift_sticky(n.digits, 1 - field);
        field = 1;
    }

    int spare = TOP - format.fraction_bits;
    uint64_t rounded = (n.digits + (1ULL << (spare - 1)) - 1 + (n.digits >> spare & 1)) >> spare;

    /* The leading one, and a carry out of the rounding, add themselves to the exponent. */
    return sign | (((uint64_t)(field - 1) << format.fraction_bits) + rounded);
}

static bool is_smaller(struct number a, struct number b)
{
    if (a.kind != b.kind)
        return a.kind < b.kind;
    return a.exponent != b.exponent ? a.exponent < b.exponent : a.digits < b.digits;
}

static struct number add(struct number a, struct number b)
{
    struct number large = is_smaller(a, b) ? b : a, small = is_smaller(a, b) ? a : b;
    bool opposed = a.negative != b.negative;

    if (small.kind == INFINITE && opposed)
        return special(NOT_A_NUMBER, false);
    if (large.kind == ZERO)
        return special(ZERO, a.negative && b.negative);
    if (large.kind != FINITE || small.kind == ZERO)
        return large;

    uint64_t aligned = shift_sticky(small.digits, large.exponent - small.exponent);
    uint64_t digits = opposed ? large.digits - aligned : large.digits + aligned;

    return normalize(digits && large.negative, large.exponent, digits);
}

static struct number subtract(struct number a, struct number b)
{
    b.negative = !b.negative;
    return add(a, b);
}

static struct number multiply(struct number a, struct number b)
{
    bool negative = a.negative != b.negative;

    if (a.kind == NOT_A_NUMBER || b.kind == NOT_A_NUMBER)
        return special(NOT_A_NUMBER, false);
    if (a.kind == INFINITE || b.kind == INFINITE)
        return special(a.kind == ZERO || b.kind == ZERO ? NOT_A_NUMBER : INFINITE, negative);

    uint64_t a_high = a.digits >> 32, a_low = (uint32_t)a.digits;
    uint64_t b_high = b.digits >> 32, b_low = (uint32_t)b.digits;
    uint64_t low = a_low * b_low, middle = a_high * b_low + a_low * b_high + (low >> 32);
    uint64_t high = a_high * b_high + (middle >> 32);

    return normalize(negative, a.exponent + b.exponent + 64 - TOP,
                     high | ((uint32_t)(middle | low) != 0));
}

static struct number divide(struct number a, struct number b)
{
    bool negative = a.negative != b.negative;

    if (a.kind == NOT_A_NUMBER || b.kind == NOT_A_NUMBER || (a.kind == b.kind && a.kind != FINITE))
        return special(NOT_A_NUMBER, false);
    if (a.kind != FINITE || b.kind != FINITE)
        return special(a.kind < b.kind ? ZERO : INFINITE, negative);

    uint64_t quotient = 0, rest = a.digits;

    for (int bit = TOP; bit >= 0; bit--, rest <<= 1) {
        quotient <<= 1;
        if (rest >= b.digits) {
            rest -= b.digits;
            quotient |= 1;
        }
    }
    return normalize(negative, a.exponent - b.exponent, quotient | (rest != 0));
}

/* -1, 0 or 1, or `unordered` if one is no number. */
static int compare(struct number a, struct number b, int unordered)
{
    if (a.kind == NOT_A_NUMBER || b.kind == NOT_A_NUMBER)
        return unordered;
    if (a.kind == ZERO && b.kind == ZERO)
        return 0;

    int order = a.negative != b.negative ? 1 : is_smaller(b, a) - is_smaller(a, b);

    return a.negative ? -order : order;
}

static struct number from_signed(int64_t value)
{
    return normalize(value < 0, TOP, value < 0 ? -(uint64_t)value : (uint64_t)value);
}

static struct number from_unsigned(uint64_t value)
{
    return normalize(false, TOP, value);
}

/* C leaves the result open where it doesn't fit. */
static uint64_t to_integer(struct number n)
{
    if (n.kind != FINITE || n.exponent < 0 || n.exponent > 63)
        return 0;

    uint64_t value = n.digits << 1 >> (63 - n.exponent);

    return n.negative ? -value : value;
}

/* clang-format off */
#define HELPERS(T, BITS, M, FORMAT)                                                               \
    union M { T value; BITS bits; };                                                              \
    static struct number M##_in(T x) { return unpack((union M){.value = x}.bits, FORMAT); }       \
    static T M##_out(struct number n) { return (union M){.bits = pack(n, FORMAT)}.value; }        \
    T __add##M##3(T a, T b) { return M##_out(add(M##_in(a), M##_in(b))); }                        \
    T __sub##M##3(T a, T b) { return M##_out(subtract(M##_in(a), M##_in(b))); }                   \
    T __mul##M##3(T a, T b) { return M##_out(multiply(M##_in(a), M##_in(b))); }                   \
    T __div##M##3(T a, T b) { return M##_out(divide(M##_in(a), M##_in(b))); }                     \
    int __eq##M##2(T a, T b) { return compare(M##_in(a), M##_in(b), 1); }                         \
    int __ne##M##2(T a, T b) { return compare(M##_in(a), M##_in(b), 1); }                         \
    int __lt##M##2(T a, T b) { return compare(M##_in(a), M##_in(b), 1); }                         \
    int __le##M##2(T a, T b) { return compare(M##_in(a), M##_in(b), 1); }                         \
    int __gt##M##2(T a, T b) { return compare(M##_in(a), M##_in(b), -1); }                        \
    int __ge##M##2(T a, T b) { return compare(M##_in(a), M##_in(b), -1); }                        \
    int __unord##M##2(T a, T b) { return compare(M##_in(a), M##_in(b), UNORDERED) == UNORDERED; } \
    T __floatsi##M(int32_t x) { return M##_out(from_signed(x)); }                                 \
    T __floatdi##M(int64_t x) { return M##_out(from_signed(x)); }                                 \
    T __floatunsi##M(uint32_t x) { return M##_out(from_unsigned(x)); }                            \
    T __floatundi##M(uint64_t x) { return M##_out(from_unsigned(x)); }                            \
    int32_t __fix##M##si(T x) { return (int32_t)to_integer(M##_in(x)); }                          \
    int64_t __fix##M##di(T x) { return (int64_t)to_integer(M##_in(x)); }                          \
    uint32_t __fixuns##M##si(T x) { return to_integer(M##_in(x)); }                               \
    uint64_t __fixuns##M##di(T x) { return to_integer(M##_in(x)); }
/* clang-format on */

HELPERS(float, uint32_t, sf, single_format)
HELPERS(double, uint64_t, df, double_format)

double __extendsfdf2(float x)
{
    return df_out(sf_in(x));
}

float __truncdfsf2(double x)
{
    return sf_out(df_in(x));
}
