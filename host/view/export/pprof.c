/* pprof's profile.proto, gzipped. Addresses are each object's own, so profiles of one build merge
 * across processes and boards. */
#include "host/base/memory.h"
#include "host/base/text.h"
#include "host/profile/call_tree.h"
#include "host/profile/source_line.h"
#include "host/view/common/amounts.h"
#include "host/view/common/compress.h"
#include "host/view/common/paths.h"
#include "host/view/export/export.h"
#include "host/view/export/protobuf.h"

/* The field numbers of each message. */
enum {
    PROFILE_SAMPLE_TYPE = 1,
    PROFILE_SAMPLE,
    PROFILE_MAPPING,
    PROFILE_LOCATION,
    PROFILE_FUNCTION,
    PROFILE_STRING,
    PROFILE_TIME = 9,
    PROFILE_DURATION,
    PROFILE_PERIOD_TYPE,
    PROFILE_PERIOD,
    PROFILE_COMMENT,
    PROFILE_DEFAULT_SAMPLE_TYPE,
};
enum { TYPE_NAME = 1, TYPE_UNIT };
enum { SAMPLE_LOCATIONS = 1, SAMPLE_VALUES, SAMPLE_LABEL };
enum { LABEL_KEY = 1, LABEL_TEXT };
enum {
    MAPPING_ID = 1,
    MAPPING_START,
    MAPPING_LIMIT,
    MAPPING_OFFSET,
    MAPPING_FILE,
    MAPPING_BUILD_ID,
    MAPPING_HAS_FUNCTIONS,
    MAPPING_HAS_FILES,
    MAPPING_HAS_LINES,
};
enum { LOCATION_ID = 1, LOCATION_MAPPING, LOCATION_ADDRESS, LOCATION_LINE };
enum { LINE_FUNCTION = 1, LINE_NUMBER };
enum { FUNCTION_ID = 1, FUNCTION_NAME, FUNCTION_SYSTEM_NAME, FUNCTION_FILE };

struct mapping_entry {
    struct object *object;
    uint64_t low, high; /* The addresses seen. */
    bool has_lines;
};

struct pprof {
    const struct profile *profile;
    struct buffer out;
    struct buffer message, part; /* Scratch, for a message and for one inside it. */
    struct arena arena;
    struct table strings, functions, locations; /* To their numbers. */
    VEC(struct mapping_entry) mappings;         /* By the object's id. */
    struct shown_events columns;
    struct path_table names;
};

/* Numbers the keys of a table from 1, in the order that they come. True if this one is new. */
static bool number_of(struct pprof *pprof, struct table *table, uint64_t key, uint64_t *number)
{
    uint64_t *known = table_get(table, key);
    bool is_new = !known;

    if (is_new) {
        known = arena_new(&pprof->arena, uint64_t);
        *known = table->count + 1;
        table_add(table, key, known);
    }
    *number = *known;
    return is_new;
}

static uint64_t string_index(struct pprof *pprof, const char *text)
{
    uint64_t number;

    if (number_of(pprof, &pprof->strings, (uintptr_t)arena_intern(&pprof->arena, text), &number)) {
        /* Protocol buffers refuse a string that isn't UTF-8. */
        const char *clean = text_clean(arena_strdup(&pprof->arena, text));

        put_bytes(&pprof->out, PROFILE_STRING, clean, strlen(clean));
    }
    return number - 1;
}

static void put_string(struct pprof *pprof, struct buffer *out, unsigned field, const char *text)
{
    put_number(out, field, string_index(pprof, text));
}

static uint64_t function_id(struct pprof *pprof, const char *name, const char *file)
{
    uint64_t name_index = string_index(pprof, name);
    uint64_t file_index = string_index(pprof, file ? file : "");
    uint64_t id;

    /* With no system name, pprof leaves the name as it is. */
    if (number_of(pprof, &pprof->functions, name_index << 32 | file_index, &id)) {
        put_number(&pprof->part, FUNCTION_ID, id);
        put_number(&pprof->part, FUNCTION_NAME, name_index);
        put_number(&pprof->part, FUNCTION_FILE, file_index);
        put_message(&pprof->out, PROFILE_FUNCTION, &pprof->part);
    }
    return id;
}

static uint64_t note_mapping(struct pprof *pprof, const struct frame *frame, bool has_line)
{
    unsigned id = frame->object->id;

    if (id >= pprof->mappings.count)
        vec_resize(&pprof->mappings, id + 1);

    struct mapping_entry *entry = &pprof->mappings.items[id];

    if (!entry->object)
        *entry = (struct mapping_entry){frame->object, frame->address, frame->address, false};
    if (frame->address < entry->low)
        entry->low = frame->address;
    if (frame->address > entry->high)
        entry->high = frame->address;
    entry->has_lines |= has_line;
    return id + 1;
}

