/* An SVG with a row for each CPU and for each thread. What is narrower than a pixel is merged, so
 * the file's size depends on its width and its rows, and not on the number of switches. */
#include <inttypes.h>
#include <sys/param.h>

#include "host/analysis/schedule.h"
#include "host/base/text.h"
#include "host/base/words.h"
#include "host/profile/notes.h"
#include "host/view/common/format.h"
#include "host/view/sched/sched.h"

enum {
    LABEL_WIDTH = 170,
    MARGIN = 10,
    TOP = 56,
    ROW_HEIGHT = 18,
    BAR_HEIGHT = 14,
    LETTER_WIDTH = 7
};

/* The first three are those of enum span_state. */
enum paint {
    PAINT_RUNNING,
    PAINT_READY,
    PAINT_BLOCKED,
    PAINT_IO,
    PAINT_MARKED,
    PAINT_LOST,
    PAINTS
};

static const struct {
    const char *class, *meaning, *colour;
} paints[PAINTS] = {
    {"running", "running", "#3b6fc9"},    {"ready", "waiting for a CPU", "#f0b429"},
    {"blocked", "asleep", "#e4e7eb"},     {"io", "blocked on I/O", "#d64545"},
    {"marked", "highlighted", "#9446ed"}, {"lost", "records lost", "#616e7c"},
};

struct chart_row {
    const struct sched_thread *thread;
    uint64_t run_time;
};

struct bar {
    uint64_t start, end;
    enum paint paint;
    const struct sched_thread *thread;
    const struct sched_span *span; /* NULL in a CPU's row. */
};

struct chart {
    const struct timechart_style *style;
    const struct filter *filter;
    struct schedule *schedule;
    struct buffer out, wakeups; /* The latter lie on top. */
    uint64_t from, to, pixel;   /* The last is in nanoseconds. */
    uint64_t marked_length;     /* Of --highlight, if that is a number. */
    VEC(struct chart_row) rows;
    VEC(unsigned) row_of_thread; /* Its y, or 0. */
    unsigned y;
    /* Narrow bars that wait to be merged, and their time in each paint. */
    struct bar merged;
    uint64_t merged_count, merged_times[PAINTS];
};

static double x_of(const struct chart *chart, uint64_t time)
{
    return LABEL_WIDTH + (double)(time - chart->from) / (double)(chart->to - chart->from) *
                             (double)chart->style->width;
}

static void add_thread_name(struct buffer *out, const struct sched_thread *thread)
{
    text_add_xml(out, thread->comm);
    buffer_printf(out, " %d", thread->tid);
}

static void add_details(struct buffer *out, const struct sched_span *span)
{
    char spare[24];

    if (span->state == SPAN_RUNNING && span->cpu != NO_CPU)
        buffer_printf(out, " on CPU %d", span->cpu);
    if (span->woken_by == WAKER_INTERRUPT)
        buffer_add_text(out, ", woken by an interrupt");
    if (span->waker) {
        buffer_add_text(out, ", woken by ");
        add_thread_name(out, span->waker);
    }
    for (unsigned i = 0; span->stack && span->stack->depth > 1 && i < MIN(span->stack->depth, 16);
         i++) {
        format_char(out, '\n');
        text_add_xml(out, frame_name(span->stack->frames[i], spare));
    }
}

static void draw_wakeup(struct chart *chart, const struct bar *bar)
{
    unsigned from = chart->row_of_thread.items[bar->span->waker->index];
    double x = x_of(chart, bar->end);

    if (from && bar->end == bar->span->end)
        buffer_printf(&chart->wakeups, "<path class=\"wakeup\" d=\"M%.2f %uV%u\"/>\n", x,
                      from + BAR_HEIGHT / 2, chart->y + BAR_HEIGHT / 2);
}

