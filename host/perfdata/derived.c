#include "host/perfdata/derived.h"

#include "host/perfdata/attr.h"

/* A software event has no use for config1 and config2. The first holds this mark. The second has
 * the leader in its low half, and the traits in its high half. */
static const uint64_t stored_mark = 0x64657269766564; /* "derived" */

/* The stored traits. With no bit set they are those of a wait, as in every release's exports. */
enum {
    STORED_AS_COUNT = 1 << 0,
    STORED_AS_BYTES = 1 << 1,
    STORED_NOT_MEASURED = 1 << 2,
    STORED_NOT_LASTING = 1 << 3,
    STORED_NOT_REPEATING = 1 << 4,
    STORED_NOT_BY_CALLER = 1 << 5,
};

/* A reader finds an id by its position, so the fields around it stay as in the other events. */
static const uint64_t kept_fields = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID |
                                    PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR | PERF_SAMPLE_ID |
                                    PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU;

static uint32_t encode_traits(struct event_traits traits)
{
    return (traits.unit == UNIT_COUNT ? STORED_AS_COUNT : 0) |
           (traits.unit == UNIT_BYTES ? STORED_AS_BYTES : 0) |
           (traits.measured ? 0 : STORED_NOT_MEASURED) | (traits.lasts ? 0 : STORED_NOT_LASTING) |
           (traits.repeats ? 0 : STORED_NOT_REPEATING) |
           (traits.by_caller ? 0 : STORED_NOT_BY_CALLER);
}

static struct event_traits decode_traits(uint32_t bits)
{
    struct event_traits traits = {.unit = UNIT_NANOSECONDS,
                                  .measured = !(bits & STORED_NOT_MEASURED),
                                  .lasts = !(bits & STORED_NOT_LASTING),
                                  .repeats = !(bits & STORED_NOT_REPEATING),
                                  .by_caller = !(bits & STORED_NOT_BY_CALLER)};

    if (bits & STORED_AS_COUNT)
        traits.unit = UNIT_COUNT;
    else if (bits & STORED_AS_BYTES)
        traits.unit = UNIT_BYTES;
    return traits;
}

bool derived_event_can_be_stored(const struct event *event)
{
    return event->attr.sample_type & (PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_ID);
}

void derived_event_store(struct event *event)
{
    const struct perf_event_attr source = event->attr;

    event->attr = (struct perf_event_attr){
        .type = PERF_TYPE_SOFTWARE,
        .config = attr_config_for_unit(event->traits.unit),
        .config1 = stored_mark,
        .config2 = (uint64_t)encode_traits(event->traits) << 32 | event->leader,
        .sample_period = 1,
        .sample_type =
            (source.sample_type & kept_fields) | PERF_SAMPLE_PERIOD | PERF_SAMPLE_CALLCHAIN,
        .read_format = source.read_format,
        .sample_id_all = source.sample_id_all,
        .use_clockid = source.use_clockid,
        .clockid = source.clockid,
    };
    event->leader = event->index;
    event->derived = event->lean = false;
}

void derived_sample_store(struct buffer *out, const struct recording *recording,
                          const struct record *sample, const uint64_t *chain, size_t chain_length)
{
    const struct {
        uint64_t field, value;
        unsigned size;
    } layout[] = {
        {PERF_SAMPLE_IDENTIFIER, sample->id, 8},
        {PERF_SAMPLE_IP, sample->sample.ip, 8},
        {PERF_SAMPLE_TID, (uint32_t)sample->pid, 4},
        {PERF_SAMPLE_TID, (uint32_t)sample->tid, 4},
        {PERF_SAMPLE_TIME, sample->time, 8},
        {PERF_SAMPLE_ADDR, 0, 8},
        {PERF_SAMPLE_ID, sample->id, 8},
        {PERF_SAMPLE_STREAM_ID, sample->id, 8},
        {PERF_SAMPLE_CPU, (uint32_t)sample->cpu, 4},
        {PERF_SAMPLE_CPU, 0, 4},
        {PERF_SAMPLE_PERIOD, sample->sample.period, 8},
    };
    size_t count = sizeof layout / sizeof *layout;
    uint64_t fields = sample->event->attr.sample_type;
    bool big_endian = recording->big_endian;
    size_t size = RECORD_HEADER_SIZE + 8;

    for (size_t i = 0; i < count; i++)
        size += fields & layout[i].field ? layout[i].size : 0;

    size_t room = (UINT16_MAX - size) / 8;
    size_t length = chain_length < room ? chain_length : room;

    buffer_add_int(out, PERF_RECORD_SAMPLE, 4, big_endian);
    buffer_add_int(out, sample->misc, 2, big_endian);
    buffer_add_int(out, size + 8 * length, 2, big_endian);
    for (size_t i = 0; i < count; i++)
        if (fields & layout[i].field)
            buffer_add_int(out, layout[i].value, layout[i].size, big_endian);
    buffer_add_int(out, length, 8, big_endian);
    for (size_t i = 0; i < length; i++)
        buffer_add_int(out, chain[i], 8, big_endian);
}

bool derived_event_is_stored(const struct event *event)
{
    return event->attr.type == PERF_TYPE_SOFTWARE && event->attr.config1 == stored_mark;
}

bool derived_events_restore(struct recording *recording)
{
    bool found = false;

    vec_each(each, &recording->events) {
        struct event *event = *each;
        uint32_t leader = (uint32_t)event->attr.config2;

        if (!derived_event_is_stored(event))
            continue;
        found = event->derived = true;
        event->traits = decode_traits((uint32_t)(event->attr.config2 >> 32));
        event->leader =
            leader < event->index && derived_event_is_stored(recording->events.items[leader])
                ? leader
                : event->index;
    }
    return found;
}
