#include "host/perfdata/sections.h"

const char *section_string(struct recording *recording, struct cursor *in)
{
    uint32_t size = cursor_u32(in);
    const uint8_t *text = cursor_take(in, size);

    return text ? recording_text(recording, text, size) : "";
}

const char *section_text(struct recording *recording, struct cursor *in)
{
    const char *text = cursor_string(in);

    return recording_text(recording, text, strlen(text));
}

void section_read_build_id(struct recording *recording, struct cursor *in)
{
    cursor_u32(in);

    uint16_t misc = cursor_u16(in);
    struct cursor entry = cursor_slice(in, (uint64_t)cursor_u16(in) - RECORD_HEADER_SIZE);
    const uint8_t *fixed = cursor_take(&entry, 4 + BUILD_ID_MAX + 4);

    if (!fixed) {
        cursor_fail(in);
        return;
    }

    /* Older recorders pad a short id with zeros, and don't give its size. */
    uint8_t size = misc & PERF_RECORD_MISC_EXT_RESERVED ? fixed[4 + BUILD_ID_MAX] : BUILD_ID_MAX;
    unsigned mode = misc & PERF_RECORD_MISC_CPUMODE_MASK;
    struct recorded_file file = {
        .path = recording_text(recording, entry.at, cursor_left(&entry)),
        .build_id.size = size < BUILD_ID_MAX ? size : BUILD_ID_MAX,
        .kernel = mode == PERF_RECORD_MISC_KERNEL || mode == PERF_RECORD_MISC_GUEST_KERNEL,
    };

    memcpy(file.build_id.bytes, fixed + 4, file.build_id.size);
    vec_push(&recording->files, file);
}

static void read_build_ids(struct recording *recording, struct cursor *in)
{
    while (cursor_left(in))
        section_read_build_id(recording, in);
}

static void read_hostname(struct recording *recording, struct cursor *in)
{
    recording->hostname = section_string(recording, in);
}

static void read_os_release(struct recording *recording, struct cursor *in)
{
    recording->os_release = section_string(recording, in);
}

static void read_version(struct recording *recording, struct cursor *in)
{
    recording->recorder_version = section_string(recording, in);
}

static void read_arch(struct recording *recording, struct cursor *in)
{
    recording_set_arch(recording, section_string(recording, in));
}

static void read_cpu_counts(struct recording *recording, struct cursor *in)
{
    recording->cpus_available = cursor_u32(in);
    recording->cpus_online = cursor_u32(in);
}

static void read_cpu_description(struct recording *recording, struct cursor *in)
{
    recording->cpu_description = section_string(recording, in);
}

static void read_cpu_id(struct recording *recording, struct cursor *in)
{
    recording->cpu_id = section_string(recording, in);
}

static void read_memory(struct recording *recording, struct cursor *in)
{
    recording->memory_kb = cursor_u64(in);
}

static void read_command_line(struct recording *recording, struct cursor *in)
{
    struct cursor peek = *in;
    uint32_t first = cursor_u32(&peek);

    recording->command_line.count = 0;
    /* hiperf writes one string in place of the list. */
    for (uint32_t count = first && first == cursor_left(&peek) ? 1 : cursor_u32(in);
         count && !in->failed; count--)
        vec_push(&recording->command_line, section_string(recording, in));
}

static void read_event_descriptions(struct recording *recording, struct cursor *in)
{
    uint32_t count = cursor_u32(in);
    uint32_t attr_size = cursor_u32(in);

    for (uint32_t i = 0; i < count; i++) {
        cursor_take(in, attr_size);

        uint32_t id_count = cursor_u32(in);
        const char *name = section_string(recording, in);
        const uint8_t *ids = cursor_take_array(in, id_count, 8);

        if (in->failed)
            return;

        struct event *event =
            id_count ? table_get(&recording->events_by_id, bytes_u64(ids, in->big_endian)) : NULL;

        if (!event && i < recording->events.count)
            event = recording->events.items[i];
        if (event && !event->derived)
            recording_name_event(recording, event, name);
    }
}

static void read_groups(struct recording *recording, struct cursor *in)
{
    size_t events = recording->events.count;
    size_t first_free = 0;

    for (uint32_t count = cursor_u32(in); count && !in->failed; count--) {
        const char *name = section_string(recording, in);
        uint32_t leader = cursor_u32(in);
        uint32_t members = cursor_u32(in);

        /* Exports of release 0.1.0 list a group of derived events that the file does not have. */
        if (!in->failed && leader == events && count == 1)
            return;
        if (in->failed || leader < first_free || leader >= events || members > events - leader ||
            recording->events.items[leader]->leader != leader) {
            cursor_fail(in);
            return;
        }
        if (strcmp(name, "{anon_group}") != 0)
            recording->events.items[leader]->group_name = name;
        for (first_free = leader; first_free < leader + members; first_free++)
            recording->events.items[first_free]->leader = leader;
    }
}

static void read_sample_time(struct recording *recording, struct cursor *in)
{
    recording->first_sample_time = cursor_u64(in);
    recording->last_sample_time = cursor_u64(in);
}

static void (*const readers[FEATURES])(struct recording *recording, struct cursor *in) = {
    [FEATURE_TRACING_DATA] = tracing_data_read,
    [FEATURE_BUILD_ID] = read_build_ids,
    [FEATURE_HOSTNAME] = read_hostname,
    [FEATURE_OS_RELEASE] = read_os_release,
    [FEATURE_VERSION] = read_version,
    [FEATURE_ARCH] = read_arch,
    [FEATURE_CPU_COUNTS] = read_cpu_counts,
    [FEATURE_CPU_DESCRIPTION] = read_cpu_description,
    [FEATURE_CPU_ID] = read_cpu_id,
    [FEATURE_MEMORY] = read_memory,
    [FEATURE_COMMAND_LINE] = read_command_line,
    [FEATURE_EVENT_DESCRIPTIONS] = read_event_descriptions,
    [FEATURE_NUMA_TOPOLOGY] = topology_read_cpus,
    [FEATURE_MEMORY_TOPOLOGY] = topology_read_memory,
    [FEATURE_CACHES] = topology_read_caches,
    [FEATURE_GROUPS] = read_groups,
    [FEATURE_SAMPLE_TIME] = read_sample_time,
    [FEATURE_SIMPLEPERF_FILE] = embedded_read_simpleperf,
    [FEATURE_SIMPLEPERF_FILE2] = embedded_read_simpleperf2,
    [FEATURE_HIPERF_SYMBOLS] = embedded_read_hiperf,
};

bool section_is_read(unsigned feature)
{
    return feature < FEATURES && readers[feature];
}

void section_read(struct recording *recording, unsigned feature, struct cursor *in)
{
    if (section_is_read(feature))
        readers[feature](recording, in);
}