static void draw_bar(struct chart *chart, const struct bar *bar, uint64_t count)
{
    struct buffer *out = &chart->out;
    double x = x_of(chart, bar->start), width = x_of(chart, bar->end) - x;

    buffer_printf(out,
                  "<rect class=\"%s\" x=\"%.2f\" y=\"%u\" width=\"%.2f\" height=\"%d\"><title>",
                  paints[bar->paint].class, x, chart->y, MAX(width, 0.25), BAR_HEIGHT);
    if (count > 1) {
        buffer_printf(out, "%" PRIu64 " spans, mostly ", count);
    } else if (bar->thread) {
        add_thread_name(out, bar->thread);
        buffer_add_text(out, ": ");
    }
    buffer_printf(out, "%s for %.3f ms from ", paints[bar->paint].meaning,
                  (double)(bar->end - bar->start) / 1e6);
    format_time(out, bar->start, 0, false);
    if (count == 1 && bar->span)
        add_details(out, bar->span);
    buffer_add_text(out, "</title></rect>\n");
    if (count == 1 && bar->span && bar->span->waker)
        draw_wakeup(chart, bar);
    if (count == 1 && !bar->span && bar->thread &&
        width > (double)(LETTER_WIDTH * strlen(bar->thread->comm))) {
        buffer_printf(out, "<text class=\"inside\" x=\"%.2f\" y=\"%u\">", x + 2, chart->y + 11);
        text_add_xml(out, bar->thread->comm);
        buffer_add_text(out, "</text>\n");
    }
}

/* In the paint that has most of their time, but a highlight always shows. */
static void draw_merged(struct chart *chart)
{
    const uint64_t *times = chart->merged_times;

    if (!chart->merged_count)
        return;
    for (enum paint paint = 0; paint < PAINTS; paint++)
        if (times[paint] > times[chart->merged.paint])
            chart->merged.paint = paint;
    if (times[PAINT_MARKED])
        chart->merged.paint = PAINT_MARKED;
    draw_bar(chart, &chart->merged, chart->merged_count);
    chart->merged_count = 0;
    memset(chart->merged_times, 0, sizeof chart->merged_times);
}

static bool is_marked(const struct chart *chart, const struct bar *bar)
{
    const char *highlight = chart->style->highlight;

    return highlight && bar->paint == PAINT_RUNNING &&
           (chart->marked_length ? bar->end - bar->start >= chart->marked_length
                                 : strcmp(bar->thread->comm, highlight) == 0);
}

static void add_bar(struct chart *chart, struct bar bar)
{
    if (is_marked(chart, &bar))
        bar.paint = PAINT_MARKED;
    bar.start = MAX(bar.start, chart->from);
    bar.end = MIN(bar.end, chart->to);
    if (bar.end <= bar.start)
        return;
    if (bar.end - chart->merged.start > chart->pixel)
        draw_merged(chart);
    if (!chart->merged_count++)
        chart->merged = bar;
    chart->merged.end = bar.end;
    chart->merged_times[bar.paint] += bar.end - bar.start;
}

static void end_row(struct chart *chart)
{
    draw_merged(chart);
    buffer_add_text(&chart->out, "</g>\n");
    chart->y += ROW_HEIGHT;
}

static void start_row(struct chart *chart)
{
    buffer_printf(&chart->out, "<g><text x=\"%d\" y=\"%u\">", MARGIN, chart->y + 11);
}

static bool is_named(const char *list, const struct sched_thread *thread)
{
    for (size_t length; (length = word_next(&list)); list += length) {
        uint64_t pid;

        if (word_is(thread->comm, list, length) ||
            (options_number(list, &pid) == list + length && pid == (uint32_t)thread->pid))
            return true;
    }
    return false;
}

static bool shows_thread(const struct chart *chart, const struct sched_thread *thread)
{
    const struct task task = {.pid = thread->pid, .tid = thread->tid, .comm = thread->comm};

    return (!chart->filter || filter_shows_task(chart->filter, &task)) &&
           (!chart->style->process || is_named(chart->style->process, thread));
}

static bool shows_cpu(const struct chart *chart, int cpu)
{
    return !chart->filter || filter_shows_cpu(chart->filter, cpu);
}

static void draw_cpu(struct chart *chart, size_t cpu)
{
    start_row(chart);
    buffer_printf(&chart->out, "CPU %zu</text>\n", cpu);
    schedule_each(run, &chart->schedule->cpus.items[cpu].runs, chart->from,
                  chart->to) if (run->thread)
        add_bar(chart, (struct bar){run->start, run->end, PAINT_RUNNING, run->thread, NULL});
    end_row(chart);
}

