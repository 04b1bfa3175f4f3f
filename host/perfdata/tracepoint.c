#include "host/perfdata/tracepoint.h"

#include "host/base/memory.h"
#include "host/base/text.h"
#include "host/perfdata/tracepoint_check.h"
#include "shared/cursor.h"

/* libtraceevent trusts the 16-bit offset and length of a field of variable size, so it gets a copy
 * with room for the largest of both, and a NUL after that. */
enum { RECORD_MAX = 1 << 16, COPY_SIZE = 3 * RECORD_MAX + TRACEPOINT_READ_MAX };

struct tracepoints {
    const struct recording *recording;
    kernel_function_fn *find_function;
    void *context;
    struct tep_handle *formats;
    size_t parsed; /* How many of the recording's formats. */
    struct trace_seq text;
    uint8_t copy[COPY_SIZE];
};

static char *name_kernel_address(void *context, unsigned long long *address, char **module)
{
    const struct tracepoints *tracepoints = context;
    uint64_t start;
    const char *name = tracepoints->find_function(tracepoints->context, *address, &start);

    if (!name)
        return NULL;
    *address = start;
    *module = NULL;
    return (char *)name;
}

struct tracepoints *tracepoints_create(const struct recording *recording,
                                       kernel_function_fn *find_function, void *context)
{
    struct tracepoints *tracepoints = memory_alloc(1, sizeof *tracepoints);
    struct tep_handle *formats = memory_require(tep_alloc());

    tracepoints->recording = recording;
    tracepoints->find_function = find_function;
    tracepoints->context = context;
    tracepoints->formats = formats;
    tep_set_loglevel(TEP_LOG_NONE);
    tep_set_file_bigendian(formats, recording->big_endian ? TEP_BIG_ENDIAN : TEP_LITTLE_ENDIAN);
    tep_set_local_bigendian(formats, NATIVE_BIG_ENDIAN ? TEP_BIG_ENDIAN : TEP_LITTLE_ENDIAN);
    tep_set_long_size(formats, recording->word_size == 4 ? 4 : 8);
    if (find_function)
        tep_set_function_resolver(formats, name_kernel_address, tracepoints);
    trace_seq_init(&tracepoints->text);
    return tracepoints;
}

void tracepoints_destroy(struct tracepoints *tracepoints)
{
    if (!tracepoints)
        return;
    trace_seq_destroy(&tracepoints->text);
    tep_free(tracepoints->formats);
    free(tracepoints);
}

static struct tep_event *find_format(struct tracepoints *tracepoints, const struct event *event)
{
    const struct recording *recording = tracepoints->recording;

    for (; tracepoints->parsed < recording->tracepoint_formats.count; tracepoints->parsed++) {
        const char *text = recording->tracepoint_formats.items[tracepoints->parsed];
        size_t length = tracepoint_safe_length(text);

        if (length)
            tep_parse_event(tracepoints->formats, text, length,
                            recording->tracepoint_systems.items[tracepoints->parsed]);
    }
    if (event->attr.type != PERF_TYPE_TRACEPOINT || !tep_get_events_count(tracepoints->formats))
        return NULL;
    return tep_find_event(tracepoints->formats, (int)event->attr.config);
}

void tracepoints_describe(struct tracepoints *tracepoints, struct buffer *out,
                          const struct record *sample)
{
    size_t size = sample->sample.raw_size;
    struct tep_event *format = find_format(tracepoints, sample->event);
    struct tep_record record = {.data = tracepoints->copy, .size = (int)size};

    if (!format) {
        buffer_add_text(out, "[the recording has no format for this tracepoint]");
        return;
    }
    if (!size || size > RECORD_MAX || !tracepoint_fields_fit(format, size)) {
        buffer_add_text(out, "[the sample is shorter than this tracepoint's format]");
        return;
    }
    memcpy(tracepoints->copy, sample->sample.raw, size);
    trace_seq_reset(&tracepoints->text);
    /* The library picks the format by the type in the data, which needn't be the one checked. */
    if (format->format.common_fields &&
        tep_data_type(tracepoints->formats, &record) == format->id &&
        tracepoint_prints_safely(format, record.data))
        tep_print_event(tracepoints->formats, &tracepoints->text, &record, "%s", TEP_PRINT_INFO);
    else
        tep_print_fields(&tracepoints->text, record.data, record.size, format);
    memset(tracepoints->copy, 0, size);

    size_t length = tracepoints->text.len;

    while (length && tracepoints->text.buffer[length - 1] == '\n')
        length--;
    text_add_clean(out, tracepoints->text.buffer, length);
}

struct tracepoint_field tracepoints_find_field(struct tracepoints *tracepoints,
                                               const struct event *event, const char *name)
{
    struct tep_event *format = find_format(tracepoints, event);
    const struct tep_format_field *field = format ? tep_find_field(format, name) : NULL;

    if (!field || field->offset < 0 || field->offset >= RECORD_MAX ||
        (field->size != 1 && field->size != 2 && field->size != 4 && field->size != 8))
        return (struct tracepoint_field){0};
    return (struct tracepoint_field){(uint16_t)field->offset, (uint16_t)field->size};
}

bool tracepoint_has(const struct record *sample, struct tracepoint_field field)
{
    return field.size && (size_t)field.offset + field.size <= sample->sample.raw_size;
}

uint64_t tracepoint_number(const struct recording *recording, const struct record *sample,
                           struct tracepoint_field field)
{
    if (!tracepoint_has(sample, field))
        return 0;

    struct cursor in =
        cursor_over(sample->sample.raw + field.offset, field.size, recording->big_endian);

    return field.size == 1   ? cursor_u8(&in)
           : field.size == 2 ? cursor_u16(&in)
                             : cursor_word(&in, field.size);
}

bool tracepoints_field_names(struct tracepoints *tracepoints, struct buffer *out,
                             const struct event *event)
{
    const struct tep_event *format = find_format(tracepoints, event);

    if (!format)
        return false;
    for (const struct tep_format_field *field = format->format.fields; field; field = field->next) {
        text_add_clean(out, field->name, strlen(field->name));
        buffer_add_text(out, field->next ? "," : "");
    }
    return true;
}
