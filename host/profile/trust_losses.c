/* The notes about lost samples and records. */
#include "host/profile/trust.h"

#include <inttypes.h>

#include "host/base/memory.h"
#include "host/profile/heap_limits.h"
#include "host/profile/unknown_time.h"

static const char *plural(uint64_t count)
{
    return count == 1 ? "" : "s";
}

static double percent(uint64_t part, uint64_t whole)
{
    return whole ? 100.0 * (double)part / (double)whole : 0;
}

static void describe_losses(const struct profile *profile, uint64_t kept, struct buffer *lines)
{
    struct losses losses = trust_losses(profile);
    bool is_heap = profile->provenance && profile->provenance->heap;
    const char *fewer = is_heap ? "use a faster link or a longer interval (--heap=BYTES)"
                                : "use a faster link or a lower rate (-F)";
    bool has_too_many =
        is_heap && heap_limits_include(profile->provenance->heap, UNCOVERED_TOO_MANY);
    const struct {
        uint64_t count;
        const char *where, *fix;
    } stages[] = {
        {losses.kernel, "in the kernel",
         "record with larger rings (-m), a lower rate (-F), "
         "or a priority above the workload's (-r)"},
        {losses.agent, "in the agent", has_too_many ? "record fewer processes at a time" : fewer},
        {losses.link, "on the link", "use a two-way link, which sends damaged frames again"},
    };
    uint64_t all = kept + trust_lost_samples(profile) + losses.thinned;

    for (size_t i = 0; i < COUNT_OF(stages); i++)
        if (stages[i].count)
            buffer_printf(lines, "Lost %s: %s%" PRIu64 " sample%s (%.2f%%); %s\n", stages[i].where,
                          losses.at_least ? "at least " : "", stages[i].count,
                          plural(stages[i].count), percent(stages[i].count, all), stages[i].fix);
    if (losses.thinned)
        buffer_printf(
            lines,
            "Thinned in the agent: %" PRIu64 " sample%s (%.2f%%), whose weight the others "
            "carry; for finer detail %s\n",
            losses.thinned, plural(losses.thinned), percent(losses.thinned, all),
            is_heap ? "use a faster link, or a priority above the workload's (-r)" : fewer);
    if (is_heap && profile->provenance->heap->unconfirmed)
        buffer_printf(lines,
                      "Left out of heap-live: %" PRIu64 " KiB whose release may be among the lost "
                      "samples; use a two-way link, and let the recording end by itself\n",
                      (profile->provenance->heap->unconfirmed + 1023) / 1024);
    if (losses.mapping_gaps)
        buffer_printf(lines,
                      "Mapping records may have been lost %" PRIu64
                      " time%s, so some code may have "
                      "no name; unless a CPU came online then, record with larger rings (-m), or "
                      "over a faster or two-way link\n",
                      losses.mapping_gaps, plural(losses.mapping_gaps));
    if (losses.cut)
        buffer_add_text(lines,
                        "The recording stopped before its end; what came after is missing\n");
}

static bool derives(const struct recording *recording, const char *name_prefix)
{
    vec_each(event, &recording->events)
        if ((*event)->derived && strncmp((*event)->name, name_prefix, strlen(name_prefix)) == 0)
            return true;
    return false;
}

/* What a file of a long run lacks because it has only its own records. */
static void describe_neighbours(const struct profile *profile, struct buffer *lines)
{
    const struct losses *losses = &profile->recording->losses;

    if (losses->took_over)
        buffer_add_text(lines, "This recording took over a running agent. What that sampled "
                               "before is in the earlier receiver's files, or is lost and not "
                               "counted here\n");
    if (losses->has_earlier_file && profile->provenance && profile->provenance->kmem)
        buffer_add_text(lines, "Not covered: the kernel's blocks that were allocated in an earlier "
                               "file of this run and are still live; for those, record without "
                               "--switch-output\n");
    if ((losses->has_earlier_file || losses->has_later_file) &&
        (derives(profile->recording, "lock-wait") || derives(profile->recording, "calls:")))
        buffer_add_text(lines, "Not covered: the whole time of calls and lock waits that began in "
                               "an earlier file of this run or end in a later one; for those, "
                               "record without --switch-output\n");
}