static void draw_thread(struct chart *chart, const struct sched_thread *thread)
{
    start_row(chart);
    add_thread_name(&chart->out, thread);
    buffer_add_text(&chart->out, "</text>\n");
    schedule_each(span, &thread->spans, chart->from, chart->to)
    {
        enum paint paint =
            span->state == SPAN_BLOCKED && span->letter == 'D' ? PAINT_IO : span->state;

        if (!span->may_be_ready)
            add_bar(chart, (struct bar){span->start, span->end, paint, thread, span});
    }
    end_row(chart);
}

static void draw_gaps(struct chart *chart)
{
    start_row(chart);
    buffer_add_text(&chart->out, "lost</text>\n");
    schedule_each(gap, &chart->schedule->gaps, chart->from, chart->to) add_bar(
        chart, (struct bar){gap->start, MAX(gap->end, gap->start + 1), .paint = PAINT_LOST});
    end_row(chart);
}

static int compare_run_times(const void *left, const void *right)
{
    const struct chart_row *a = left, *b = right;

    return a->run_time != b->run_time ? (a->run_time < b->run_time ? 1 : -1)
                                      : (int)a->thread->index - (int)b->thread->index;
}

static int compare_ids(const void *left, const void *right)
{
    const struct sched_thread *a = ((const struct chart_row *)left)->thread;
    const struct sched_thread *b = ((const struct chart_row *)right)->thread;

    if (a->pid != b->pid)
        return a->pid < b->pid ? -1 : 1;
    return (int)a->index - (int)b->index;
}

/* The threads that ran the longest, in the order of their processes. */
static void choose_rows(struct chart *chart)
{
    vec_each(thread, &chart->schedule->threads) {
        struct chart_row row = {.thread = *thread};

        schedule_each(span, &row.thread->spans, chart->from,
                      chart->to) if (span->state == SPAN_RUNNING && shows_cpu(chart, span->cpu))
            row.run_time += MIN(span->end, chart->to) - MAX(span->start, chart->from);
        if (row.run_time && shows_thread(chart, row.thread) && !chart->style->cpus_only)
            vec_push(&chart->rows, row);
    }
    vec_sort(&chart->rows, compare_run_times);
    if (chart->rows.count > chart->style->threads) {
        notice("showing the %" PRIu64 " threads that ran the longest, of %zu; -n shows more",
               chart->style->threads, chart->rows.count);
        chart->rows.count = chart->style->threads;
    }
    vec_sort(&chart->rows, compare_ids);
}

static void draw_rows(struct chart *chart)
{
    chart->y = TOP;
    if (chart->schedule->gaps.count)
        draw_gaps(chart);
    for (size_t cpu = 0; cpu < chart->schedule->cpus.count && !chart->style->threads_only; cpu++)
        if (shows_cpu(chart, (int)cpu))
            draw_cpu(chart, cpu);
    chart->y += ROW_HEIGHT / 2;
    vec_resize(&chart->row_of_thread, chart->schedule->threads.count);
    for (unsigned i = 0; i < chart->rows.count; i++)
        chart->row_of_thread.items[chart->rows.items[i].thread->index] = chart->y + i * ROW_HEIGHT;
    vec_each(row, &chart->rows)
        draw_thread(chart, row->thread);
}

/* A line every 1, 2 or 5 times a power of ten, with room for its time. */
static void add_axis(const struct chart *chart, struct buffer *out)
{
    uint64_t least = MIN(chart->pixel, UINT64_MAX / 2000) * 120, step = 1000;

    for (unsigned i = 0; step < least; i++)
        step = i % 3 == 1 ? step / 2 * 5 : step * 2;
    for (uint64_t n = chart->from / step + 1; n <= chart->to / step; n++) {
        double x = x_of(chart, n * step);

        buffer_printf(out, "<path class=\"grid\" d=\"M%.2f %dV%u\"/>", x, TOP - 8, chart->y);
        buffer_printf(out, "<text text-anchor=\"middle\" x=\"%.2f\" y=\"%d\">", x, TOP - 12);
        format_time(out, n * step, 0, false);
        buffer_add_text(out, "</text>\n");
    }
}

