#include "host/view/text/dump.h"

#include <inttypes.h>

#include "host/base/text.h"
#include "host/perfdata/sample_arrays.h"
#include "host/view/common/format.h"
#include "host/view/text/record_stats.h"
#include "host/view/text/record_text.h"

enum { BYTES_IN_A_ROW = 16 };

struct dump {
    FILE *file;
    const struct input *input;
    struct buffer out;
    struct record_stats stats;
};

static void add_bytes(struct buffer *out, const uint8_t *bytes, size_t size)
{
    buffer_printf(out, ".\n. ... raw event: size %zu bytes\n", size);
    for (size_t row = 0; row < size; row += BYTES_IN_A_ROW) {
        size_t count = size - row < BYTES_IN_A_ROW ? size - row : BYTES_IN_A_ROW;

        buffer_add_text(out, ".  ");
        format_hex(out, row, 4, '0');
        buffer_add_text(out, ": ");
        for (size_t i = row; i < row + count; i++) {
            format_char(out, ' ');
            format_hex(out, bytes[i], 2, '0');
        }
        format_repeat(out, ' ', 3 * (BYTES_IN_A_ROW - count) + 2);
        for (size_t i = row; i < row + count; i++)
            format_char(out, (char)(bytes[i] >= ' ' && bytes[i] <= '~' ? bytes[i] : '.'));
        format_repeat(out, ' ', BYTES_IN_A_ROW - count);
        format_char(out, '\n');
    }
}

static void add_read(struct buffer *out, const struct recording *recording,
                     const struct record *record)
{
    uint64_t format = record->event->attr.read_format;

    for (size_t i = 0; i < record_read_count(recording, record); i++) {
        struct read_value counter = record_read_value(recording, record, i);

        if (i)
            buffer_printf(out, "... member       : %s %" PRIu64 "\n",
                          record_counter_event(recording, record, counter)->name, counter.value);
        if (!i && (format & PERF_FORMAT_TOTAL_TIME_ENABLED))
            buffer_printf(out, "... time enabled : %" PRIu64 "\n", counter.time_enabled);
        if (!i && (format & PERF_FORMAT_TOTAL_TIME_RUNNING))
            buffer_printf(out, "... time running : %" PRIu64 "\n", counter.time_running);
        if (format & PERF_FORMAT_ID)
            buffer_printf(out, "... id           : %" PRIu64 "\n", counter.id);
        if (format & PERF_FORMAT_LOST)
            buffer_printf(out, "... lost         : %" PRIu64 "\n", counter.lost);
    }
}

static void add_sample_counters(struct buffer *out, const struct recording *recording,
                                const struct record *record)
{
    uint64_t format = record->event->attr.read_format;
    size_t count = record_read_count(recording, record);

    for (size_t i = 0; i < count; i++) {
        struct read_value counter = record_read_value(recording, record, i);

        if (!i)
            buffer_add_text(out, "... sample_read:\n");
        if (!i && (format & PERF_FORMAT_TOTAL_TIME_ENABLED))
            buffer_printf(out, "...... time enabled %016" PRIx64 "\n", counter.time_enabled);
        if (!i && (format & PERF_FORMAT_TOTAL_TIME_RUNNING))
            buffer_printf(out, "...... time running %016" PRIx64 "\n", counter.time_running);
        if (!i && (format & PERF_FORMAT_GROUP))
            buffer_printf(out, ".... group nr %zu\n", count);
        buffer_printf(out, "..... id %016" PRIx64 ", value %016" PRIx64, counter.id, counter.value);
        if (format & PERF_FORMAT_LOST)
            buffer_printf(out, ", lost %" PRIu64, counter.lost);
        format_char(out, '\n');
    }
}

static void add_sample(struct buffer *out, const struct recording *recording,
                       const struct record *record)
{
    const struct sample_fields *sample = &record->sample;

    if (record->event->attr.sample_type & PERF_SAMPLE_CALLCHAIN)
        buffer_printf(out, "... FP chain: nr:%zu\n",
                      sample->chain_length + sample->stored_chain_length);
    for (size_t i = 0; i < sample->chain_length + sample->stored_chain_length; i++)
        buffer_printf(out, "..... %2zu: %016" PRIx64 "\n", i,
                      sample_chain_entry(recording, record, i));
    if (sample->branches)
        buffer_printf(out, "... branch stack: nr:%zu\n", sample->branch_count);
    for (size_t i = 0; sample->branches && i < sample->branch_count; i++) {
        struct branch_entry branch = sample_branch(recording, record, i);

        buffer_printf(out, "..... %2zu: %016" PRIx64 " -> %016" PRIx64 "\n", i, branch.from,
                      branch.to);
    }
    record_text_registers(out, recording, record, REGISTERS_IN_A_COLUMN);
    record_text_interrupt_registers(out, recording, record, REGISTERS_IN_A_COLUMN);
    if (sample->stack)
        buffer_printf(out, "... ustack: size %zu, offset 0x%zx\n", sample->stack_size,
                      sample_stack_offset(record));
    if (sample->lean)
        buffer_printf(out, "... lean stack: size %u, nr:%u\n", sample->lean->size,
                      sample->lean->word_count);
    for (uint32_t i = 0; sample->lean && i < sample->lean->word_count; i++)
        buffer_printf(out, "..... sp+0x%04x: %016" PRIx64 "\n", sample->lean->words[i].offset,
                      sample->lean->words[i].value);
    add_sample_counters(out, recording, record);
}

static void take_record(void *context, const struct record *record)
{
    struct dump *dump = context;
    const struct recording *recording = dump->input->recording;
    struct buffer *out = &dump->out;

    record_stats_add(&dump->stats, record);
    buffer_printf(out, "\n%#" PRIx64 "@", record->file_offset);
    text_add_clean(out, dump->input->name, SIZE_MAX / 2);
    buffer_printf(out, " [%#zx]: event: %u\n", record->size, record->type);
    add_bytes(out, record->bytes, record->size);
    format_char(out, '\n');
    if (record->cpu != NO_CPU)
        buffer_printf(out, "%d ", record->cpu);
    buffer_printf(out, "%" PRIu64 " %#" PRIx64 " [%#zx]: ", record->time, record->file_offset,
                  record->size);
    record_text_summary(out, recording, record);
    format_char(out, '\n');
    if (record->event && record->type == PERF_RECORD_READ)
        add_read(out, recording, record);
    if (record->event && record->type == PERF_RECORD_SAMPLE)
        add_sample(out, recording, record);
    format_drain(out, dump->file);
}

static void take_sample(void *context, const struct resolved_sample *sample)
{
    struct dump *dump = context;
    const struct object *object = sample->stack->leaf->object;

    if (sample->event == sample->record->event && !sample->event->derived)
        buffer_printf(&dump->out, " ... thread: %s:%d\n ...... dso: %s\n", sample->task->comm,
                      sample->task->tid, object ? object->path : "<not found>");
}

bool dump_print(FILE *file, struct input *input, struct error *error)
{
    struct dump dump = {.file = file, .input = input};
    struct pipeline_sink sink = {.record = take_record, .sample = take_sample, .context = &dump};
    bool done = input_run(input, &sink, error);

    format_flush(&dump.out, file);
    if (done)
        record_stats_print(file, &dump.stats, input->recording);
    record_stats_deinit(&dump.stats);
    vec_deinit(&dump.out);
    return done;
}
