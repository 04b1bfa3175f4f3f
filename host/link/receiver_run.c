/* A receiver from start to finish: signals, progress, fetched files and the closing line. */
#include <errno.h>
#include <inttypes.h>
#include <signal.h>
#include <unistd.h>

#include "host/base/file.h"
#include "host/base/memory.h"
#include "host/link/capture.h"
#include "host/link/receiver_state.h"
#include "shared/stream/messages.h"

enum {
    /* An agent on a pipe gets the user's Ctrl-C too, and needs this long to end its stream. */
    GRACE_MS = 2000,
    FILE_SIZE_MAX = 1 << 30,
};

static volatile sig_atomic_t interrupts, hung_up, dump_signals;

/* One hang-up brings SIGHUP from both the kernel and the shell. */
static void count_interrupt(int signal_number)
{
    interrupts += signal_number != SIGHUP || !hung_up;
    hung_up |= signal_number == SIGHUP;
}

void receiver_note_hang_up(void)
{
    hung_up = true;
}

/* A terminal refuses every request once it has hung up, which may be before the signal comes. */
bool receiver_has_hung_up(void)
{
    return hung_up || (!isatty(STDERR_FILENO) && errno == EIO);
}

static void count_dump_signal(int signal_number)
{
    (void)signal_number;
    dump_signals++;
}

void receiver_catch_dump_signal(void)
{
    signal(SIGUSR2, count_dump_signal);
}

/* The request travels in every acknowledgement from here on, so damage can't lose it. */
void receiver_pass_dump_request(struct receiver *receiver)
{
    unsigned count = (receiver->flags & ACK_DUMP_MASK) / ACK_DUMP_ONE;

    if (receiver->dump_signals == dump_signals)
        return;
    receiver->dump_signals = dump_signals;
    receiver->flags =
        (uint8_t)((receiver->flags & ~ACK_DUMP_MASK) | (count % 3 + 1) * ACK_DUMP_ONE);
    receiver->answer_due = true;
    if (!receiver->two_way || receiver->unheard_since) {
        receiver_clear_progress();
        notice("%s has no way back; send SIGUSR2 to ptarget on the board", receiver->name);
    }
}

void receiver_take_file(void *context, struct cursor body)
{
    struct transfer *transfer = &((struct receiver *)context)->transfer;
    struct file_message message = file_message_take(&body);

    if (!message.request || message.request != transfer->number || transfer->over)
        return;
    transfer->begun = true;
    if (message.has_failed)
        error_set(&transfer->error, "the board says: %s", cursor_string(&body));
    else if (message.offset != transfer->done ||
             message.offset + cursor_left(&body) > FILE_SIZE_MAX)
        error_set(&transfer->error, "it is over 1 GiB, or a piece of it is missing");
    else if (!file_write(transfer->fd, body.at, cursor_left(&body)))
        error_set(&transfer->error, "%m");
    transfer->size = message.size;
    transfer->done += cursor_left(&body);
    transfer->failed = transfer->error.text[0];
    transfer->over = transfer->failed || !cursor_left(&body);
}

static bool transfer_file(struct receiver *receiver, const struct stamped_file *file, int fd,
                          struct error *error)
{
    struct transfer *transfer = &receiver->transfer;
    const char *path = file->path;

    *transfer =
        (struct transfer){transfer->number + 1, file->request, file->request_size, .fd = fd};
    receiver->answer_due = true;
    while (!transfer->over && !interrupts &&
           receiver_step(receiver, -1, -1, error) == RECEIVER_RUNNING)
        receiver_progress("fetching: %" PRIu64 " of %" PRIu64 " KiB, %s", transfer->done >> 10,
                          transfer->size >> 10, path);
    receiver_clear_progress();
    if (!transfer->over)
        error_set(&transfer->error, interrupts ? "interrupted" : "the agent is gone");
    *error = transfer->error;
    transfer->over = true;
    return !error->text[0];
}

bool receiver_fetch(struct receiver *receiver, const char *path,
                    const struct file_identity *identity, int fd, struct error *error)
{
    const struct recording *recording = receiver_recording(receiver);

    error_set(error, "the agent could not read it during the recording");
    /* Several containers may have had a copy, and only some of them be left. */
    for (size_t i = recording->stamped_files.count; i-- > 0;) {
        struct stamped_file file = recording->stamped_files.items[i];

        if (!file.request || !identity_equals(&file.identity, identity) ||
            strcmp(file.path, path) != 0)
            continue;
        if (transfer_file(receiver, &file, fd, error))
            return true;
        if (receiver->transfer.done || !receiver->transfer.begun)
            break;
    }
    return false;
}

static void show_progress(const struct receiver *receiver, uint64_t started_at)
{
    const struct receiver_status *status = &receiver->status;
    uint64_t now = clock_ms();

    if (receiver->state == RECEIVER_WAITING)
        receiver_progress("waiting for an agent on %s", receiver->name);
    else
        receiver_progress(
            "%" PRIu64 " s: %" PRIu64 " samples, %" PRIu64 " lost, %" PRIu64 " KiB%s",
            (now - started_at) / 1000, status->samples, status->lost, status->bytes >> 10,
            now > receiver->heard_at + 3000 && receiver->two_way ? "; the link is silent"
            : receiver->flags & ACK_STOP ? "; finishing (Ctrl-C again to give up)"
                                         : "");
}

