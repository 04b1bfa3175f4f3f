#include "host/view/diff/coverage.h"

#include "host/profile/filter.h"
#include "host/profile/notes.h"
#include "host/profile/trust.h"

enum { COMM_LENGTH_MAX = 15 };

/* Smaller losses only widen the margin. */
static const double lost_ratio_max = 0.25;

/* Such events follow the command that the recorder started, and nothing else. */
static bool starts_on_exec(const struct recording *recording)
{
    vec_each(event, &recording->events)
        if ((*event)->attr.enable_on_exec)
            return true;
    return false;
}

/* The index of the word in the recorder's command line that names the program `comm`, or 0. If
 * there is a "--", only the word after it counts. */
static size_t find_command_word(const struct recording *recording, const char *comm)
{
    const char *const *words = recording->command_line.items;
    size_t first = 2, end = recording->command_line.count;

    for (size_t i = first; i + 1 < end; i++) {
        if (strcmp(words[i], "--") == 0) {
            first = i + 1;
            end = i + 2;
        }
    }
    for (size_t i = first; i < end; i++) {
        const char *slash = strrchr(words[i], '/');

        if (strncmp(slash ? slash + 1 : words[i], comm, COMM_LENGTH_MAX) == 0)
            return i;
    }
    return 0;
}

/* Before Linux 3.16, PERF_RECORD_COMM has no flag for an exec. It can still be told from the
 * records synthesized for running tasks, which have no time. */
static void take_name(struct run_coverage *coverage, const struct recording *recording,
                      const struct record *record)
{
    size_t word = find_command_word(recording, record->comm);
    bool is_exec = record->misc & PERF_RECORD_MISC_COMM_EXEC;

    if (starts_on_exec(recording) ? !is_exec && !record->time : !is_exec || !word)
        return;
    coverage->pid = record->pid;
    coverage->command_word = word;
    coverage->is_sleep = !starts_on_exec(recording) && strcmp(record->comm, "sleep") == 0;
}

void coverage_take_record(struct run_coverage *coverage, const struct recording *recording,
                          const struct record *record)
{
    if (record->type == PERF_RECORD_COMM && !coverage->pid)
        take_name(coverage, recording, record);
    if (record->type == PERF_RECORD_EXIT && coverage->pid && record->tid == coverage->pid)
        coverage->has_exited = true;
}

/* Whether one of the recorder's own options starts with `option`. */
static bool has_option(const struct run_coverage *coverage, const struct recording *recording,
                       const char *option)
{
    size_t end = coverage->command_word ? coverage->command_word : recording->command_line.count;

    for (size_t i = 0; i < end && i < recording->command_line.count; i++) {
        const char *word = recording->command_line.items[i];

        if (strcmp(word, "--") == 0)
            break;
        if (strncmp(word, option, strlen(option)) == 0)
            return true;
    }
    return false;
}

double coverage_lost_ratio(const struct profile *profile)
{
    const struct record_counts *counts = &profile->provenance->counts;
    uint64_t kept = trust_losses(profile).thinned;

    for (size_t i = 0; i < counts->unfiltered.count; i++)
        if (!profile->recording->events.items[i]->derived)
            kept += counts->unfiltered.items[i].samples;
    return kept ? (double)trust_lost_samples(profile) / (double)kept : 0;
}

const char *coverage_why_partial(const struct run_coverage *coverage, const struct profile *profile)
{
    const struct recording *recording = profile->recording;
    const struct filter *filter = profile->provenance->filter;
    bool has_duration = has_option(coverage, recording, "--duration");
    /* The record of the exit may be among those that an overloaded agent had to drop. */
    bool has_exited = coverage->has_exited || (recording->losses.mapping_gaps && !has_duration);

    if (recording->storage.incomplete || recording->losses.cut)
        return "is cut short or damaged";
    if (has_option(coverage, recording, "--overwrite") ||
        has_option(coverage, recording, "--trigger"))
        return "holds only the last moments (--overwrite)";
    if (has_option(coverage, recording, "-D") || has_option(coverage, recording, "--delay"))
        return "began after its command (-D)";
    if (has_duration && !has_exited)
        return "was stopped by --duration";
    if (!coverage->pid)
        return "doesn't hold the start of a command";
    if (coverage->is_sleep)
        return "lasts as long as a sleep";
    if (!has_exited)
        return "ended before its command did";
    if (filter && filter_chooses_part(filter))
        return "is cut down by --time or --cpu";
    if (notes_tell_of_filters(recording))
        return "was exported with filters";
    if (coverage_lost_ratio(profile) > lost_ratio_max)
        return "lost more than a fifth of its samples";
    return NULL;
}
