#include "host/perfdata/recording.h"

#include <stdlib.h>

#include "host/base/text.h"
#include "host/perfdata/attr.h"

void recording_init(struct recording *recording)
{
    *recording = (struct recording){.arch = "",
                                    .cpu = &cpu_unknown,
                                    .hostname = "",
                                    .os_release = "",
                                    .cpu_description = "",
                                    .recorder_version = "",
                                    .cpu_id = ""};
}

void recording_deinit(struct recording *recording)
{
    vec_each(event, &recording->events)
        vec_deinit(&(*event)->ids);
    vec_deinit(&recording->events);
    table_deinit(&recording->events_by_id);
    vec_deinit(&recording->command_line);
    vec_deinit(&recording->files);
    vec_deinit(&recording->stamped_files);
    vec_deinit(&recording->kernel_symbols);
    vec_deinit(&recording->embedded_files);
    vec_deinit(&recording->embedded_symbols);
    vec_deinit(&recording->vdso);
    vec_deinit(&recording->compat_vdso);
    vec_deinit(&recording->jit_functions);
    vec_deinit(&recording->tracepoint_systems);
    vec_deinit(&recording->tracepoint_formats);
    vec_deinit(&recording->notices);
    topology_deinit(&recording->topology);
    arena_deinit(&recording->arena);
}

const char *recording_text(struct recording *recording, const void *bytes, size_t size)
{
    return size ? text_clean(arena_copy(&recording->arena, bytes, strnlen(bytes, size))) : "";
}

uint64_t recording_sample_fields(const struct recording *recording)
{
    uint64_t fields = 0;

    vec_each(event, &recording->events)
        fields |= (*event)->attr.sample_type;
    return fields;
}

void recording_set_arch(struct recording *recording, const char *arch)
{
    recording->arch = recording_text(recording, arch, strlen(arch));
    recording->cpu = cpu_from_uname(arch);
    if (!recording->word_size && recording->cpu != &cpu_unknown)
        recording->word_size = strstr(arch, "64") ? 8 : 4;
}

void recording_name_event(struct recording *recording, struct event *event, const char *name)
{
    if (*name) {
        event->name = recording_text(recording, name, strlen(name));
        event->named = true;
    }
}

static struct event *append_event(struct recording *recording)
{
    struct event *event = arena_new(&recording->arena, struct event);

    event->index = event->leader = (unsigned)recording->events.count;
    event->group_name = "";
    vec_push(&recording->events, event);
    return event;
}

struct event *recording_add_event(struct recording *recording, const void *raw_attr, size_t size,
                                  const char *name, struct error *error)
{
    if (size < PERF_ATTR_SIZE_VER0 || size > ATTR_SIZE_MAX) {
        error_set(error, "an event's attributes have %zu bytes, not %d to %d; it is damaged", size,
                  PERF_ATTR_SIZE_VER0, ATTR_SIZE_MAX);
        return NULL;
    }
    if (recording->events.count >= EVENTS_MAX) {
        error_set(error, "more than %d events, which is the limit; record fewer", EVENTS_MAX);
        return NULL;
    }

    struct event *event = append_event(recording);
    struct buffer implied = {0};

    event->raw_attr = arena_copy(&recording->arena, raw_attr, size);
    event->raw_attr_size = size;
    attr_decode(&event->attr, raw_attr, size, recording->big_endian);
    event->traits.unit = attr_is_clock(&event->attr) ? UNIT_NANOSECONDS : UNIT_COUNT;
    attr_describe(&event->attr, &implied);
    event->name = arena_strdup(&recording->arena, buffer_text(&implied));
    vec_deinit(&implied);
    recording_name_event(recording, event, name ? name : "");
    return event;
}

struct event *recording_derive_event(struct recording *recording, const struct event *source,
                                     const char *name, struct event_traits traits)
{
    struct event *event = append_event(recording);

    event->attr = source->attr;
    event->attr.type = PERF_TYPE_SOFTWARE;
    event->attr.config = attr_config_for_unit(traits.unit);
    event->attr.sample_type &= ~(uint64_t)(PERF_SAMPLE_READ | PERF_SAMPLE_RAW);
    event->attr.sample_type |= PERF_SAMPLE_PERIOD;
    event->raw_attr = source->raw_attr;
    event->raw_attr_size = source->raw_attr_size;
    event->lean = source->lean;
    event->derived = true;
    event->traits = traits;
    recording_name_event(recording, event, name);
    return event;
}

struct event *recording_derive_part(struct recording *recording, const struct event *whole,
                                    const char *name)
{
    struct event *part = recording_derive_event(recording, whole, name, whole->traits);

    part->leader = whole->index;
    return part;
}

void recording_add_id(struct recording *recording, struct event *event, uint64_t id)
{
    if (table_put(&recording->events_by_id, id, event) != event)
        vec_push(&event->ids, id);
}

static void name_tracepoint(struct recording *recording, const char *system, const char *format)
{
    static const char name_key[] = "name: ", id_key[] = "\nID: ";
    const char *name = strstr(format, name_key);
    const char *id = strstr(format, id_key);

    if (!name || !id)
        return;
    name += strlen(name_key);

    uint64_t config = strtoull(id + strlen(id_key), NULL, 10);

    vec_each(each, &recording->events) {
        struct event *event = *each;

        if (!event->named && event->attr.type == PERF_TYPE_TRACEPOINT &&
            event->attr.config == config)
            recording_name_event(
                recording, event,
                arena_printf(&recording->arena, "%s:%.*s", system, (int)strcspn(name, "\n"), name));
    }
}

void recording_name_tracepoints(struct recording *recording)
{
    for (size_t i = 0; i < recording->tracepoint_formats.count; i++)
        name_tracepoint(recording, recording->tracepoint_systems.items[i],
                        recording->tracepoint_formats.items[i]);
}
