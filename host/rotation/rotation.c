#include "host/rotation/rotation.h"

#include <inttypes.h>

#include "host/base/memory.h"
#include "host/rotation/awaited_names.h"
#include "host/rotation/carried_blocks.h"
#include "host/rotation/carried_jit.h"
#include "host/rotation/carried_tasks.h"
#include "host/rotation/carried_waits.h"
#include "host/rotation/counter_bases.h"
#include "host/rotation/rotated_files.h"
#include "shared/link/channel.h"

#define MILLISECOND UINT64_C(1000000)
#define SECOND (1000 * MILLISECOND)

/* A closed file takes in the messages that come within the first time. For a name that it is known
 * to lack it waits up to the second, since the agent reads kallsyms at most a minute apart. */
#define NAMES_WAIT_MIN (2 * SECOND)
#define NAMES_WAIT_MAX (90 * SECOND)
/* While the board is idle, the desk's clock ends a file this long after its time. */
#define IDLE_GRACE SECOND

enum {
    /* The link waits for the disk once this many files are ready to be converted. */
    BACKLOG_MAX = 4,
    /* What a lean stack and its call chain take in perf.data, roughly. */
    LEAN_BYTES_FIXED = 32,
    LEAN_BYTES_PER_WORD = 4,
    LEAN_WORDS_COUNTED = 128,
};

struct closed_file {
    struct file_time time;
    unsigned number;
    uint64_t closed_at; /* By the board's clock. */
    uint64_t named_at;  /* The same, or when a JIT function of its time last came. */
    size_t recent_size; /* It has so much of `recent`. */
};

struct rotation {
    const struct rotation_options *options;
    struct rotated_files files;
    VEC(struct closed_file) closed; /* Oldest first. They wait for names. */

    struct buffer recent; /* The messages since the first of them ended. */

    /* What a file begins with. */
    struct buffer messages; /* All but JIT functions, as a journal has them. */
    struct carried_jit jit;
    struct carried_tasks tasks;
    struct carried_waits waits;
    struct carried_blocks blocks;
    struct counter_bases counters;
    struct awaited_names names;

    /* The current file. */
    struct journal *journal; /* NULL before the board's facts, and after a failure. */
    unsigned number;
    uint64_t samples, bytes;
    uint64_t ends_at;                     /* By the board's clock; 0 before the first time. */
    struct losses losses_before, written; /* In the earlier files, and in this one's journal. */

    uint64_t board_time; /* Of the latest record, */
    uint64_t heard_time; /* as it was at the last step that moved it, */
    uint64_t heard_at;   /* and when that was, by clock_ms(). */
};

bool rotation_parse_threshold(struct rotation_options *options, const char *text,
                              struct error *error)
{
    static const struct {
        const char *name;
        uint64_t nanoseconds, bytes;
    } units[] = {
        {"ms", MILLISECOND, 0},   {"s", SECOND, 0},  {"m", 60 * SECOND, 0}, {"h", 3600 * SECOND, 0},
        {"d", 86400 * SECOND, 0}, {"B", 0, 1},       {"K", 0, 1 << 10},     {"k", 0, 1 << 10},
        {"M", 0, 1 << 20},        {"G", 0, 1 << 30},
    };
    uint64_t count;
    const char *unit = options_number(text, &count);

    for (size_t i = 0; unit && count && i < COUNT_OF(units); i++) {
        if (strcmp(unit, units[i].name) != 0)
            continue;
        if (count > INT64_MAX / (units[i].nanoseconds + units[i].bytes))
            return error_set(error, "--switch-output %s is too large", text);
        options->nanoseconds = count * units[i].nanoseconds;
        options->bytes = count * units[i].bytes;
        return true;
    }
    return error_set(error,
                     "--switch-output: '%s' is neither a time (ms, s, m, h, d) nor a size (B, K, "
                     "M, G); write it as in 10m or 64M%s",
                     text, strcmp(text, "signal") == 0 ? ", since SIGUSR2 is for --overwrite" : "");
}

static uint64_t gain(uint64_t total, uint64_t before)
{
    return total > before ? total - before : 0;
}

/* A total may fall, as when thinned samples turn into dropped ones. */
static struct losses losses_in_file(const struct rotation *rotation, const struct decoder *decoder)
{
    const struct losses *before = &rotation->losses_before;
    struct losses losses = decoder->recording.losses;

