#include "host/view/text/kmem_stat.h"

#include <inttypes.h>

#include "host/analysis/kmem_callers.h"
#include "host/base/memory.h"
#include "host/profile/notes.h"
#include "host/profile/trust.h"

static const char *const allocator_names[KMEM_ALLOCATORS] = {"slab", "page"};

static const struct frame *kernel_frame(void *pipeline, uint64_t ip)
{
    return pipeline_kernel_frame(pipeline, ip);
}

/* The filters of objects and symbols go by the call site. */
static bool shows_allocation(struct kmem_stat *stat, struct filter *filter,
                             struct resolved_sample sample, uint64_t call_site)
{
    struct stack *stack = memory_alloc(1, sizeof *stack + sizeof(void *));

    stack->leaf = stack->frames[0] = pipeline_kernel_frame(stat->input->pipeline, call_site - 1);
    stack->depth = 1;
    sample.stack = stack;

    bool shows = filter_covers(filter, &sample) && filter_shows(filter, &sample);

    free(stack);
    return shows;
}

/* A free counts wherever it ran, so of the filters only --time applies to it. */
static bool is_in_time(const struct filter *filter, uint64_t time)
{
    uint64_t first = 0, last = UINT64_MAX;

    if (filter)
        filter_time_span(filter, &first, &last);
    return first <= time && time <= last;
}

static void take_recorded(void *context, const struct resolved_sample *sample)
{
    struct kmem_stat *stat = context;
    struct input *input = stat->input;
    struct filter *filter = pipeline_provenance(input->pipeline)->filter;
    struct kmem_record record;

    if (sample->event->derived || sample->event != sample->record->event ||
        !is_in_time(filter, sample->time))
        return;
    if (!kmem_read(stat->reader, sample->record, &record)) {
        stat->unreadable += !!kmem_kind_of(sample->event);
        return;
    }

    struct kmem_tally *tally = &stat->tallies[record.allocator][KMEM_ALLOCATED];

    stat->has_gaps |= sample->period > 1;
    if (!stat->style->shows[record.allocator])
        return;
    if (record.is_free) {
        kmem_tally_free(tally, &record, sample->cpu);
        return;
    }
    if (record.allocator == KMEM_PAGES && !record.has_failed) {
        record.call_site =
            kmem_page_call_site(input->recording, sample->record, kernel_frame, input->pipeline);
        gfp_names_note(&stat->flags, stat->reader, sample->record, record.gfp_flags);
    }
    if (filter && !shows_allocation(stat, filter, *sample, record.call_site))
        kmem_tally_pass_over(tally, &record);
    else
        kmem_tally_allocate(tally, &record, sample->cpu,
                            topology_node_of_cpu(&input->recording->topology, sample->cpu));
}

static void take_derived(void *context, const struct resolved_sample *sample)
{
    struct kmem_stat *stat = context;
    struct kmem_record block;
    enum kmem_event event;

    if (stat->style->live && kmem_sample_read(sample, &event, &block) && event != KMEM_ALLOCATED)
        kmem_tally_allocate(&stat->tallies[block.allocator][event], &block, sample->cpu, 0);
}

static bool check_input(const struct input *input, const struct kmem_style *style,
                        struct error *error)
{
    for (enum kmem_allocator i = 0; i < KMEM_ALLOCATORS; i++) {
        if (style->shows[i] && !kmem_find_event(input->recording, i, false))
            return error_set(error, "%s has no %s allocations; record with --kmem", input->name,
                             allocator_names[i]);
        if (style->shows[i] && style->live && !kmem_find_event(input->recording, i, true))
            return error_set(error, "%s has no %s frees, which --live needs; record with --kmem",
                             input->name, allocator_names[i]);
    }
    return !style->live || pipeline_provenance(input->pipeline)->kmem ||
           error_set(error,
                     "%s is an export, whose live blocks 'phost report' shows; give --live the "
                     "recording itself",
                     input->name);
}

static bool knows_page_callers(const struct kmem_stat *stat)
{
    const struct kmem_rows *rows = &stat->tallies[KMEM_PAGES][KMEM_ALLOCATED].rows[KMEM_BY_CALLER];

    vec_each(row, &rows->list)
        if ((*row)->last.call_site)
            return true;
    return !rows->list.count;
}

static void print(FILE *file, struct kmem_stat *stat)
{
    const struct profile of_notes = {.recording = stat->input->recording,
                                     .provenance = pipeline_provenance(stat->input->pipeline)};
    const struct kmem_gaps *gaps = of_notes.provenance->kmem;

    stat->has_gaps |= gaps ? kmem_gaps_any(gaps) : trust_lost_samples(&of_notes) > 0;
    for (enum kmem_allocator i = 0; i < KMEM_ALLOCATORS; i++)
        if (stat->style->shows[i])
            kmem_text_print(file, stat, i);
    fflush(file);
    if (stat->unreadable)
        notice("%s: left out %" PRIu64 " samples whose tracepoint has no usable format",
               stat->input->name, stat->unreadable);
    if (!knows_page_callers(stat))
        notice("no call chain of a page leads out of the allocator, as on ARM kernels with unwind "
               "tables; 'phost report --event pages-live --sort comm' shows who asked");
    notes_print(&of_notes, "");
}

bool kmem_stat_print(FILE *file, struct input *input, const struct kmem_style *style,
                     struct error *error)
{
    if (!check_input(input, style, error))
        return false;

    struct kmem_stat stat = {input, style, .reader = kmem_reader_create(input->recording)};
    const struct pipeline_sink sink = {
        .sample = take_derived, .unfiltered = take_recorded, .context = &stat};
    bool done = input_run(input, &sink, error);

    if (done)
        print(file, &stat);
    for (size_t allocator = 0; allocator < KMEM_ALLOCATORS; allocator++)
        for (size_t event = 0; event < KMEM_EVENTS; event++)
            kmem_tally_deinit(&stat.tallies[allocator][event]);
    gfp_names_deinit(&stat.flags);
    kmem_reader_destroy(stat.reader);
    return done;
}