static uint64_t location_id(struct pprof *pprof, const struct frame *frame)
{
    bool is_mark = frame == &call_frame_incomplete;
    uint64_t id;

    if (!number_of(pprof, &pprof->locations, (uintptr_t)frame, &id))
        return id;

    struct source_line source = frame_source_line(frame, false);
    uint64_t function = function_id(
        pprof, is_mark ? CALL_INCOMPLETE_NAME : function_of_frame(&pprof->names, frame)->name,
        source.path);

    put_number(&pprof->message, LOCATION_ID, id);
    if (frame->object)
        put_number(&pprof->message, LOCATION_MAPPING, note_mapping(pprof, frame, source.path));
    /* pprof wants a caller's address to lie within its call. */
    put_number(&pprof->message, LOCATION_ADDRESS, frame->address - frame->is_return);
    put_number(&pprof->part, LINE_FUNCTION, function);
    put_number(&pprof->part, LINE_NUMBER, source.line);
    put_message(&pprof->message, LOCATION_LINE, &pprof->part);
    put_message(&pprof->out, PROFILE_LOCATION, &pprof->message);
    return id;
}

static void put_label(struct pprof *pprof, struct buffer *out, const char *key, const char *text)
{
    if (!*text)
        return;
    put_string(pprof, &pprof->part, LABEL_KEY, key);
    put_string(pprof, &pprof->part, LABEL_TEXT, text);
    put_message(out, SAMPLE_LABEL, &pprof->part);
}

static void put_id_label(struct pprof *pprof, struct buffer *out, const char *key, int32_t id)
{
    char text[16];

    snprintf(text, sizeof text, "%d", id);
    put_label(pprof, out, key, text);
}

/* The labels that every sample has. A --label with the same key replaces ours. */
static void put_board_labels(struct pprof *pprof, struct buffer *out,
                             const struct option_list *labels)
{
    const char *board = pprof->profile->recording->hostname;
    const char *arch = pprof->profile->recording->arch;

    for (unsigned i = 0; i < labels->count; i++) {
        const char *value = strchr(labels->items[i], '=') + 1;
        const char *key =
            arena_copy(&pprof->arena, labels->items[i], (size_t)(value - 1 - labels->items[i]));

        if (strcmp(key, "board") == 0)
            board = value;
        else if (strcmp(key, "arch") == 0)
            arch = value;
        else
            put_label(pprof, out, key, value);
    }
    put_label(pprof, out, "board", board);
    put_label(pprof, out, "arch", arch);
}

static void put_samples(struct pprof *pprof, const struct buffer *board_labels)
{
    struct buffer sample = {0}, numbers = {0};

    vec_each(row, &pprof->profile->rows) {
        for (unsigned i = 0; i < row->stack->depth; i++)
            buffer_add_uleb(&numbers, location_id(pprof, row->stack->frames[i]));
        if (call_stack_is_incomplete(row->stack))
            buffer_add_uleb(&numbers, location_id(pprof, &call_frame_incomplete));
        put_message(&sample, SAMPLE_LOCATIONS, &numbers);
        buffer_add_uleb(&numbers, row->event->traits.repeats ? 0 : row->weight.samples);
        vec_each(column, &pprof->columns)
            buffer_add_uleb(&numbers, *column == row->event ? row->weight.period : 0);
        put_message(&sample, SAMPLE_VALUES, &numbers);
        put_label(pprof, &sample, "thread", row->task->comm);
        put_id_label(pprof, &sample, "pid", row->task->pid);
        put_id_label(pprof, &sample, "tid", row->task->tid);
        if (pprof->columns.count > 1)
            put_label(pprof, &sample, "event", row->event->name);
        buffer_add(&sample, board_labels->items, board_labels->count);
        put_message(&pprof->out, PROFILE_SAMPLE, &sample);
    }
    vec_deinit(&sample);
    vec_deinit(&numbers);
}