    losses.kernel = gain(losses.kernel, before->kernel);
    losses.thinned = gain(losses.thinned, before->thinned);
    losses.agent = gain(losses.agent, before->agent);
    losses.link = gain(losses.link, before->link);
    losses.mapping_gaps = gain(losses.mapping_gaps, before->mapping_gaps);
    losses.has_earlier_file = losses.took_over || rotation->number > 1;
    losses.took_over &= rotation->number <= 1;
    losses.at_least |= losses.took_over;
    return losses;
}

static bool same_counts(const struct losses *a, const struct losses *b)
{
    return a->kernel == b->kernel && a->thinned == b->thinned && a->agent == b->agent &&
           a->link == b->link && a->mapping_gaps == b->mapping_gaps;
}

static void write_losses(struct rotation *rotation, const struct decoder *decoder,
                         struct losses losses)
{
    rotation->written = losses;
    journal_add_losses(rotation->journal, &losses, decoder->recording.has_stamps);
}

static bool begin_file(struct rotation *rotation, const struct decoder *decoder,
                       struct error *error)
{
    const struct recording *recording = &decoder->recording;
    struct table makers = {0};

    rotation->journal = journal_open(rotation->files.store.part, false, error);
    if (!rotation->journal)
        return false;
    rotation->number++;
    rotation->samples = rotation->bytes = 0;
    write_losses(rotation, decoder, losses_in_file(rotation, decoder));
    journal_add_encoded(rotation->journal, rotation->messages.items, rotation->messages.count);
    carried_tasks_write(&rotation->tasks, recording, rotation->board_time, rotation->journal);
    carried_tasks_list_makers(&rotation->tasks, &makers);
    carried_jit_write(&rotation->jit, &makers, rotation->board_time, rotation->journal);
    table_deinit(&makers);
    carried_waits_write(&rotation->waits, recording, rotation->journal);
    carried_blocks_write(&rotation->blocks, recording, rotation->journal);
    counter_bases_start_file(&rotation->counters);
    return true;
}

static bool close_file(struct rotation *rotation, const struct decoder *decoder,
                       struct losses losses, uint64_t now, struct error *error)
{
    struct closed_file closed = {.number = rotation->number,
                                 .closed_at = now,
                                 .named_at = now,
                                 .recent_size = rotation->recent.count};
    struct losses *before = &rotation->losses_before;
    struct journal *journal = rotation->journal;

    write_losses(rotation, decoder, losses);
    before->kernel += losses.kernel;
    before->thinned += losses.thinned;
    before->agent += losses.agent;
    before->link += losses.link;
    before->mapping_gaps += losses.mapping_gaps;
    rotation->journal = NULL;
    if (!journal_close(journal, error) ||
        !rotated_files_close_part(&rotation->files, &closed.time, error))
        return false;
    vec_push(&rotation->closed, closed);
    return true;
}

/* A time without samples gets no file of its own. */
static bool switch_file(struct rotation *rotation, const struct decoder *decoder, uint64_t now,
                        struct error *error)
{
    uint64_t period = rotation->options->nanoseconds;
    struct losses losses = losses_in_file(rotation, decoder);

    if (period)
        rotation->ends_at += (now - rotation->ends_at) / period * period + period;
    losses.cut = false;
    losses.has_later_file = true;
    losses.at_least = decoder->counts_are_inexact || losses.took_over;
    return !rotation->samples || (close_file(rotation, decoder, losses, now, error) &&
                                  begin_file(rotation, decoder, error));
}

static bool is_due(const struct rotation *rotation, uint64_t now)
{
    if (rotation->options->bytes)
        return rotation->bytes >= rotation->options->bytes;
    return rotation->ends_at && now >= rotation->ends_at;
}

static uint64_t stored_size(const struct codec_item *item)
{
    uint64_t words = item->has_lean ? item->lean.word_count : 0;

    return item->size + (item->has_lean ? LEAN_BYTES_FIXED : 0) +
           LEAN_BYTES_PER_WORD * (words < LEAN_WORDS_COUNTED ? words : LEAN_WORDS_COUNTED);
}