static void describe_records(const struct record_counts *counts, struct buffer *lines)
{
    if (counts->throttles)
        buffer_printf(lines,
                      "The kernel throttled sampling %" PRIu64 " time%s, and took no samples "
                      "meanwhile; lower the rate (-F) or raise "
                      "kernel.perf_event_max_sample_rate\n",
                      counts->throttles, plural(counts->throttles));
    if (counts->unknown_ids)
        buffer_printf(lines,
                      "Left out: %" PRIu64 " sample%s with an unknown id, which no event in the "
                      "header has\n",
                      counts->unknown_ids, plural(counts->unknown_ids));
    if (counts->malformed)
        buffer_printf(lines, "Left out: %" PRIu64 " malformed record%s; the file is damaged\n",
                      counts->malformed, plural(counts->malformed));
}

static void describe_unknown_weight(const struct profile *profile, struct buffer *lines)
{
    size_t count = profile->recording->events.count;
    uint64_t *unknown = memory_alloc(count + 1, sizeof *unknown);

    vec_each(row, &profile->rows)
        if (unknown_time_is_at(row->stack->leaf))
            unknown[row->event->index] += row->weight.period;
    for (size_t i = 0; i < count && i < profile->totals.count; i++) {
        const struct event *event = profile->recording->events.items[i];
        double share = percent(unknown[i], profile->totals.items[i].period);

        /* A whole speaks for its parts. What was measured often has a little without a stack, such
         * as a thread's first wait for a CPU. */
        if (!unknown[i] || event_is_part(event) || (event->traits.measured && share < 1))
            continue;
        buffer_add_text(lines,
                        event->traits.unit == UNIT_BYTES ? "Unknown bytes: " : "Unknown time: ");
        if (event->traits.unit == UNIT_NANOSECONDS)
            buffer_printf(lines, "%.3f s, ", (double)unknown[i] / 1e9);
        buffer_printf(lines, "%.2f%% of %s, has no sample of its own, and is shown as %s\n", share,
                      event->name, unknown_time_name(event));
    }
    free(unknown);
}

struct losses trust_losses(const struct profile *profile)
{
    if (profile->recording->losses.known || !profile->provenance)
        return profile->recording->losses;
    /* A ring that is still full at the end never reports what it dropped. */
    return (struct losses){.kernel = profile->provenance->counts.lost, .at_least = true};
}

uint64_t trust_lost_samples(const struct profile *profile)
{
    struct losses losses = trust_losses(profile);

    return losses.kernel + losses.agent + losses.link;
}

void trust_describe_losses(const struct profile *profile, struct buffer *lines)
{
    uint64_t kept = 0;

    if (profile->provenance) {
        const struct record_counts *counts = &profile->provenance->counts;

        for (size_t i = 0; i < counts->unfiltered.count; i++)
            if (!profile->recording->events.items[i]->derived)
                kept += counts->unfiltered.items[i].samples;
    }
    describe_losses(profile, kept, lines);
    describe_neighbours(profile, lines);
    if (profile->provenance && profile->provenance->heap)
        heap_limits_describe(profile->provenance->heap, lines);
    if (profile->provenance && profile->provenance->kmem)
        kmem_gaps_describe(profile->provenance->kmem, lines);
    if (profile->provenance)
        call_gaps_describe(profile->provenance->calls, lines);
    if (derives(profile->recording, "slab-live"))
        buffer_add_text(lines, "Live slab bytes are an upper bound: a bulk free has no tracepoint, "
                               "and shows only when an address is used again; a leak's bytes grow "
                               "in a longer recording\n");
    describe_unknown_weight(profile, lines);
    if (profile->provenance)
        describe_records(&profile->provenance->counts, lines);
}
