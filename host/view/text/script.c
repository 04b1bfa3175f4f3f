#include "host/view/text/script.h"

#include "host/base/memory.h"
#include "host/perfdata/data_source.h"
#include "host/perfdata/tracepoint.h"
#include "host/profile/histogram.h"
#include "host/view/common/format.h"
#include "host/view/common/parallel_text.h"
#include "host/view/text/record_text.h"

enum { COMM_WIDTH = 16, ID_WIDTH = 5, PERIOD_WIDTH = 10, ADDRESS_WIDTH = 16, SECONDS_WIDTH = 5 };

/* How one event's samples look. */
struct script_layout {
    unsigned fields;
    bool chains;
};

struct script {
    FILE *file;
    const struct recording *recording;
    struct pipeline *pipeline;
    struct script_style style;
    struct buffer out;
    struct parallel_text *writer;
    struct buffer line_start;
    VEC(struct script_layout) layouts; /* By event. */
    size_t name_width, source_width;
    struct tracepoints *tracepoints;
    uint64_t origin;
    bool started, has_lines, chain_before;
};

static struct script_layout *layout_of(struct script *script, const struct event *event)
{
    while (script->layouts.count < script->recording->events.count) {
        const struct event *next = script->recording->events.items[script->layouts.count];
        struct script_layout layout = {
            .fields = script_fields_of(&script->style.fields, script->recording, next)};

        if (script->style.lines)
            layout.fields = FIELD_IP | FIELD_SYM | FIELD_DSO;
        layout.chains =
            event_has_callers(next) && !script->style.hide_chains && (layout.fields & FIELD_IP);
        if (!next->traits.repeats && strlen(next->name) > script->name_width)
            script->name_width = strlen(next->name);
        vec_push(&script->layouts, layout);
    }
    return &script->layouts.items[event->index];
}

static void add_source_line(const struct script *script, struct buffer *out,
                            const struct frame *frame, bool innermost)
{
    struct source_line line = frame_source_line(frame, innermost);

    if (line.name) {
        buffer_printf(out, "\n  %s:%u", script->style.full_source_paths ? line.path : line.name,
                      line.line);
    } else if (frame->object) {
        buffer_printf(out, "\n  %s[", frame->object->name);
        format_hex(out, frame->address, 0, ' ');
        format_char(out, ']');
    }
}

static void add_symbol_fields(struct buffer *out, const struct frame *frame, unsigned fields)
{
    const struct symbol *symbol = frame->symbol;

    if (fields & FIELD_SYM) {
        format_char(out, ' ');
        buffer_add_text(out, frame == &call_frame_incomplete ? CALL_INCOMPLETE_NAME
                             : symbol                        ? symbol->name
                                                             : "[unknown]");
    }
    /* A function without a name is called by an offset already. */
    if ((fields & FIELD_SYM) && (fields & FIELD_SYMOFF) && symbol && !symbol->unnamed) {
        /* An inlined function has no start address, so the offset is from the function that
         * contains it. */
        const struct symbol *host =
            symbol->inlined ? object_symbol(frame->object, frame->address - frame->is_return)
                            : symbol;

        buffer_add_text(out, "+0x");
        format_hex(out, host ? frame->address - host->start : 0, 0, ' ');
    }
    if (symbol && symbol->inlined) {
        buffer_add_text(out, " (inlined)");
    } else if (fields & (FIELD_DSO | FIELD_DSOFF)) {
        buffer_add_text(out, " (");
        buffer_add_text(out, frame->object ? frame->object->path : "[unknown]");
        if ((fields & FIELD_DSOFF) && frame->object) {
            buffer_add_text(out, "+0x");
            format_hex(out, frame->offset, 0, ' ');
        }
        format_char(out, ')');
    }
}

static void add_frame(struct script *script, const struct script_layout *layout,
                      const struct frame *frame)
{
    struct buffer *out = &script->out;
    bool lines = script->style.lines;

    if (layout->chains) {
        if (!lines)
            format_char(out, '\t');
        format_hex(out, frame->offset, lines ? 0 : ADDRESS_WIDTH, ' ');
    }
    add_symbol_fields(out, frame, layout->fields);
    if (layout->fields & FIELD_SRCLINE)
        add_source_line(script, out, frame, !layout->chains);
    if (layout->chains)
        format_char(out, '\n');
}

/* Most of the text is these lines. */
struct chain_line {
    struct frame frame;
    unsigned fields;
};

