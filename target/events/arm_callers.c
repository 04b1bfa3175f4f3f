#include "target/events/arm_callers.h"

#include "shared/bytes.h"

/* BL, under any condition. */
static bool is_arm_call(uint32_t word, size_t at, size_t function)
{
    return at % 4 == 0 && (word >> 24 & 0xf) == 0xb && word >> 28 != 0xf &&
           ((function - at - 8) >> 2 & 0xffffff) == (word & 0xffffff);
}

/* BLX with an immediate. Its top bits are left out: a match in the others is close enough. */
static bool is_thumb_call(uint32_t word, size_t at, size_t function)
{
    uint32_t first = word & 0xffff, second = word >> 16;
    size_t distance = function - ((at + 4) & ~(size_t)3);

    return (first & 0xf800) == 0xf000 && (second & 0xd001) == 0xc000 &&
           (distance & 0x3fffff) == ((first & 0x3ff) << 12 | (second & 0x7ff) << 1);
}

bool arm_callers_are_arm(const uint8_t *code, size_t size, size_t function, bool system_has_thumb)
{
    bool has_arm_call = false;

    if (!system_has_thumb)
        return true;
    for (size_t at = 0; at + 4 <= size; at += 2) {
        uint32_t word = bytes_u32(code + at, false);

        if (is_thumb_call(word, at, function))
            return false;
        has_arm_call |= is_arm_call(word, at, function);
    }
    return has_arm_call;
}
