#include "shared/scale.h"

uint64_t scale_by(uint64_t value, uint64_t times, uint64_t over)
{
    uint64_t quotient = 0, rest = 0;

    if (over == 0 || over >> 63)
        return 0;
    /* Long multiplication by the bits of `times`, dividing as it goes. */
    for (int bit = 63; bit >= 0; bit--) {
        quotient = 2 * quotient + 2 * rest / over;
        rest = 2 * rest % over;
        if (times >> bit & 1) {
            rest += value % over;
            quotient += value / over + rest / over;
            rest %= over;
        }
    }
    return quotient + (2 * rest >= over);
}
