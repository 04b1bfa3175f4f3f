/* The page's facts about the board and the recording, and its warnings. */
#include <inttypes.h>
#include <time.h>

#include "host/base/text.h"
#include "host/profile/notes.h"
#include "host/profile/trust.h"
#include "host/view/common/amounts.h"
#include "host/view/common/json.h"
#include "host/view/page/content.h"

struct facts {
    struct buffer *json;
    struct buffer value; /* Of the fact being written. */
};

static void add_fact(struct facts *facts, const char *name, const char *value)
{
    buffer_add_text(&facts->value, value);
    if (!facts->value.count)
        return;
    json_open(facts->json, NULL, '[');
    json_text(facts->json, NULL, name);
    json_text(facts->json, NULL, buffer_text(&facts->value));
    json_close(facts->json, ']');
    facts->value.count = 0;
}

static void add_board(struct facts *facts, const struct recording *recording)
{
    json_open(facts->json, "board", '[');
    add_fact(facts, "Host", recording->hostname);
    add_fact(facts, "Architecture", recording->arch);
    add_fact(facts, "Kernel", recording->os_release);
    add_fact(facts, "CPU", recording->cpu_description);
    if (recording->cpus_online)
        buffer_printf(&facts->value, "%u", recording->cpus_online);
    add_fact(facts, "CPUs online", "");
    if (recording->word_size)
        buffer_printf(&facts->value, "%u-bit, ", recording->word_size * 8);
    add_fact(facts, "Words", recording->big_endian ? "big-endian" : "little-endian");
    if (recording->memory_kb)
        buffer_printf(&facts->value, "%" PRIu64 " MiB", recording->memory_kb / 1024);
    add_fact(facts, "Memory", "");
    json_close(facts->json, ']');
}

static void add_event(struct facts *facts, const struct profile *profile, const struct event *event)
{
    struct weight total = event_total(profile, event);

    buffer_printf(&facts->value, "%" PRIu64 " samples, ", total.samples);
    amount_print_with_unit(&facts->value, total.period, event);
    if (!event->derived && event->attr.freq)
        buffer_printf(&facts->value, ", at %" PRIu64 " Hz", (uint64_t)event->attr.sample_freq);
    add_fact(facts, event->name, "");
}

static bool is_cut(const struct recording *recording)
{
    return recording->storage.incomplete || recording->losses.cut;
}

static void add_lost_samples(struct facts *facts, const struct profile *profile)
{
    uint64_t lost = trust_lost_samples(profile);

    if (is_cut(profile->recording))
        buffer_add_text(&facts->value, "Unknown, since the recording is incomplete");
    if (!facts->value.count)
        buffer_printf(&facts->value, "%s%" PRIu64,
                      lost && trust_losses(profile).at_least ? "At least " : "", lost);
    else if (lost)
        buffer_printf(&facts->value, "; at least %" PRIu64, lost);
    add_fact(facts, "Samples reported lost", "");
}

/* The lines of the banner that warns that the profile is filtered or incomplete. */
static void add_part(struct facts *facts, const struct profile *profile)
{
    if (is_cut(profile->recording))
        buffer_add_text(&facts->value, "The recording is cut short or damaged\n");
    notes_describe_filters(profile, &facts->value);
    json_text(facts->json, "part", buffer_text(&facts->value));
    facts->value.count = 0;
}

static void add_recording(struct facts *facts, const struct profile *profile, const char *name)
{
    const struct recording *recording = profile->recording;
    time_t modified = (time_t)recording->storage.modified;
    char date[64] = "";
    struct tm parts;

    json_open(facts->json, "recording", '[');
    add_fact(facts, "File", name);
    if (modified && gmtime_r(&modified, &parts))
        strftime(date, sizeof date, "%Y-%m-%d %H:%M UTC", &parts);
    add_fact(facts, "Written", date);
    vec_each(word, &recording->command_line)
        if (!notes_in_word(*word))
            buffer_printf(&facts->value, "%s%s", facts->value.count ? " " : "", *word);
    add_fact(facts, "Command line", "");
    add_fact(facts, "Recorder", recording->recorder_version);
    vec_each(event, &recording->events)
        add_event(facts, profile, *event);
    add_lost_samples(facts, profile);
    json_close(facts->json, ']');
}

static void add_objects(struct facts *facts, const struct profile *profile)
{
    struct table seen = {0};

    json_open(facts->json, "objects", '[');
    vec_each(row, &profile->rows) {
        struct object *object = row->stack->leaf->object;

        if (!object || table_put(&seen, object->id, object))
            continue;

        const struct file_identity *identity = &object->identity;

        text_add_hex(&facts->value, identity->build_id.bytes, identity->build_id.size);
        if (identity->fingerprint)
            buffer_printf(&facts->value, "fingerprint %016" PRIx64, identity->fingerprint);
        add_fact(facts, object->path, facts->value.count ? "" : "no recorded build-id");
    }
    json_close(facts->json, ']');
    table_deinit(&seen);
}

void page_add_facts(struct page_content *content, const struct profile *profile, const char *name,
                    const char *notes, bool trimmed)
{
    struct facts facts = {.json = &content->json};

    json_open(facts.json, NULL, '{');
    add_board(&facts, profile->recording);
    add_recording(&facts, profile, name);
    add_objects(&facts, profile);
    json_bool(facts.json, "hasCallers", profile->has_callers);
    add_part(&facts, profile);
    buffer_add_text(&facts.value, notes);
    if (trimmed)
        buffer_add_text(
            &facts.value,
            "Too many distinct stacks for one page: the middle of the rarest is shown "
            "as [rare calls] in the flame graph, among callers and in a chosen range or "
            "thread; to see it, narrow the export with --time or --comms\n");
    json_text(facts.json, "limits", buffer_text(&facts.value));
    json_close(facts.json, '}');
    buffer_printf(&content->fallback, "\n%s", buffer_text(&facts.value));
    vec_deinit(&facts.value);
}