static void follow_record(struct rotation *rotation, const struct recording *recording,
                          const struct record *record, const struct lean_stack *lean)
{
    range_set replaced = {0};

    if (rotation->blocks.blocks.count)
        carried_tasks_find_replaced(&rotation->tasks, recording, record, &replaced);
    if (replaced.count)
        carried_blocks_forget_code(&rotation->blocks, recording, record->pid, &replaced);
    vec_deinit(&replaced);
    carried_tasks_take(&rotation->tasks, record);
    carried_waits_take(&rotation->waits, record, lean);
    carried_blocks_take(&rotation->blocks, record, lean);
    awaited_names_take(&rotation->names, recording, &rotation->tasks, record, rotation->number);
    if (record->time > rotation->board_time)
        rotation->board_time = record->time;
}

static bool take_record(struct rotation *rotation, const struct decoder *decoder,
                        const struct codec_item *item, struct error *error)
{
    const struct recording *recording = &decoder->recording;
    const struct lean_stack *lean = item->has_lean ? &item->lean : NULL;
    const uint8_t *bytes = item->bytes;
    struct record record;
    bool is_whole = record_decode(recording, bytes, item->size, &record);
    bool is_sample = record.type == PERF_RECORD_SAMPLE;

    /* A file ends only before a sample, so that the last one has some too. */
    if (is_sample && !rotation->ends_at)
        rotation->ends_at = record.time + rotation->options->nanoseconds;
    if (is_sample && is_due(rotation, record.time) &&
        !switch_file(rotation, decoder, record.time, error))
        return false;
    if (is_whole)
        follow_record(rotation, recording, &record, lean);
    if (is_whole && is_sample)
        bytes = counter_bases_apply(&rotation->counters, recording, &record);
    journal_add_record(rotation->journal, bytes, item->size, lean);
    rotation->samples += is_sample;
    rotation->bytes += stored_size(item);
    return true;
}

/* False if it is no news. A large map takes a while on a slow line, so files wait for its end. */
static bool take_jit_function(struct rotation *rotation, const struct codec_item *message)
{
    struct cursor body = cursor_over(message->bytes, message->size, false);
    struct jit_function function = jit_function_take(&body);

    if (body.failed || !carried_jit_take(&rotation->jit, &function))
        return false;
    vec_each(closed, &rotation->closed)
        if (function.earliest <= closed->closed_at && closed->named_at < rotation->board_time)
            closed->named_at = rotation->board_time;
    return true;
}

static void take_message(struct rotation *rotation, const struct codec_item *message)
{
    struct buffer *recent = &rotation->recent;
    bool is_jit = message->message == MESSAGE_JIT_FUNCTION;
    size_t start = recent->count;

    if (is_jit && !take_jit_function(rotation, message))
        return;
    journal_encode_message(recent, message->message, message->bytes, message->size);
    if (!is_jit)
        buffer_add(&rotation->messages, recent->items + start, recent->count - start);
    if (rotation->journal)
        journal_add_encoded(rotation->journal, recent->items + start, recent->count - start);
    if (!rotation->closed.count)
        recent->count = 0;
}

static bool take(void *state, const struct decoder *decoder, const struct codec_item *item,
                 struct error *error)
{
    struct rotation *rotation = state;

    if (rotation->number && !rotation->journal)
        return error_set(error, "%s: it could not be written", rotation->files.store.part);
    if (!item->message)
        return take_record(rotation, decoder, item, error);
    take_message(rotation, item);
    if (rotation->number || !decoder->has_facts)
        return true;
    carried_waits_init(&rotation->waits, &decoder->recording);
    return begin_file(rotation, decoder, error);
}

static bool append_recent(const struct rotation *rotation, struct file_time time,
                          struct error *error)
{
    char *path = rotated_files_journal_path(&rotation->files, time);
    struct journal *journal = journal_open(path, true, error);

    free(path);
    if (journal)
        journal_add_encoded(journal, rotation->recent.items, rotation->recent.count);
    return journal && journal_close(journal, error);
}

/* Gives the oldest closed file the messages that have come since, and has it converted. */
static bool release_oldest(struct rotation *rotation, struct error *error)
{
    struct buffer *recent = &rotation->recent;
    struct file_time time = rotation->closed.items[0].time;
    bool ok = !recent->count || append_recent(rotation, time, error);

    rotated_files_queue(&rotation->files, time);
    memmove(rotation->closed.items, rotation->closed.items + 1,
            --rotation->closed.count * sizeof *rotation->closed.items);

    size_t known = rotation->closed.count ? rotation->closed.items[0].recent_size : recent->count;

    recent->count -= known;
    if (known)
        memmove(recent->items, recent->items + known, recent->count);
    vec_each(closed, &rotation->closed)
        closed->recent_size -= known;
    return ok;
}

