#include "host/view/export/export.h"

#include <sys/stat.h>

#include "host/base/file.h"
#include "host/profile/trust.h"
#include "host/view/page/page.h"

enum { DRAIN_SIZE = 1 << 16 };

static bool export_html(struct export_job *job, struct error *error)
{
    struct page_options options = {job->input->name, .annotate = &job->options->annotate};

    return page_write(job->profile, &options, job->file, error);
}

const struct export_format export_formats[] = {
    {"html", ".html", "profile.html", EXPORT_FROM_MOMENTS, false, export_html},
    {"folded", ".folded", "-", EXPORT_FROM_ROWS, false, export_folded},
    {"svg", ".svg", "profile.svg", EXPORT_FROM_ROWS, false, export_svg},
    {"pprof", ".gz", "profile.pb.gz", EXPORT_FROM_ROWS, true, export_pprof},
    {"speedscope", ".speedscope.json", "profile.speedscope.json", EXPORT_FROM_MOMENTS, false,
     export_speedscope},
    {"firefox", ".firefox.json", "profile.firefox.json", EXPORT_FROM_MOMENTS, false,
     export_firefox},
    {"perf", ".data", "profile.data", EXPORT_FROM_INPUT, true, export_perf},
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

bool export_spares_input(const char *path, const char *input_path, struct error *error)
{
    struct stat output, input;

    if (stat(path, &output) < 0 || stat(input_path, &input) < 0 || !S_ISREG(input.st_mode) ||
        output.st_dev != input.st_dev || output.st_ino != input.st_ino)
        return true;
    return error_set(error, "%s is the recording itself; write to another file", path);
}

/* The last byte stays, since the JSON writer looks back at it. */
void export_drain(struct export_job *job)
{
    if (job->out.count < DRAIN_SIZE)
        return;
    fwrite(job->out.items, 1, job->out.count - 1, job->file);
    job->out.items[0] = *vec_last(&job->out);
    job->out.count = 1;
}

void export_report_limits(const struct profile *profile, const char *prefix)
{
    struct buffer lines = {0};
    char *rest;

    if (!profile->rows.count)
        notice("%sno samples: the recording has none, or the filters left none", prefix);
    trust_describe(profile, &lines);
    for (char *line = strtok_r(buffer_text(&lines), "\n", &rest); line;
         line = strtok_r(NULL, "\n", &rest))
        notice("%s%s", prefix, line);
    vec_deinit(&lines);
}

static bool write_file(const struct export_format *format, struct export_job *job, const char *path,
                       struct error *error)
{
    struct error later;

    job->file = output_open(path, error);
    if (!job->file)
        return false;

    bool ok = format->write(job, error);

    fwrite(buffer_text(&job->out), 1, job->out.count, job->file);
    vec_deinit(&job->out);
    return output_close(job->file, path, ok ? error : &later) && ok;
}

bool export_run(const struct export_format *format, struct input *input,
                const struct export_options *options, const char *path, struct error *error)
{
    struct profile *profile = profile_create(input->recording, input->pipeline);
    struct export_job job = {.input = input, .profile = profile, .options = options};

    profile->keep_moments = format->source == EXPORT_FROM_MOMENTS;

    bool ok = (format->source == EXPORT_FROM_INPUT || profile_load(profile, input, error)) &&
              write_file(format, &job, path, error);

    if (ok)
        export_report_limits(profile, "");
    profile_destroy(profile);
    return ok;
}
