#include "target/events/pmu.h"

#include <string.h>

#include "shared/record_options.h"
#include "target/files.h"

struct core_pmus core_pmus;

static int type_of(const char *pmu)
{
    return text_number(file_line(PMU_FOLDER "/%s/type", pmu), -1);
}

void pmu_scan_cores(void)
{
    struct reader folder = {0};

    core_pmus.count = 0;
    reader_open(&folder, PMU_FOLDER);
    for (const char *name; (name = reader_name(&folder));) {
        struct core_pmu *core = &core_pmus.items[core_pmus.count];

        if (core_pmus.count == CORE_PMUS_MAX ||
            !cpu_list_parse(&core->cpus, file_line(PMU_FOLDER "/%s/cpus", name)))
            continue;
        core->type = (uint32_t)type_of(name);
        say_into(core->name, sizeof core->name, "%s", name);
        core_pmus.count++;
    }
}

bool pmu_select(const char *pmu, struct evsel *event)
{
    int type = type_of(pmu);

    event->attr.type = (uint32_t)type;
    event->confined = cpu_list_parse(&event->cpus, file_line(PMU_FOLDER "/%s/cpus", pmu)) ||
                      cpu_list_parse(&event->cpus, file_line(PMU_FOLDER "/%s/cpumask", pmu));
    return type >= 0;
}

/* The field that `text` starts with. `*rest` is what follows its name. */
static kernel_u64 *take_field(const char *text, const char **rest, struct perf_event_attr *attr)
{
    if (!text || strncmp(text, "config", 6) != 0)
        return NULL;
    *rest = text + 6 + (text[6] == '1' || text[6] == '2');
    return text[6] == '1' ? &attr->config1 : text[6] == '2' ? &attr->config2 : &attr->config;
}

bool pmu_set_term(const char *pmu, const char *term, uint64_t value, struct perf_event_attr *attr)
{
    const char *bits;
    kernel_u64 *field = take_field(term, &bits, attr);
    uint32_t first, last;

    if (field && !*bits) {
        *field = value;
        return true;
    }
    /* A format such as "config:0-7,32-35" takes the value's bits from the lowest up. */
    field = take_field(file_line(PMU_FOLDER "/%s/format/%s", pmu, term), &bits, attr);
    if (!field || *bits++ != ':')
        return false;
    while (*bits) {
        bits = record_options_range(bits, &first, &last);
        if (!bits || last > 63)
            return false;
        for (; first <= last; first++, value >>= 1)
            *field = (*field & ~(1ULL << first)) | (value & 1) << first;
    }
    return value == 0;
}

char *pmu_take_term(char **terms, char **value)
{
    char *name = *terms, *end = strchrnul(name, ',');

    *terms = *end ? end + 1 : end;
    *end = '\0';
    *value = strchr(name, '=');
    if (*value)
        *(*value)++ = '\0';
    return name;
}

bool pmu_set_named(const char *pmu, const char *name, struct perf_event_attr *attr)
{
    const char *line = file_line(PMU_FOLDER "/%s/events/%s", pmu, name);
    char copy[256], *terms = copy, *text;

    if (!line)
        return false;
    say_into(copy, sizeof copy, "%s", line);
    while (*terms) {
        const char *term = pmu_take_term(&terms, &text);
        uint64_t value = 1;

        /* A value of "?" is left for the user to give. */
        if (text && !options_number(text, &value))
            continue;
        if (!pmu_set_term(pmu, term, value, attr))
            return false;
    }
    return true;
}

/* The same name may have another number on each kind of core, or be missing on some. */
static bool find_on_cores(const char *name, struct evsel *event)
{
    for (unsigned i = 0; i < core_pmus.count; i++) {
        const struct core_pmu *core = &core_pmus.items[i];

        event->attr.config = 0;
        if (!pmu_set_named(core->name, name, &event->attr))
            continue;
        event->cores[i] = (struct core_code){core->type, event->attr.config};
        for (unsigned cpu = 0; cpu < CPUS_MAX; cpu++)
            if (cpu_list_has(&core->cpus, cpu))
                cpu_list_add(&event->cpus, cpu);
        event->per_core = event->confined = true;
    }
    for (unsigned i = core_pmus.count; i-- > 0;) {
        if (event->cores[i].type) {
            event->attr.type = event->cores[i].type;
            event->attr.config = event->cores[i].config;
        }
    }
    return event->per_core;
}

bool pmu_find_named(const char *name, struct evsel *event)
{
    struct reader folder = {0};
    bool found = core_pmus.count > 1 && find_on_cores(name, event);

    reader_open(&folder, PMU_FOLDER);
    for (const char *pmu; !found && (pmu = reader_name(&folder));)
        found = pmu_set_named(pmu, name, &event->attr) && pmu_select(pmu, event);
    reader_close(&folder);
    return found;
}

void pmu_spread_over_cores(struct evsel *event)
{
    struct core_code code = {event->attr.type, event->attr.config};

    event->per_core = core_pmus.count > 1 && event_is_hardware(event);
    for (unsigned i = 0; i < core_pmus.count; i++) {
        event->cores[i] = code;
        /* A generic event names its PMU in the upper half of its number. */
        if (code.type == PERF_TYPE_RAW)
            event->cores[i].type = core_pmus.items[i].type;
        else
            event->cores[i].config |= (uint64_t)core_pmus.items[i].type << 32;
    }
}
