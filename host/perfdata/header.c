#include "host/perfdata/header.h"

#include <inttypes.h>

#include "host/perfdata/sections.h"

enum {
    /* Of a header from before perf had feature sections. */
    OLD_HEADER_SIZE = FILE_HEADER_SIZE - FEATURES / 8,
    EVENT_TYPE_SIZE = 8 + 64,
    EVENT_UPDATE_NAME = 2,
};

static bool damaged(struct error *error, const char *what)
{
    return error_set(error, "%s; the file is cut or damaged, so copy or record it again", what);
}

/* The part of the file that the next offset and size describe. The cursor is failed if the file has
 * no such part. */
static struct cursor take_section(struct cursor *in, struct cursor file)
{
    cursor_seek(&file, cursor_u64(in));
    return cursor_slice(&file, cursor_u64(in));
}

static bool add_ids(struct recording *recording, struct event *event, struct cursor ids,
                    size_t *total, struct error *error)
{
    *total += cursor_left(&ids) / 8;
    if (*total > EVENT_IDS_MAX)
        return error_set(error, "more than %d event ids, which is the limit; record fewer threads",
                         EVENT_IDS_MAX);
    while (cursor_left(&ids) >= 8)
        recording_add_id(recording, event, cursor_u64(&ids));
    return true;
}

static bool read_events(struct recording *recording, struct cursor file, struct cursor attrs,
                        uint64_t entry_size, struct error *error)
{
    size_t id_total = 0;

    if (attrs.failed || entry_size <= SECTION_SIZE || cursor_left(&attrs) < entry_size)
        return damaged(error, "its list of events is missing");
    while (cursor_left(&attrs) >= entry_size) {
        size_t size = entry_size - SECTION_SIZE;
        struct event *event =
            recording_add_event(recording, cursor_take(&attrs, size), size, NULL, error);

        if (!event || !add_ids(recording, event, take_section(&attrs, file), &id_total, error))
            return false;
    }
    return true;
}

/* Before there were event descriptions, tracepoints were named by their config. */
static void read_event_type(struct recording *recording, struct cursor in)
{
    uint64_t config = cursor_u64(&in);

    vec_each(event, &recording->events)
        if (!(*event)->named && (*event)->attr.type == PERF_TYPE_TRACEPOINT &&
            (*event)->attr.config == config)
            recording_name_event(recording, *event,
                                 recording_text(recording, in.at, cursor_left(&in)));
}

/* The bitmap is an array of the target's longs, whose size is stated nowhere. It is guessed: every
 * recorder sets at least as many of the features below 32 as of those from 32 to 63. */
static void read_feature_bitmap(struct recording *recording, struct cursor *in)
{
    uint64_t *features = recording->storage.features;

    for (size_t i = 0; i < FEATURES / 64; i++)
        features[i] = cursor_u64(in);
    if (in->big_endian &&
        __builtin_popcountll(features[0] >> 32) > __builtin_popcount((uint32_t)features[0])) {
        recording->word_size = 4;
        for (size_t i = 0; i < FEATURES / 64; i++)
            features[i] = features[i] << 32 | features[i] >> 32;
    }
}

static bool read_features(struct recording *recording, struct cursor file,
                          struct file_layout *layout, struct error *error)
{
    struct cursor table = file;

    cursor_seek(&table, layout->data_offset);
    cursor_take(&table, layout->data_size);
    for (unsigned feature = 0; feature < FEATURES; feature++) {
        if (!feature_is_set(recording->storage.features, feature))
            continue;

        struct cursor rest = file;

        cursor_seek(&rest, cursor_u64(&table));

        uint64_t size = cursor_u64(&table);
        bool cut = table.failed || rest.failed || size > cursor_left(&rest);
        struct cursor section =
            cursor_slice(&rest, size < cursor_left(&rest) ? size : cursor_left(&rest));

        layout->sections_cut |= cut;
        if (feature == FEATURE_PTARGET) {
            if (!ptarget_section_read(recording, &section, &layout->lean_stacks, error))
                return false;
        } else if (!cut && size && section_is_read(feature)) {
            if (size > SECTION_SIZE_MAX)
                return error_set(
                    error, "feature section %u has %" PRIu64 " bytes, and the limit is %d MiB",
                    feature, size, SECTION_SIZE_MAX >> 20);
            section_read(recording, feature, &section);
        }
        layout->sections_damaged |= section.failed && !cut;
    }
    return true;
}