static void fetch_files(struct receiver *receiver)
{
    receiver_clear_progress();
    interrupts = 0;
    if (!receiver->two_way || receiver->unheard_since)
        notice("--fetch needs a link with a way back to the agent, and this one has none");
    else if (receiver->has_store && receiver->decoder->has_facts)
        receiver->options.fetch(receiver->options.settings, receiver, receiver->store.part);
    receiver->flags &= ~ACK_WANT_FILES;
    receiver->answer_due = true;
}

static bool step_to_the_end(struct receiver *receiver, struct error *error)
{
    uint64_t started_at = 0;
    uint64_t give_up_at = UINT64_MAX;

    while (receiver->state < RECEIVER_ENDED && interrupts < 2 && clock_ms() < give_up_at) {
        if (receiver->state == RECEIVER_WAITING) {
            if (interrupts)
                return error_set(error, "%s: stopped before an agent was heard", receiver->name);
            started_at = clock_ms();
        }
        if (interrupts && !(receiver->flags & ACK_STOP) && !receiver_stop_agent(receiver))
            give_up_at = clock_ms() + GRACE_MS;
        show_progress(receiver, started_at);
        if (receiver_step(receiver, -1, -1, error) == RECEIVER_FAILED)
            return false;
        if (receiver->decoder->done && receiver->flags & ACK_WANT_FILES)
            fetch_files(receiver);
    }
    return true;
}

bool receiver_run(struct receiver *receiver, struct error *error)
{
    static const int stops[] = {SIGINT, SIGTERM, SIGHUP};
    struct sigaction saved[COUNT_OF(stops)];

    interrupts = 0;
    signal(SIGPIPE, SIG_IGN);
    for (size_t i = 0; i < COUNT_OF(stops); i++) {
        sigaction(stops[i], NULL, &saved[i]);
        if (stops[i] != SIGHUP || saved[i].sa_handler != SIG_IGN)
            sigaction(stops[i], &(struct sigaction){.sa_handler = count_interrupt}, NULL);
    }

    bool ok = step_to_the_end(receiver, error);

    /* The second SIGHUP of a hang-up may come while perf.data is being written. */
    for (size_t i = 0; i < COUNT_OF(stops); i++)
        if (stops[i] != SIGHUP || !hung_up)
            sigaction(stops[i], &saved[i], NULL);
    receiver_clear_progress();
    return ok;
}

static void print_closing_line(const struct capture_totals *totals, const char *outcome)
{
    const struct losses *losses = &totals->losses;
    const uint64_t counts[] = {losses->kernel, losses->thinned, losses->agent, losses->link};
    static const char *const causes[] = {"in the kernel", "thinned", "dropped", "on the link"};
    struct buffer details = {0};
    uint64_t lost = 0;

    for (size_t i = 0; i < COUNT_OF(counts); i++) {
        if (counts[i])
            buffer_printf(&details, "%s%" PRIu64 " %s", lost ? ", " : " (", counts[i], causes[i]);
        lost += counts[i];
    }
    buffer_add_text(&details, lost ? ")" : "");
    if (losses->cut)
        buffer_add_text(&details, ", cut short");
    buffer_add_text(&details, outcome);
    notice("%" PRIu64 " samples, %s%" PRIu64 " lost%s", totals->samples,
           losses->at_least ? "at least " : "", lost, buffer_text(&details));
    vec_deinit(&details);
}

static bool finish_store(struct receiver *receiver, struct capture_totals *totals,
                         struct buffer *outcome, struct error *error)
{
    if (!store_derive(&receiver->store, totals, error)) {
        struct error cause = *error;

        return error_set(error, "%s; what arrived is in %s", cause.text, receiver->store.part);
    }
    if (receiver->options.written)
        receiver->options.written(receiver->options.settings, receiver->store.output);
    buffer_printf(outcome, "; wrote %s", receiver->store.output);
    return true;
}

bool receiver_finish(struct receiver *receiver, struct error *error)
{
    const struct decoder *decoder = receiver->decoder;

    receiver_clear_progress();
    if (receiver->state == RECEIVER_RUNNING && sequencer_flush(&receiver->sequencer, error) &&
        receiver->has_store)
        store_flush(&receiver->store, error);

    struct capture_totals totals = {decoder->samples, decoder->recording.losses};

    if (!decoder->has_facts) {
        if (receiver->has_store)
            store_discard(&receiver->store);
        /* A failure has been reported already. */
        if (receiver->state == RECEIVER_FAILED || receiver->state == RECEIVER_WAITING)
            return true;
        if (decoder->done && !totals.losses.link)
            return error_set(error, "%s: the agent stopped before it recorded anything",
                             receiver->name);
        return capture_refuse_factless(receiver->name, error);
    }

    struct buffer outcome = {0};
    bool ok = receiver->keeper
                  ? receiver->options.keeper->finish(receiver->keeper, decoder, &outcome, error)
                  : !receiver->has_store || finish_store(receiver, &totals, &outcome, error);

    if (ok)
        print_closing_line(&totals, buffer_text(&outcome));
    vec_deinit(&outcome);
    return ok;
}
