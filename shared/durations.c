#include "shared/durations.h"

#include <string.h>

#include "shared/options.h"

const char *duration_take(const char *text, uint64_t *nanoseconds)
{
    static const char units[][3] = {"ns", "us", "ms", "s"};
    const char *unit = text + strspn(text, "0123456789.");
    uint32_t scale = 1;
    uint64_t whole = 0;
    unsigned i = 0;

    for (; strncmp(unit, units[i], strlen(units[i])) != 0; scale *= 1000)
        if (++i == sizeof units / sizeof *units)
            return NULL;
    if (*text != '.')
        text = options_number(text, &whole);
    if (!text || whole > UINT32_MAX)
        return NULL;
    *nanoseconds = whole * scale;
    if (*text == '.')
        for (text++; text < unit && *text != '.'; text++)
            *nanoseconds += (uint64_t)(*text - '0') * (scale /= 10);
    return text == unit && *nanoseconds ? unit + strlen(units[i]) : NULL;
}