static void fill_chain_line(const void *context, struct buffer *out, const void *hole)
{
    const struct chain_line *line = hole;

    (void)context;
    format_char(out, '\t');
    format_hex(out, line->frame.offset, ADDRESS_WIDTH, ' ');
    add_symbol_fields(out, &line->frame, line->fields);
    format_char(out, '\n');
}

/* Source lines and inlined calls ask the object, which only this thread may do. */
static void add_chain_line(struct script *script, const struct script_layout *layout,
                           const struct frame *frame)
{
    if (layout->fields & FIELD_SRCLINE || frame == &call_frame_incomplete ||
        (script->style.has_inlines && frame->symbol && frame->symbol->inlined))
        add_frame(script, layout, frame);
    else
        parallel_text_add_hole(script->writer, &(struct chain_line){*frame, layout->fields});
}

static uint64_t shown_time(struct script *script, uint64_t time)
{
    if (script->style.clock == TIME_AS_RECORDED || !time)
        return time;
    if (!script->started)
        script->origin = time;
    script->started = true;

    uint64_t shown = time > script->origin ? time - script->origin : 0;

    if (script->style.clock == TIME_SINCE_PREVIOUS)
        script->origin = time;
    return shown;
}

static void add_cpu(struct buffer *out, int32_t cpu)
{
    if (cpu < 0) {
        buffer_printf(out, "[%03d] ", cpu);
        return;
    }
    format_char(out, '[');
    format_decimal(out, (uint64_t)cpu, 3, '0');
    buffer_add_text(out, "] ");
}

static void add_mode(struct buffer *out, uint16_t misc)
{
    static const char *const modes[PERF_RECORD_MISC_CPUMODE_MASK + 1] = {"",  "K", "U", "H",
                                                                         "G", "g", "",  ""};

    buffer_printf(out, "%-6s", modes[misc & PERF_RECORD_MISC_CPUMODE_MASK]);
}

/* The start of a sample's line: the task, the CPU and the time. */
static void add_start(struct script *script, const struct script_layout *layout,
                      const struct resolved_sample *sample)
{
    struct buffer *out = &script->out;
    unsigned fields = layout->fields;

    if ((fields & FIELD_COMM) && script->style.latency) {
        buffer_printf(out, "%8.8s ", sample->task->comm);
    } else if (fields & FIELD_COMM) {
        format_text(out, sample->task->comm, layout->chains ? 0 : COMM_WIDTH);
        format_char(out, ' ');
    }
    if (fields & (FIELD_PID | FIELD_TID)) {
        format_signed(out, fields & FIELD_PID ? sample->task->pid : sample->task->tid, ID_WIDTH);
        if ((fields & FIELD_PID) && (fields & FIELD_TID)) {
            format_char(out, '/');

            size_t start = out->count;

            format_signed(out, sample->task->tid, 0);
            format_pad(out, start, ID_WIDTH);
        }
        format_char(out, ' ');
    }
    if ((fields & FIELD_CPU) && script->style.latency)
        buffer_printf(out, "%3d ", sample->cpu);
    else if (fields & FIELD_CPU)
        add_cpu(out, sample->cpu);
    if (fields & FIELD_MISC)
        add_mode(out, sample->record->misc);
    if (fields & FIELD_TIME) {
        format_time(out, shown_time(script, sample->time), SECONDS_WIDTH,
                    script->style.nanoseconds);
        buffer_add(out, ": ", 2);
    }
}

static const char *find_kernel_function(void *pipeline, uint64_t address, uint64_t *start)
{
    const struct frame *frame = pipeline_kernel_frame(pipeline, address);

    if (!frame->symbol)
        return NULL;
    *start = address - (frame->address - frame->symbol->start);
    return frame->symbol->name;
}

/* In the form that most tracepoints give theirs. */
static void add_derived_fields(struct buffer *out, const struct resolved_sample *sample)
{
    for (size_t i = 0; i < sample->event->field_count; i++) {
        const struct event_field *field = &sample->event->fields[i];

        buffer_printf(out, "%s%s=%s", i ? " " : "", field->name, field->is_address ? "0x" : "");
        if (field->is_address)
            format_hex(out, sample->fields[i], 0, ' ');
        else
            format_decimal(out, sample->fields[i], 0, ' ');
    }
}