static void put_mapping(struct pprof *pprof, const struct mapping_entry *entry)
{
    struct object *object = entry->object;
    const struct image *image = object_image(object);
    const struct image_segment *segment = image ? image_segment_at(image, entry->low) : NULL;
    uint64_t start = segment                       ? segment->range.address
                     : object->kind == OBJECT_FILE ? 0
                                                   : entry->low;
    uint64_t end = segment ? start + segment->range.size : 0;
    const struct build_id *build_id =
        image && !object->identity.build_id.size ? &image->build_id : &object->identity.build_id;
    struct buffer *out = &pprof->message;
    struct buffer hex = {0};

    text_add_hex(&hex, build_id->bytes, build_id->size);
    put_number(out, MAPPING_ID, object->id + 1);
    put_number(out, MAPPING_START, start);
    put_number(out, MAPPING_LIMIT, end > entry->high ? end : entry->high + 1);
    put_number(out, MAPPING_OFFSET, segment ? segment->offset : 0);
    put_string(pprof, out, MAPPING_FILE, object->path);
    put_string(pprof, out, MAPPING_BUILD_ID, buffer_text(&hex));
    /* Without this, pprof would look for the board's files on the desk. */
    put_number(out, MAPPING_HAS_FUNCTIONS, true);
    put_number(out, MAPPING_HAS_FILES, entry->has_lines);
    put_number(out, MAPPING_HAS_LINES, entry->has_lines);
    put_message(&pprof->out, PROFILE_MAPPING, out);
    vec_deinit(&hex);
}

static bool is_program(const struct object *object)
{
    return object->kind == OBJECT_FILE && !strstr(object->name, ".so");
}

/* pprof takes the first mapping for the program. */
static void put_mappings(struct pprof *pprof)
{
    vec_each(entry, &pprof->mappings)
        if (entry->object && is_program(entry->object))
            put_mapping(pprof, entry);
    vec_each(entry, &pprof->mappings)
        if (entry->object && !is_program(entry->object))
            put_mapping(pprof, entry);
}

/* Profile servers know CPU time as "cpu", which here is the first clock. */
static const char *type_name(const struct pprof *pprof, const struct event *event)
{
    vec_each(column, &pprof->columns)
        if (event_is_sampled_time(*column))
            return *column == event ? "cpu" : event->name;
    return event->name;
}

static void put_type(struct pprof *pprof, unsigned field, const char *name, const char *unit)
{
    put_string(pprof, &pprof->message, TYPE_NAME, name);
    put_string(pprof, &pprof->message, TYPE_UNIT, unit);
    put_message(&pprof->out, field, &pprof->message);
}

static void put_heading(struct pprof *pprof, const struct export_job *job)
{
    const struct profile *profile = pprof->profile;
    uint64_t duration = profile->rows.count ? profile->last_time - profile->first_time : 0;
    uint64_t written = (uint64_t)profile->recording->storage.modified * 1000000000;

    put_type(pprof, PROFILE_SAMPLE_TYPE, "samples", "count");
    vec_each(event, &pprof->columns)
        put_type(pprof, PROFILE_SAMPLE_TYPE, type_name(pprof, *event), amount_unit_name(*event));
    put_number(&pprof->out, PROFILE_TIME, written > duration ? written - duration : 0);
    put_number(&pprof->out, PROFILE_DURATION, duration);
    if (pprof->columns.count) {
        const struct event *first = pprof->columns.items[0];
        struct weight total = event_total(profile, first);

        put_type(pprof, PROFILE_PERIOD_TYPE, type_name(pprof, first), amount_unit_name(first));
        put_number(&pprof->out, PROFILE_PERIOD, total.period / total.samples);
        put_string(pprof, &pprof->out, PROFILE_DEFAULT_SAMPLE_TYPE,
                   export_weighs(job, first) ? type_name(pprof, first) : "samples");
    }
}

bool export_pprof(struct export_job *job, struct error *error)
{
    struct pprof pprof = {.profile = job->profile};
    struct buffer board_labels = {0};

    path_table_init(&pprof.names, FUNCTIONS_BY_NAME);
    shown_events_init(&pprof.columns, job->profile);
    /* The first string must be the empty one. */
    string_index(&pprof, "");
    put_heading(&pprof, job);
    put_board_labels(&pprof, &board_labels, &job->options->labels);
    put_samples(&pprof, &board_labels);
    put_mappings(&pprof);
    notes_each(line, export_notes(job))
        put_string(&pprof, &pprof.out, PROFILE_COMMENT, line);

    bool ok = compress_output(&job->out, &pprof.out, error);

    path_table_deinit(&pprof.names);
    vec_deinit(&board_labels);
    vec_deinit(&pprof.columns);
    vec_deinit(&pprof.mappings);
    table_deinit(&pprof.locations);
    table_deinit(&pprof.functions);
    table_deinit(&pprof.strings);
    arena_deinit(&pprof.arena);
    vec_deinit(&pprof.part);
    vec_deinit(&pprof.message);
    vec_deinit(&pprof.out);
    return ok;
}
