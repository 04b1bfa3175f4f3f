#include "shared/probe_spec.h"

#include <string.h>

#include "shared/options.h"

bool probe_spec_parse(struct probe_spec *spec, const char *text)
{
    size_t size = strlen(text) + 1;
    const char *rest = "";
    char *colon, *at;

    spec->address = spec->fingerprint = 0;
    if (size > sizeof spec->file)
        return false;
    memcpy(spec->file, text, size);
    /* The first one, as a C++ name has more. */
    colon = strchr(spec->file, ':');
    if (!colon)
        return false;
    *colon = '\0';
    spec->function = colon + 1;
    at = strchr(spec->function, '@');
    if (at) {
        *at = '\0';
        rest = options_number(at + 1, &spec->address);
        if (rest && *rest == ',')
            rest = options_number(rest + 1, &spec->fingerprint);
    }
    return rest && !*rest && spec->file[0] && spec->function[0];
}
