#include "host/profile/notes.h"

#include <inttypes.h>

#include "host/profile/call_tree.h"
#include "host/profile/filter.h"
#include "host/profile/trust.h"

static const char word_prefix[] = "# phost: ";
static const char filter_prefix[] = "Filtered by ";
static const char agent_prefix[] = "The agent said: ";
static const char inherited_prefix[] = "When it was exported: ";

static const char *after_prefix(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0 ? text + strlen(prefix) : NULL;
}

const char *notes_in_word(const char *word)
{
    return after_prefix(word, word_prefix);
}

const char *notes_make_word(struct arena *arena, const char *note)
{
    return arena_printf(arena, "%s%s", word_prefix, note);
}

/* An export of an export says only once that a note is inherited. */
static const char *inherited_note(const char *word)
{
    const char *note = notes_in_word(word);

    return note && after_prefix(note, inherited_prefix) ? note + strlen(inherited_prefix) : note;
}

static bool is_about_filters(const char *note)
{
    return note && after_prefix(note, filter_prefix);
}

bool notes_tell_of_filters(const struct recording *recording)
{
    vec_each(word, &recording->command_line)
        if (is_about_filters(inherited_note(*word)))
            return true;
    return false;
}

static struct weight weight_at(const struct weight *weights, size_t count, unsigned event)
{
    return event < count ? weights[event] : (struct weight){0};
}

static void describe_kept(const struct profile *profile, const struct filter *filter,
                          struct buffer *lines)
{
    const struct record_counts *counts = &profile->provenance->counts;
    const char *separator = "";

    vec_each(each, &profile->recording->events) {
        const struct event *event = *each;
        struct weight kept = weight_at(profile->totals.items, profile->totals.count, event->index);
        struct weight all =
            weight_at(counts->unfiltered.items, counts->unfiltered.count, event->index);

        weight_add(&all, filter_uncovered(filter, event));
        if (!all.samples)
            continue;
        if (!kept.samples)
            buffer_printf(lines, "%snone of %s", separator, event->name);
        else
            buffer_printf(lines, "%s%.2f%% of %s (%" PRIu64 " of %" PRIu64 " samples)", separator,
                          all.period ? 100 * (double)kept.period / (double)all.period
                                     : 100 * (double)kept.samples / (double)all.samples,
                          event->name, kept.samples, all.samples);
        separator = ", ";
    }
    buffer_add_text(lines, *separator ? "" : "nothing");
}

static void describe_own_filters(const struct profile *profile, struct buffer *lines)
{
    const struct filter *filter = profile->provenance ? profile->provenance->filter : NULL;

    if (!filter)
        return;
    buffer_printf(lines, "%s%s, which kept ", filter_prefix, filter_text(filter));
    describe_kept(profile, filter, lines);
    vec_push(lines, '\n');
}

void notes_describe_filters(const struct profile *profile, struct buffer *lines)
{
    describe_own_filters(profile, lines);
    vec_each(word, &profile->recording->command_line)
        if (is_about_filters(inherited_note(*word)))
            buffer_printf(lines, "%s%s\n", inherited_prefix, inherited_note(*word));
}

static bool has_line(const char *lines, const char *line)
{
    size_t length = strlen(line);

    for (const char *at = lines; *at; at += strcspn(at, "\n") + 1)
        if (strncmp(at, line, length) == 0 && at[length] == '\n')
            return true;
    return false;
}

void notes_describe_limits(const struct profile *profile, struct buffer *lines)
{
    struct buffer trust = {0};

    trust_describe(profile, &trust);
    /* The export has the agent's notices itself, and most limits are found again. */
    vec_each(word, &profile->recording->command_line) {
        const char *note = inherited_note(*word);

        if (note && !after_prefix(note, agent_prefix) && !has_line(buffer_text(&trust), note))
            buffer_printf(lines, "%s%s\n", *note == ' ' ? "" : inherited_prefix, note);
    }
    buffer_add(lines, trust.items, trust.count);
    vec_deinit(&trust);
}

void notes_describe(const struct profile *profile, struct buffer *lines)
{
    describe_own_filters(profile, lines);
    notes_describe_limits(profile, lines);
}

/* A command that sums no samples has a profile only for its notes, and that has no totals. */
static void describe_emptiness(const struct profile *profile, struct buffer *lines)
{
    if (!profile->rows.count && (profile->totals.count || !profile->recording->events.count))
        buffer_add_text(lines, "no samples: the recording has none, or the filters left none\n");
}

void notes_gather(const struct profile *profile, struct buffer *lines)
{
    notes_describe(profile, lines);
    describe_emptiness(profile, lines);
    notice_take_log(lines);
    vec_each(text, &profile->recording->notices)
        buffer_printf(lines, "%s%s\n", agent_prefix, *text);
}

void notes_print(const struct profile *profile, const char *prefix)
{
    struct buffer lines = {0};

    notes_describe(profile, &lines);
    describe_emptiness(profile, &lines);
    notes_each(line, buffer_text(&lines))
        notice_unlogged("%s%s", prefix, line);
    vec_deinit(&lines);
}