/* A recorder states the data's size last. So 0 means that it didn't finish, unless the table of
 * sections stands where the records would: its first entry points just past it. */
static bool is_unfinished(const struct recording *recording, struct cursor file)
{
    const struct storage *storage = &recording->storage;
    uint64_t table_end = storage->data_offset;

    for (unsigned feature = 0; feature < FEATURES; feature++)
        table_end += feature_is_set(storage->features, feature) ? SECTION_SIZE : 0;
    cursor_seek(&file, storage->data_offset);
    return !storage->data_size && cursor_u64(&file) != table_end;
}

bool header_read(struct recording *recording, const struct mapped_file *mapped,
                 struct file_layout *layout, struct error *error)
{
    struct cursor file = cursor_over(mapped->bytes, mapped->size, recording->big_endian);
    struct cursor in = file;

    cursor_u64(&in);

    uint64_t header_size = cursor_u64(&in);
    uint64_t entry_size = cursor_u64(&in);
    struct cursor attrs = take_section(&in, file);

    *layout = (struct file_layout){.lean_stacks = cursor_over(NULL, 0, false)};
    recording->storage.data_offset = layout->data_offset = cursor_u64(&in);
    recording->storage.data_size = layout->data_size = cursor_u64(&in);

    struct cursor event_types = take_section(&in, file);

    if (header_size >= FILE_HEADER_SIZE)
        read_feature_bitmap(recording, &in);
    if (in.failed || header_size < OLD_HEADER_SIZE || layout->data_offset < OLD_HEADER_SIZE)
        return damaged(error, "its header is incomplete");
    if (feature_is_set(recording->storage.features, FEATURE_DIRECTORY))
        return error_set(error, "it is one of the files of `perf record --threads`; join them with "
                                "`perf inject -i FOLDER -o perf.data`");
    if (!read_events(recording, file, attrs, entry_size, error))
        return false;
    layout->unfinished = is_unfinished(recording, file);
    if (layout->unfinished)
        layout->data_size = UINT64_MAX;
    else if (!read_features(recording, file, layout, error))
        return false;
    for (int i = 0; i < EVENTS_MAX && cursor_left(&event_types) >= EVENT_TYPE_SIZE; i++)
        read_event_type(recording, cursor_slice(&event_types, EVENT_TYPE_SIZE));
    return true;
}

static bool read_attr_record(struct recording *recording, struct cursor in, struct error *error)
{
    uint32_t size = cursor_left(&in) < 8 ? 0 : bytes_u32(in.at + 4, in.big_endian);

    /* The first kernels left the size 0. */
    size = size ? size : PERF_ATTR_SIZE_VER0;

    const uint8_t *attr = cursor_take(&in, size);

    if (!attr)
        return damaged(error, "an event's attributes are incomplete");

    struct event *event = recording_add_event(recording, attr, size, NULL, error);
    size_t id_total = recording->events_by_id.count;

    return event && add_ids(recording, event, in, &id_total, error);
}

static void read_event_update(struct recording *recording, struct cursor in)
{
    uint64_t kind = cursor_u64(&in);
    struct event *event = table_get(&recording->events_by_id, cursor_u64(&in));

    if (event && kind == EVENT_UPDATE_NAME)
        recording_name_event(recording, event, cursor_string(&in));
}

static void read_feature_record(struct recording *recording, struct cursor in)
{
    uint64_t feature = cursor_u64(&in);

    /* A feature record without contents ends the list. */
    if (feature < FEATURES && cursor_left(&in)) {
        feature_set(recording->storage.features, (unsigned)feature);
        section_read(recording, (unsigned)feature, &in);
    }
}

bool header_read_record(struct recording *recording, struct cursor in, struct error *error)
{
    struct cursor whole = in;
    uint32_t type = cursor_u32(&in);

    cursor_u32(&in);
    switch (type) {
    case RECORD_ATTR:
        return read_attr_record(recording, in, error);
    case RECORD_EVENT_TYPE:
        read_event_type(recording, in);
        break;
    case RECORD_BUILD_ID:
        section_read_build_id(recording, &whole);
        break;
    case RECORD_EVENT_UPDATE:
        read_event_update(recording, in);
        break;
    case RECORD_FEATURE:
        read_feature_record(recording, in);
        break;
    default:
        break;
    }
    return true;
}