static void add_trace(struct script *script, const struct resolved_sample *sample)
{
    add_derived_fields(&script->out, sample);
    if (sample->event->attr.type != PERF_TYPE_TRACEPOINT ||
        sample->record->event != sample->event || !sample->record->sample.raw)
        return;
    if (!script->tracepoints)
        script->tracepoints =
            tracepoints_create(script->recording, find_kernel_function, script->pipeline);
    tracepoints_describe(script->tracepoints, &script->out, sample->record);
}

static bool is_page_fault(const struct perf_event_attr *attr)
{
    return attr->type == PERF_TYPE_SOFTWARE && (attr->config == PERF_COUNT_SW_PAGE_FAULTS ||
                                                attr->config == PERF_COUNT_SW_PAGE_FAULTS_MIN ||
                                                attr->config == PERF_COUNT_SW_PAGE_FAULTS_MAJ);
}

/* As in perf, only a page fault's address is named. */
static void add_data_address(struct script *script, const struct resolved_sample *sample,
                             unsigned fields)
{
    struct buffer *out = &script->out;

    format_hex(out, sample->record->sample.address, ADDRESS_WIDTH, ' ');
    if (!script->style.names_data || !is_page_fault(&sample->event->attr))
        return;

    struct data_location location = pipeline_data_access(script->pipeline, sample->record).location;

    if (fields & FIELD_SYM)
        buffer_printf(out, " %s", location.symbol.name ? location.symbol.name : "[unknown]");
    if ((fields & FIELD_SYM) && (fields & FIELD_SYMOFF) && location.symbol.name) {
        buffer_add_text(out, "+0x");
        format_hex(out, location.symbol.offset, 0, ' ');
    }
    if (fields & FIELD_DSO)
        buffer_printf(out, " (%s)", location.region ? location.region->path : "[unknown]");
}

static void add_data_source(struct script *script, const struct resolved_sample *sample,
                            unsigned fields)
{
    struct memory_fields memory = record_memory_fields(script->recording, sample->record);
    struct buffer *out = &script->out;
    size_t start = out->count;

    if (fields & FIELD_DATA_SRC) {
        format_hex(out, memory.data_source, ADDRESS_WIDTH, ' ');
        format_char(out, ' ');
        data_source_print(out, data_source_decode(memory.data_source));
        /* It is as wide as the widest so far. */
        format_pad(out, start, script->source_width);
        script->source_width = out->count - start;
    }
    if (fields & FIELD_WEIGHT)
        format_decimal(out, memory.weight, ADDRESS_WIDTH, ' ');
    if (fields & FIELD_INS_LAT)
        format_decimal(out, memory.instruction_latency, ADDRESS_WIDTH, ' ');
}

/* The number of frames to print. A truncated stack has one more, for its mark. */
static unsigned chain_length(const struct script *script, const struct stack *stack)
{
    unsigned length = stack->depth + call_stack_is_incomplete(stack);
    uint64_t most = script->style.max_stack;

    return most && most < length ? (unsigned)most : length;
}

static const struct frame *chain_frame(const struct stack *stack, unsigned index)
{
    return index < stack->depth ? stack->frames[index] : &call_frame_incomplete;
}

static void print_sample(struct script *script, const struct script_layout *layout,
                         const struct resolved_sample *sample)
{
    struct buffer *out = &script->out;
    unsigned fields = layout->fields;

    add_start(script, layout, sample);
    if (fields & FIELD_PERIOD) {
        format_decimal(out, sample->period, PERIOD_WIDTH, ' ');
        format_char(out, ' ');
    }
    if (fields & FIELD_EVENT) {
        format_text(out, sample->event->name, script->name_width);
        buffer_add(out, ": ", 2);
    }
    if (fields & FIELD_TRACE)
        add_trace(script, sample);
    if (fields & FIELD_ADDR)
        add_data_address(script, sample, fields);
    if (fields & (FIELD_DATA_SRC | FIELD_WEIGHT | FIELD_INS_LAT))
        add_data_source(script, sample, fields);
    if (layout->chains) {
        format_char(out, '\n');
        for (unsigned i = 0, length = chain_length(script, sample->stack); i < length; i++)
            add_chain_line(script, layout, chain_frame(sample->stack, i));
    } else if (fields & FIELD_IP) {
        format_char(out, ' ');
        format_hex(out, sample->record->sample.ip, ADDRESS_WIDTH, ' ');
        add_frame(script, layout, sample->stack->leaf);
    }
    if (fields & FIELD_IREGS)
        record_text_interrupt_registers(out, script->recording, sample->record,
                                        REGISTERS_IN_A_LINE);
    if (fields & FIELD_UREGS)
        record_text_registers(out, script->recording, sample->record, REGISTERS_IN_A_LINE);
    if (fields & FIELD_PHYS_ADDR)
        format_hex(out, record_memory_fields(script->recording, sample->record).physical_address,
                   ADDRESS_WIDTH, ' ');
    format_char(out, '\n');
}

