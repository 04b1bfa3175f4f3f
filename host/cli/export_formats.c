#include "host/cli/export_formats.h"

#include "host/view/page/page.h"

static bool export_html(struct export_job *job, struct error *error)
{
    struct page_options options = {job->input->name, .annotate = &job->options->annotate,
                                   .delays = job->delays};

    return page_write(job->profile, &options, job->file, error);
}

/* The first is the default. */
static const struct export_format export_formats[] = {
    {"html", ".html", "profile.html", EXPORT_FROM_TIMED_SAMPLES, EXPORT_SHOWS_SCHEDULE,
     export_html},
    {"folded", ".folded", "-", EXPORT_FROM_ROWS, EXPORT_CAN_COUNT, export_folded},
    {"svg", ".svg", "profile.svg", EXPORT_FROM_ROWS, EXPORT_CAN_COUNT, export_svg},
    {"pprof", ".gz", "profile.pb.gz", EXPORT_FROM_ROWS, EXPORT_IS_BINARY | EXPORT_CAN_COUNT,
     export_pprof},
    {"speedscope", ".speedscope.json", "profile.speedscope.json", EXPORT_FROM_TIMED_SAMPLES,
     EXPORT_CAN_COUNT, export_speedscope},
    {"firefox", ".firefox.json", "profile.firefox.json", EXPORT_FROM_TIMED_SAMPLES,
     EXPORT_CAN_COUNT, export_firefox},
    {"perfetto", ".pftrace", "profile.pftrace", EXPORT_FROM_TIMED_SAMPLES,
     EXPORT_IS_BINARY | EXPORT_SHOWS_SCHEDULE, export_perfetto},
    {"perf", ".data", "profile.data", EXPORT_FROM_INPUT, EXPORT_IS_BINARY | EXPORT_IS_PRIVATE,
     export_perf},
    {0},
};

static bool ends_with(const char *text, const char *ending)
{
    return strlen(text) >= strlen(ending) &&
           strcmp(text + strlen(text) - strlen(ending), ending) == 0;
}

const struct export_format *export_format_find(const char *name, const char *path,
                                               struct error *error)
{
    struct buffer names = {0};

    if (!name && !path)
        return &export_formats[0];
    for (const struct export_format *format = export_formats; format->name; format++)
        if (name ? strcmp(name, format->name) == 0 : ends_with(path, format->ending))
            return format;
    for (const struct export_format *format = export_formats; format->name; format++)
        buffer_printf(&names, "%s%s", names.count ? ", " : "", format->name);
    if (name)
        error_set(error, "--format: '%s' is not one of %s", name, buffer_text(&names));
    else
        error_set(error, "the name '%s' doesn't tell the format: give --format one of %s", path,
                  buffer_text(&names));
    vec_deinit(&names);
    return NULL;
}
