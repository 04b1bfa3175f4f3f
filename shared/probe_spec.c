#include "shared/probe_spec.h"

#include <string.h>

#include "shared/options.h"

/* Returns what follows it, or NULL. */
static const char *parse_point(struct probe_spec *spec, const char *text)
{
    bool is_known = spec->point_count ? *text == PROBE_RETURN || *text == PROBE_TAIL_CALL
                                      : *text == PROBE_ENTRY;

    if (!is_known || spec->point_count == PROBE_POINTS_MAX)
        return NULL;

    struct probe_point *point = &spec->points[spec->point_count++];

    *point = (struct probe_point){.kind = *text};
    text = options_number(text + 1, &point->address);
    return text && *text == '/' ? options_number(text + 1, &point->depth) : text;
}

bool probe_spec_parse(struct probe_spec *spec, const char *text)
{
    size_t size = strlen(text) + 1;
    const char *rest = "";
    char *colon, *at;

    spec->address = spec->fingerprint = spec->point_count = 0;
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
        while (rest && *rest == ',')
            rest = parse_point(spec, rest + 1);
    }
    return rest && !*rest && spec->file[0] && spec->function[0];
}