static bool release_named_files(struct rotation *rotation, const struct recording *recording,
                                uint64_t now, struct error *error)
{
    while (rotation->closed.count) {
        const struct closed_file *oldest = &rotation->closed.items[0];
        uint64_t waited = gain(now, oldest->closed_at);

        if (gain(now, oldest->named_at) < NAMES_WAIT_MIN && waited < NAMES_WAIT_MAX)
            break;
        if (awaited_names_first_file(&rotation->names, recording) <= oldest->number) {
            if (waited < NAMES_WAIT_MAX)
                break;
            awaited_names_give_up(&rotation->names, oldest->number);
        }
        if (!release_oldest(rotation, error))
            return false;
    }
    return true;
}

/* The board's clock, which goes on while no record shows it. */
static uint64_t estimate_board_time(struct rotation *rotation)
{
    if (rotation->heard_time != rotation->board_time || !rotation->heard_at) {
        rotation->heard_time = rotation->board_time;
        rotation->heard_at = clock_ms();
    }
    return rotation->heard_time + (clock_ms() - rotation->heard_at) * MILLISECOND;
}

static bool step(void *state, const struct decoder *decoder, struct error *error)
{
    struct rotation *rotation = state;
    uint64_t now = estimate_board_time(rotation), surely = gain(now, IDLE_GRACE);

    if (rotation->journal && !decoder->done && surely > rotation->board_time &&
        is_due(rotation, surely) && !switch_file(rotation, decoder, surely, error))
        return false;

    struct losses losses = losses_in_file(rotation, decoder);

    if (rotation->journal && !same_counts(&losses, &rotation->written))
        write_losses(rotation, decoder, losses);
    return (!rotation->journal || journal_flush(rotation->journal, error)) &&
           release_named_files(rotation, &decoder->recording, now, error) &&
           rotated_files_work(&rotation->files, BACKLOG_MAX, error);
}

/* After a failure it still converts all that it can, and reports the first. */
static bool finish(void *state, const struct decoder *decoder, struct buffer *outcome,
                   struct error *error)
{
    struct rotation *rotation = state;
    const struct rotated_files *files = &rotation->files;
    struct error later;
    bool ok = !rotation->journal || close_file(rotation, decoder, losses_in_file(rotation, decoder),
                                               rotation->board_time, error);

    while (rotation->closed.count)
        ok = release_oldest(rotation, ok ? error : &later) && ok;
    while (!rotated_files_work(&rotation->files, 0, ok ? error : &later))
        ok = false;
    buffer_printf(outcome, "; wrote %" PRIu64 " file%s %s.TIME", files->written,
                  files->written == 1 ? "" : "s", files->output);
    if (files->removed)
        buffer_printf(outcome, ", and removed the oldest %" PRIu64, files->removed);
    return ok;
}

static void destroy(void *state)
{
    struct rotation *rotation = state;
    struct error ignored;

    if (rotation->journal)
        journal_close(rotation->journal, &ignored);
    rotated_files_deinit(&rotation->files);
    carried_jit_deinit(&rotation->jit);
    vec_deinit(&rotation->recent);
    carried_tasks_deinit(&rotation->tasks);
    carried_waits_deinit(&rotation->waits);
    carried_blocks_deinit(&rotation->blocks);
    counter_bases_deinit(&rotation->counters);
    awaited_names_deinit(&rotation->names);
    vec_deinit(&rotation->closed);
    vec_deinit(&rotation->messages);
    free(rotation);
}

static void *create(const void *settings, struct error *error)
{
    const struct rotation_options *options = settings;
    struct rotation *rotation = memory_alloc(1, sizeof *rotation);

    rotation->options = options;
    if (rotated_files_init(&rotation->files, options->output, options->max_files, options->symbols,
                           error))
        return rotation;
    destroy(rotation);
    return NULL;
}

const struct keeper_type rotation_keeper = {create, take, step, finish, destroy};
