/* The integer helpers that GCC calls on a 32-bit CPU, for a CPU whose libgcc we can't use.
 * They work on 32-bit halves wherever GCC would otherwise call the very helper being defined. */
#include <stdint.h>

static uint64_t join(uint32_t high, uint32_t low)
{
    return (uint64_t)high << 32 | low;
}

uint64_t __ashldi3(uint64_t value, int count)
{
    uint32_t high = value >> 32, low = value;

    if (count >= 32)
        return join(low << (count - 32), 0);
    return count ? join(high << count | low >> (32 - count), low << count) : value;
}

uint64_t __lshrdi3(uint64_t value, int count)
{
    uint32_t high = value >> 32, low = value;

    if (count >= 32)
        return high >> (count - 32);
    return count ? join(high >> count, low >> count | high << (32 - count)) : value;
}

int64_t __ashrdi3(int64_t value, int count)
{
    return value < 0 ? ~__lshrdi3(~value, count) : __lshrdi3(value, count);
}

int __clzdi2(uint64_t value)
{
    return value >> 32 ? __builtin_clz(value >> 32) : 32 + __builtin_clz(value);
}

int __ctzdi2(uint64_t value)
{
    return 63 - __clzdi2(value & -value);
}

int __ffsdi2(uint64_t value)
{
    return value ? __ctzdi2(value) + 1 : 0;
}

int __popcountsi2(uint32_t value)
{
    value -= value >> 1 & 0x55555555;
    value = (value & 0x33333333) + (value >> 2 & 0x33333333);
    return ((value + (value >> 4)) & 0x0f0f0f0f) * 0x01010101 >> 24;
}

int __popcountdi2(uint64_t value)
{
    return __popcountsi2(value >> 32) + __popcountsi2(value);
}

uint32_t __bswapsi2(uint32_t value)
{
    /* Volatile, or GCC sees a byte swap here and calls this function for it. */
    volatile uint32_t rotated = value << 16 | value >> 16;

    return (rotated & 0x00ff00ff) << 8 | (rotated >> 8 & 0x00ff00ff);
}

uint64_t __bswapdi2(uint64_t value)
{
    return join(__bswapsi2(value), __bswapsi2(value >> 32));
}

uint64_t __udivdi3(uint64_t dividend, uint64_t divisor)
{
    if (!((dividend | divisor) >> 32) || !divisor)
        return (uint32_t)dividend / (uint32_t)divisor;
    if (dividend < divisor)
        return 0;

    int steps = __clzdi2(divisor) - __clzdi2(dividend);
    uint64_t quotient = 0;

    for (divisor <<= steps; steps >= 0; steps--, divisor >>= 1) {
        quotient <<= 1;
        if (dividend >= divisor) {
            dividend -= divisor;
            quotient |= 1;
        }
    }
    return quotient;
}

uint64_t __umoddi3(uint64_t dividend, uint64_t divisor)
{
    return dividend - __udivdi3(dividend, divisor) * divisor;
}

static uint64_t magnitude(int64_t value)
{
    return value < 0 ? -(uint64_t)value : (uint64_t)value;
}

int64_t __divdi3(int64_t dividend, int64_t divisor)
{
    uint64_t quotient = __udivdi3(magnitude(dividend), magnitude(divisor));

    return (dividend < 0) != (divisor < 0) ? -quotient : quotient;
}

int64_t __moddi3(int64_t dividend, int64_t divisor)
{
    return dividend - __divdi3(dividend, divisor) * divisor;
}