static void start_lines(struct script *script, const struct resolved_sample *sample)
{
    struct buffer *start = &script->line_start;

    start->count = 0;
    buffer_add_text(start, sample->task->comm);
    format_char(start, '-');
    format_signed(start, sample->task->pid, 0);
    format_char(start, ' ');
    if (sample->cpu != NO_CPU)
        add_cpu(start, sample->cpu);
    format_time(start, shown_time(script, sample->time), 0, script->style.nanoseconds);
    buffer_add(start, ": ", 2);
    buffer_add_text(start, sample->event->name);
    buffer_add(start, ": ", 2);
}

static void print_lines(struct script *script, const struct script_layout *layout,
                        const struct resolved_sample *sample)
{
    unsigned length = layout->chains ? chain_length(script, sample->stack) : 1;
    bool is_first = true;

    start_lines(script, sample);
    for (unsigned i = 0; i < length; i++) {
        const struct frame *frame =
            layout->chains ? chain_frame(sample->stack, i) : sample->stack->leaf;

        if (!frame->symbol && !script->style.show_unresolved)
            continue;
        if (is_first && (script->chain_before || (layout->chains && script->has_lines)))
            format_char(&script->out, '\n');
        is_first = false;
        script->has_lines = true;
        script->chain_before = layout->chains;
        buffer_add(&script->out, script->line_start.items, script->line_start.count);
        if (!layout->chains)
            format_hex(&script->out, sample->record->sample.ip, 0, ' ');
        add_frame(script, layout, frame);
        if (!layout->chains)
            format_char(&script->out, '\n');
    }
}

static void take_sample(void *context, const struct resolved_sample *sample)
{
    struct script *script = context;
    struct script_layout *layout = layout_of(script, sample->event);

    if (sample->event->traits.repeats && !script->style.show_repeats)
        return;
    if (script->style.lines)
        print_lines(script, layout, sample);
    else if (layout->fields)
        print_sample(script, layout, sample);
    parallel_text_drain(script->writer);
}

static void take_record(void *context, const struct record *record)
{
    struct script *script = context;

    /* A recorder at the other end of a pipe may now be silent for long. */
    if (record->type == RECORD_FINISHED_ROUND && script->recording->storage.pipe_mode) {
        parallel_text_flush(script->writer);
        fflush(script->file);
    }
    if (record->type >= RECORD_FIRST_OF_RECORDER ||
        !(script->style.record_types >> record->type & 1))
        return;

    const struct event *event = record->event ? record->event : script->recording->events.items[0];

    struct task task = {.pid = record->pid,
                        .tid = record->tid,
                        .comm = pipeline_comm(script->pipeline, record->pid, record->tid)};
    struct resolved_sample sample = {
        .record = record, .task = &task, .time = record->time, .cpu = record->cpu};

    add_start(script, layout_of(script, event), &sample);
    record_text_summary(&script->out, script->recording, record);
    format_char(&script->out, '\n');
    parallel_text_drain(script->writer);
}

struct script *script_create(FILE *file, const struct recording *recording,
                             struct pipeline *pipeline, const struct script_style *style)
{
    static const struct hole_type chain_line = {fill_chain_line, sizeof(struct chain_line)};
    struct script *script = memory_alloc(1, sizeof *script);

    *script = (struct script){
        .file = file, .recording = recording, .pipeline = pipeline, .style = *style};
    script->writer = parallel_text_create(&script->out, file, &chain_line, NULL, style->threads);
    return script;
}

void script_destroy(struct script *script)
{
    parallel_text_destroy(script->writer);
    vec_deinit(&script->layouts);
    vec_deinit(&script->out);
    vec_deinit(&script->line_start);
    tracepoints_destroy(script->tracepoints);
    free(script);
}

struct pipeline_sink script_sink(struct script *script)
{
    bool sees_records = script->style.record_types || script->recording->storage.pipe_mode;

    return (struct pipeline_sink){
        .record = sees_records ? take_record : NULL, .sample = take_sample, .context = script};
}
