#include "host/view/text/script.h"

#include "host/base/memory.h"
#include "host/perfdata/data_source.h"
#include "host/perfdata/tracepoint.h"
#include "host/profile/histogram.h"
#include "host/view/common/format.h"
#include "host/view/common/parallel_text.h"
#include "host/view/text/record_text.h"
#include "host/view/text/script_frame.h"

enum { COMM_WIDTH = 16, ID_WIDTH = 5, PERIOD_WIDTH = 10, ADDRESS_WIDTH = 16, SECONDS_WIDTH = 5 };

/* How one event's samples look. */
struct script_layout {
    unsigned fields;
    bool chains;
};

enum { START_TEXTS = 64 };

/* How the last line of a thread began. Its next one nearly always differs only in the decimals of
 * the time. */
struct start_text {
    struct start_key {
        const char *comm;
        uint64_t seconds;
        int32_t pid, tid, cpu;
        uint32_t misc, fields, chains;
    } key;
    struct buffer text;
};

/* The period and the event of the last line. */
struct event_text {
    const char *name;
    uint64_t period;
    size_t name_width;
    unsigned fields;
    struct buffer text;
};

struct script {
    FILE *file;
    const struct recording *recording;
    struct pipeline *pipeline;
    struct script_style style;
    struct buffer out;
    struct parallel_text *writer;
    struct buffer line_start;
    struct start_text start_texts[START_TEXTS];
    struct event_text event_text;
    VEC(struct script_layout) layouts; /* By event. */
    size_t name_width, source_width;
    struct tracepoints *tracepoints;
    uint64_t origin;
    bool started, has_lines, chain_before;
};

static void add_layouts(struct script *script)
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
}

static inline struct script_layout *layout_of(struct script *script, const struct event *event)
{
    if (script->layouts.count < script->recording->events.count)
        add_layouts(script);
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

static inline struct script_frame *add_frame_hole(struct script *script, unsigned fields,
                                                  const struct frame *frame)
{
    struct script_frame *hole = parallel_text_add_hole(script->writer);

    script_frame_init(hole, frame, fields, script->style.has_inlines);
    return hole;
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
    add_frame_hole(script, layout->fields, frame);
    if (layout->fields & FIELD_SRCLINE)
        add_source_line(script, out, frame, !layout->chains);
    if (layout->chains)
        format_char(out, '\n');
}

/* Source lines ask the object, which only this thread may do. */
static inline void add_chain_line(struct script *script, const struct script_layout *layout,
                                  const struct frame *frame)
{
    if (layout->fields & FIELD_SRCLINE)
        add_frame(script, layout, frame);
    else
        add_frame_hole(script, layout->fields, frame)->is_chain_line = true;
}

static inline uint64_t shown_time(struct script *script, uint64_t time)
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

static void format_start(const struct script *script, struct buffer *out,
                         const struct script_layout *layout, const struct resolved_sample *sample,
                         uint64_t time)
{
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
        format_time(out, time, SECONDS_WIDTH, script->style.nanoseconds);
        buffer_add_text(out, ": ");
    }
}

static inline bool is_same_start(const struct start_key *a, const struct start_key *b)
{
    return a->comm == b->comm && a->seconds == b->seconds && a->pid == b->pid && a->tid == b->tid &&
           a->cpu == b->cpu && a->misc == b->misc && a->fields == b->fields &&
           a->chains == b->chains;
}

/* The start of a sample's line: the task, the CPU and the time. */
static inline void add_start(struct script *script, const struct script_layout *layout,
                             const struct resolved_sample *sample)
{
    const struct task *task = sample->task;
    struct buffer *out = &script->out;
    unsigned fields = layout->fields;
    uint64_t time = fields & FIELD_TIME ? shown_time(script, sample->time) : 0;
    struct start_text *start = &script->start_texts[(uint32_t)task->tid % START_TEXTS];
    const struct start_key key = {.comm = task->comm,
                                  .seconds = time / 1000000000,
                                  .pid = task->pid,
                                  .tid = task->tid,
                                  .cpu = sample->cpu,
                                  .misc = fields & FIELD_MISC ? sample->record->misc : 0,
                                  .fields = fields,
                                  .chains = layout->chains};

    if (!is_same_start(&start->key, &key)) {
        start->key = key;
        start->text.count = 0;
        format_start(script, &start->text, layout, sample, time);
    }
    buffer_add(out, start->text.items, start->text.count);
    if (fields & FIELD_TIME)
        format_decimals_before(out->items + out->count - strlen(": "), time,
                               script->style.nanoseconds);
}

static inline void add_period_and_event(struct script *script, unsigned fields,
                                        const struct resolved_sample *sample)
{
    struct event_text *last = &script->event_text;
    struct buffer *text = &last->text;

    if (last->period != sample->period || last->name != sample->event->name ||
        last->name_width != script->name_width || last->fields != fields) {
        *last = (struct event_text){sample->event->name, sample->period, script->name_width, fields,
                                    *text};
        text->count = 0;
        if (fields & FIELD_PERIOD) {
            format_decimal(text, sample->period, PERIOD_WIDTH, ' ');
            format_char(text, ' ');
        }
        if (fields & FIELD_EVENT) {
            format_text(text, sample->event->name, script->name_width);
            buffer_add_text(text, ": ");
        }
    }
    buffer_add(&script->out, text->items, text->count);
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
    add_period_and_event(script, fields, sample);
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
    struct script *script = memory_alloc(1, sizeof *script);

    *script = (struct script){
        .file = file, .recording = recording, .pipeline = pipeline, .style = *style};
    script->writer =
        parallel_text_create(&script->out, file, &script_frame_hole, NULL, style->threads);
    return script;
}

void script_destroy(struct script *script)
{
    parallel_text_destroy(script->writer);
    for (size_t i = 0; i < START_TEXTS; i++)
        vec_deinit(&script->start_texts[i].text);
    vec_deinit(&script->event_text.text);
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
