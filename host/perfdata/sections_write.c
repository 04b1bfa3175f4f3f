#include "host/perfdata/attr.h"
#include "host/perfdata/sections.h"

struct section_writer {
    struct buffer *bytes;
    bool big_endian;
};

static void put(struct section_writer out, uint64_t value, unsigned size)
{
    buffer_add_int(out.bytes, value, size, out.big_endian);
}

static size_t padded_size(const char *text)
{
    return (strlen(text) / STRING_ALIGNMENT + 1) * STRING_ALIGNMENT;
}

static void put_padded(struct section_writer out, const char *text)
{
    size_t size = padded_size(text);

    strncpy(buffer_extend(out.bytes, size), text, size);
}

static void put_string(struct section_writer out, const char *text)
{
    put(out, padded_size(text), 4);
    put_padded(out, text);
}

static void put_string_if_known(struct section_writer out, const char *text)
{
    if (*text)
        put_string(out, text);
}

void section_write_attr(const struct recording *recording, const struct event *event,
                        struct buffer *out)
{
    struct perf_event_attr attr = event->attr;

    if (event->lean)
        attr.sample_type &= ~(uint64_t)(PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER);
    attr_encode(buffer_extend(out, ATTR_WRITTEN_SIZE), &attr, recording->big_endian);
}

static void put_build_ids(struct section_writer out, const struct recording *recording)
{
    enum { FIXED_SIZE = RECORD_HEADER_SIZE + 4 + BUILD_ID_MAX + 4, PATH_SIZE_MAX = 4096 };

    vec_each(file, &recording->files) {
        if (!file->build_id.size || strlen(file->path) >= PATH_SIZE_MAX)
            continue;
        put(out, 0, 4);
        /* The reserved bit says that the id's size follows it. */
        put(out,
            PERF_RECORD_MISC_EXT_RESERVED |
                (file->kernel ? PERF_RECORD_MISC_KERNEL : PERF_RECORD_MISC_USER),
            2);
        put(out, FIXED_SIZE + padded_size(file->path), 2);
        put(out, UINT32_MAX, 4); /* The pid that stands for the host, not a guest. */
        buffer_add(out.bytes, file->build_id.bytes, BUILD_ID_MAX);
        buffer_add(out.bytes, (uint8_t[4]){file->build_id.size}, 4);
        put_padded(out, file->path);
    }
}

static void put_event_descriptions(struct section_writer out, const struct recording *recording)
{
    size_t count = 0;

    vec_each(event, &recording->events)
        count += !(*event)->derived;
    put(out, count, 4);
    put(out, ATTR_WRITTEN_SIZE, 4);
    vec_each(event, &recording->events) {
        if ((*event)->derived)
            continue;
        section_write_attr(recording, *event, out.bytes);
        put(out, (*event)->ids.count, 4);
        put_string(out, (*event)->name);
        vec_each(id, &(*event)->ids)
            put(out, *id, 8);
    }
}

/* A group's members follow their leader. */
static unsigned group_size(const struct recording *recording, unsigned leader)
{
    unsigned end = leader;

    while (end < recording->events.count && recording->events.items[end]->leader == leader)
        end++;
    return end - leader;
}

static void put_groups(struct section_writer out, const struct recording *recording)
{
    unsigned count = 0;

    vec_each(event, &recording->events)
        count += group_size(recording, (*event)->index) > 1;
    if (count)
        put(out, count, 4);
    vec_each(event, &recording->events) {
        unsigned size = group_size(recording, (*event)->index);

        if (size > 1) {
            put_string(out, *(*event)->group_name ? (*event)->group_name : "{anon_group}");
            put(out, (*event)->index, 4);
            put(out, size, 4);
        }
    }
}

void section_write(const struct recording *recording, unsigned feature, struct buffer *bytes)
{
    struct section_writer out = {bytes, recording->big_endian};

    switch (feature) {
    case FEATURE_TRACING_DATA:
        tracing_data_write(recording, bytes);
        break;
    case FEATURE_BUILD_ID:
        put_build_ids(out, recording);
        break;
    case FEATURE_HOSTNAME:
        /* Always there: perf tells the word size of the feature bitmap by this bit. */
        put_string(out, recording->hostname);
        break;
    case FEATURE_OS_RELEASE:
        put_string_if_known(out, recording->os_release);
        break;
    case FEATURE_VERSION:
        put_string_if_known(out, recording->recorder_version);
        break;
    case FEATURE_ARCH:
        put_string_if_known(out, recording->arch);
        break;
    case FEATURE_CPU_COUNTS:
        if (recording->cpus_available) {
            put(out, recording->cpus_available, 4);
            put(out, recording->cpus_online, 4);
        }
        break;
    case FEATURE_CPU_DESCRIPTION:
        put_string_if_known(out, recording->cpu_description);
        break;
    case FEATURE_CPU_ID:
        put_string_if_known(out, recording->cpu_id);
        break;
    case FEATURE_MEMORY:
        if (recording->memory_kb)
            put(out, recording->memory_kb, 8);
        break;
    case FEATURE_COMMAND_LINE:
        if (recording->command_line.count)
            put(out, recording->command_line.count, 4);
        vec_each(word, &recording->command_line)
            put_string(out, *word);
        break;
    case FEATURE_EVENT_DESCRIPTIONS:
        put_event_descriptions(out, recording);
        break;
    case FEATURE_GROUPS:
        put_groups(out, recording);
        break;
    default:
        break;
    }
}
