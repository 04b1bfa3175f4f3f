#include "host/view/diff/extent.h"

#include "host/profile/filter.h"
#include "host/profile/notes.h"
#include "host/profile/trust.h"

enum { COMM_LENGTH_MAX = 15 };

/* Smaller losses only add to the noise. */
static const double lost_ratio_max = 0.25;

/* Such events follow the command that the recorder started, and nothing else. */
static bool starts_on_exec(const struct recording *recording)
{
    vec_each(event, &recording->events)
        if ((*event)->attr.enable_on_exec)
            return true;
    return false;
}

/* The word that names a program, or 0. After "--", only the next one can. */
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

/* Before Linux 3.16 a record doesn't say that it comes from an exec. Those that a recorder makes up
 * for running tasks have no time. */
static void take_name(struct extent *extent, const struct recording *recording,
                      const struct record *record)
{
    size_t word = find_command_word(recording, record->comm);
    bool is_exec = record->misc & PERF_RECORD_MISC_COMM_EXEC;

    if (starts_on_exec(recording) ? !is_exec && !record->time : !is_exec || !word)
        return;
    extent->pid = record->pid;
    extent->command_word = word;
    extent->is_sleep = !starts_on_exec(recording) && strcmp(record->comm, "sleep") == 0;
}

void extent_take_record(struct extent *extent, const struct recording *recording,
                        const struct record *record)
{
    if (record->type == PERF_RECORD_COMM && !extent->pid)
        take_name(extent, recording, record);
    if (record->type == PERF_RECORD_EXIT && extent->pid && record->tid == extent->pid)
        extent->has_exited = true;
}

/* Whether a word before the command begins so. */
static bool has_option(const struct extent *extent, const struct recording *recording,
                       const char *option)
{
    size_t end = extent->command_word ? extent->command_word : recording->command_line.count;

    for (size_t i = 0; i < end && i < recording->command_line.count; i++) {
        const char *word = recording->command_line.items[i];

        if (strcmp(word, "--") == 0)
            break;
        if (strncmp(word, option, strlen(option)) == 0)
            return true;
    }
    return false;
}

double extent_lost_ratio(const struct profile *profile)
{
    const struct record_counts *counts = &profile->provenance->counts;
    uint64_t kept = trust_losses(profile).thinned;

    for (size_t i = 0; i < counts->unfiltered.count; i++)
        if (!profile->recording->events.items[i]->derived)
            kept += counts->unfiltered.items[i].samples;
    return kept ? (double)trust_lost_samples(profile) / (double)kept : 0;
}

const char *extent_why_partial(const struct extent *extent, const struct profile *profile)
{
    const struct recording *recording = profile->recording;
    const struct filter *filter = profile->provenance->filter;
    bool has_duration = has_option(extent, recording, "--duration");
    /* The record of the exit may be among those that an overloaded agent had to drop. */
    bool has_exited = extent->has_exited || (recording->losses.mapping_gaps && !has_duration);

    if (recording->storage.incomplete || recording->losses.cut)
        return "is cut short or damaged";
    if (has_option(extent, recording, "--overwrite"))
        return "holds only the last moments (--overwrite)";
    if (has_option(extent, recording, "-D") || has_option(extent, recording, "--delay"))
        return "began after its command (-D)";
    if (has_duration && !has_exited)
        return "was stopped by --duration";
    if (!extent->pid)
        return "doesn't hold the start of a command";
    if (extent->is_sleep)
        return "lasts as long as a sleep";
    if (!has_exited)
        return "ended before its command did";
    if (filter && filter_chooses_part(filter))
        return "is cut down by --time or --cpu";
    if (notes_tell_of_filters(recording))
        return "was exported with filters";
    if (extent_lost_ratio(profile) > lost_ratio_max)
        return "lost more than a fifth of its samples";
    return NULL;
}