static void add_frame(const struct chart *chart, struct buffer *out, char *notes)
{
    unsigned x = LABEL_WIDTH, y = chart->y, height = y + ROW_HEIGHT;

    for (const char *at = notes; *at; at++)
        height += *at == '\n' ? ROW_HEIGHT : 0;
    buffer_printf(out,
                  "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%" PRIu64 "\" height=\"%u\" "
                  "font-family=\"sans-serif\" font-size=\"11\">\n<style>.inside{fill:#fff;"
                  "pointer-events:none}.grid{stroke:#cbd2d9}.wakeup{stroke:#1f2933;opacity:.35;"
                  "pointer-events:none}",
                  MAX(chart->style->width, 800) + LABEL_WIDTH + 5 * (uint64_t)MARGIN, height);
    for (enum paint paint = 0; paint < PAINTS; paint++)
        buffer_printf(out, ".%s{fill:%s}", paints[paint].class, paints[paint].colour);
    buffer_add_text(out, "</style>\n<rect width=\"100%\" height=\"100%\" fill=\"#fff\"/>\n");
    for (enum paint paint = 0; paint < PAINTS; paint++, x += 130)
        buffer_printf(out,
                      "<circle class=\"%s\" cx=\"%u\" cy=\"14\" r=\"6\"/>"
                      "<text x=\"%u\" y=\"18\">%s</text>\n",
                      paints[paint].class, x + 6, x + 16, paints[paint].meaning);
    add_axis(chart, out);
    notes_each(line, notes) {
        buffer_printf(out, "<text x=\"%d\" y=\"%u\">", MARGIN, y += ROW_HEIGHT);
        text_add_xml(out, line);
        buffer_add_text(out, "</text>\n");
    }
}

static bool write_file(struct chart *chart, const struct input *input, struct error *error)
{
    const struct profile of_notes = {input->recording,
                                     .provenance = pipeline_provenance(input->pipeline)};
    struct buffer notes = {0}, frame = {0};
    FILE *file = output_open(chart->style->output, error);

    if (!file)
        return false;
    if (!chart->schedule->contents.has_wakeups)
        notice("%s has no wake-ups, so a thread is shown as asleep until it runs", input->name);
    notes_gather(&of_notes, &notes);
    notes_print(&of_notes, "");
    add_frame(chart, &frame, buffer_text(&notes));
    format_flush(&frame, file);
    format_flush(&chart->out, file);
    format_flush(&chart->wakeups, file);
    fputs("</svg>\n", file);
    vec_deinit(&notes);
    vec_deinit(&frame);
    return output_close(file, chart->style->output, error);
}

static bool draw(struct chart *chart, const struct input *input, struct error *error)
{
    const char *end = options_number(chart->style->highlight ?: "", &chart->marked_length);

    if (!end || *end)
        chart->marked_length = 0;
    schedule_flush(chart->schedule);
    if (chart->filter)
        filter_time_span(chart->filter, &chart->from, &chart->to);
    chart->from = MAX(chart->from, chart->schedule->start);
    chart->to = MIN(chart->to, chart->schedule->end);
    if (chart->to <= chart->from)
        return error_set(error, "%s has no switches%s", input->name,
                         chart->schedule->switches ? " in that time" : "");
    chart->pixel = (chart->to - chart->from) / chart->style->width;
    choose_rows(chart);
    draw_rows(chart);
    return write_file(chart, input, error);
}

static void take_record(void *schedule, const struct record *record)
{
    schedule_take_record(schedule, record);
}

static void take_sample(void *schedule, const struct resolved_sample *sample)
{
    schedule_take_sample(schedule, sample);
}

/* The pipeline makes stacks only for a sink that takes samples. */
static void ignore_sample(void *schedule, const struct resolved_sample *sample)
{
    (void)schedule;
    (void)sample;
}

bool timechart_write(struct input *input, const struct timechart_style *style, struct error *error)
{
    struct chart chart = {style, pipeline_provenance(input->pipeline)->filter,
                          schedule_create(input->recording), .to = UINT64_MAX};

    if (!chart.schedule)
        return error_set(error, "%s has no switches; record with --sched", input->name);

    const struct pipeline_sink sink = {take_record, ignore_sample, chart.schedule, take_sample};
    bool done = input_run(input, &sink, error) && draw(&chart, input, error);

    schedule_destroy(chart.schedule);
    vec_deinit(&chart.out);
    vec_deinit(&chart.wakeups);
    vec_deinit(&chart.rows);
    vec_deinit(&chart.row_of_thread);
    return done;
}
