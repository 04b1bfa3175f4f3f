/* ptarget list: the events that this board has, in the layout of perf list. */
#include <string.h>
#include <unistd.h>

#include "target/commands/command.h"
#include "target/events/pmu.h"
#include "target/events/tracepoint.h"
#include "target/files.h"
#include "target/sources/perf/features.h"

enum { KIND_PMU = PERF_TYPE_RAW, KINDS };

static const struct kind {
    char word[11], label[15];
} kinds[KINDS] = {
    [PERF_TYPE_HARDWARE] = {"hw", "Hardware"},
    [PERF_TYPE_SOFTWARE] = {"sw", "Software"},
    [PERF_TYPE_TRACEPOINT] = {"tracepoint", "Tracepoint"},
    [PERF_TYPE_HW_CACHE] = {"cache", "Hardware cache"},
    [KIND_PMU] = {"pmu", "Kernel PMU"},
};

static char **filters;

/* Only what precedes a `*` counts, since perf's patterns end in one. */
static bool contains(const char *text, const char *part)
{
    for (; *text; text++)
        if (strncmp(text, part, (size_t)(strchrnul(part, '*') - part)) == 0)
            return true;
    return false;
}

static bool is_wanted(const char *text, unsigned kind)
{
    for (char **filter = filters; *filter; filter++) {
        unsigned named = 0;

        while (named < KINDS && strcmp(*filter, kinds[named].word) != 0)
            named++;
        if (named < KINDS ? named == kind : contains(text, *filter))
            return true;
    }
    return !filters[0];
}

static void print(const char *text, unsigned kind)
{
    if (is_wanted(text, kind))
        dprintf(STDOUT_FILENO, "  %-50s [%s event]\n", text, kinds[kind].label);
}

static void print_generic(const char *name, const char *alias)
{
    struct perf_event_attr attr = {.disabled = true};
    char text[128];

    event_name_resolve(name, &attr);
    attr.exclude_kernel = !features_have(FEATURE_KERNEL);
    if (features_accepts(&attr, 0, -1))
        print(say_into(text, sizeof text, *alias ? "%s OR %s" : "%s", name, alias), attr.type);
}

static void print_pmu(const char *pmu)
{
    struct reader names = {0};
    char text[EVENT_NAME_SIZE];
    size_t length;

    reader_open(&names, PMU_FOLDER "/%s/events", pmu);
    /* Names with a dot tell an event's unit and scale. */
    for (const char *name; (name = reader_name(&names));)
        if (!strchr(name, '.'))
            print(say_into(text, sizeof text, "%s/%s/", pmu, name), KIND_PMU);
    length = strlen(say_into(text, sizeof text, "%s/", pmu));
    reader_open(&names, PMU_FOLDER "/%s/format", pmu);
    for (const char *name; (name = reader_name(&names));)
        length += strlen(say_into(text + length, sizeof text - length, "%s=N,", name));
    if (text[length - 1] != '/') {
        text[length - 1] = '/';
        print(text, KIND_PMU);
    }
}

static void print_tracepoints(const char *folder)
{
    struct reader systems = {0}, names = {0};
    char text[EVENT_NAME_SIZE];

    reader_open(&systems, "%s", folder);
    for (const char *system; (system = reader_name(&systems));) {
        reader_open(&names, "%s/%s", folder, system);
        for (const char *name; (name = reader_name(&names));) {
            say_into(text, sizeof text, "%s:%s", system, name);
            if (is_wanted(text, PERF_TYPE_TRACEPOINT) &&
                file_line("%s/%s/%s/id", folder, system, name))
                print(text, PERF_TYPE_TRACEPOINT);
        }
    }
}

int list_main(char **arguments)
{
    const struct option_group no_options = {0};
    struct reader pmus = {0};
    const char *folder;

    filters = command_parse(arguments, &no_options, "[hw|sw|cache|pmu|tracepoint|TEXT]...", NULL);
    if (!features_usable())
        return EXIT_FAILED;
    event_name_each(print_generic);
    reader_open(&pmus, PMU_FOLDER);
    for (const char *pmu; (pmu = reader_name(&pmus));)
        print_pmu(pmu);
    folder = tracepoint_folder();
    if (folder)
        print_tracepoints(folder);
    else if (is_wanted("", PERF_TYPE_TRACEPOINT))
        say("no tracepoints can be read; " TRACEFS_ADVICE);
    return 0;
}
