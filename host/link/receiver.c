/* The desk's half of the conversation with an agent. It says nothing before the agent has, since
 * the other end of a serial line may be a shell. */
#include <errno.h>
#include <sys/param.h>
#include <unistd.h>

#include "host/base/memory.h"
#include "host/link/capture.h"
#include "host/link/receiver_state.h"
#include "shared/stream/control.h"

enum {
    /* An agent that has not heard us for this long never will: only its TX is wired. */
    ONE_WAY_MS = 3000,
    /* After the last record, for the agent to show that it has our last acknowledgement. */
    LINGER_MS = 3000,
    /* An agent that has been silent for this long may be gone. */
    RULES_AFTER_SILENCE_MS = 1500,
    KEY_REQUESTS = 8,
    GARBLED_BYTES = 256,
};

static bool pass_to_keeper(void *context, const struct codec_item *item, struct error *error)
{
    const struct receiver *receiver = context;

    return !receiver->keeper ||
           receiver->options.keeper->take(receiver->keeper, receiver->decoder, item, error);
}

static bool pass_record(void *context, const struct codec_item *item, struct error *error)
{
    const struct receiver_options *options = &((struct receiver *)context)->options;

    if (options->record)
        options->record(options->context, item->bytes, item->size,
                        item->has_lean ? &item->lean : NULL);
    return pass_to_keeper(context, item, error);
}

static void show_text(const struct receiver *receiver, const char *bytes, size_t size)
{
    if (receiver->options.text)
        receiver->options.text(receiver->options.context, bytes, size);
    else
        receiver_show_text(bytes, size);
}

/* On other links the agent's own standard error reaches the user. */
static void pass_notice(void *context, const char *text)
{
    struct receiver *receiver = context;
    char *line = memory_printf("ptarget: %s\n", text);

    if (receiver->channel.address.kind >= LINK_SERIAL)
        show_text(receiver, line, strlen(line));
    free(line);
}

static bool take_in_order(void *context, const struct packet *packet, struct error *error)
{
    struct receiver *receiver = context;
    struct decoder *decoder = receiver->decoder;
    bool is_recording = !decoder->done;

    /* An agent that hears us sends again all that we have missed, so another desk had the start. A
     * keeper has it in that desk's files, where a store has just read it again. */
    if (receiver->keeper && receiver->two_way && !decoder->next && packet->header.sequence &&
        packet->header.heard)
        decoder_take_over(decoder);
    if (packet->header.type <= PACKET_KEY && packet->header.sequence != decoder->next)
        receiver->key_requests = KEY_REQUESTS;
    if (packet->header.type <= PACKET_KEY)
        rule_feed_add(&receiver->rules, packet);
    return decoder_take(decoder, packet, error) &&
           (!receiver->has_store || !is_recording ||
            store_add(&receiver->store, packet, decoder->output_size, error));
}

static bool take_again(void *context, const struct packet *packet, struct error *error)
{
    struct receiver *receiver = context;

    if (packet->header.type <= PACKET_KEY) {
        receiver->sequencer.next = packet->header.sequence + 1;
        rule_feed_add(&receiver->rules, packet);
    }
    return decoder_take(receiver->decoder, packet, error);
}

static void start_afresh(struct receiver *receiver)
{
    decoder_destroy(receiver->decoder);
    receiver->decoder = decoder_create(
        receiver->name, &(struct decoder_sink){pass_record, pass_notice, receiver_take_file,
                                               receiver, pass_to_keeper});
    receiver->decoder->recording.is_live = true;
    memset(&receiver->sequencer, 0, sizeof receiver->sequencer);
    receiver->sequencer.take = take_in_order;
    receiver->sequencer.context = receiver;
    receiver->rules.waiting.count = 0;
    receiver->probe_serial = 0;
    receiver->unheard_since = 0;
}

static bool open_link(struct receiver *receiver, struct error *error)
{
    const struct receiver_options *options = &receiver->options;
    struct channel *channel = &receiver->channel;
    const struct link_address *address = &channel->address;
    const char *problem = link_address_parse(&channel->address, options->link ?: "stdio:");

    channel->token = options->token;
    channel->in = options->link ? STDIN_FILENO : options->in_fd;
    channel->out = !options->link                ? options->out_fd
                   : address->kind == LINK_STDIO ? STDOUT_FILENO
                                                 : -1;
    if (!problem)
        problem = channel_open(channel);
    if (problem)
        return error_set(error, "%s: %s", receiver->name, problem);
    receiver->two_way = address->kind >= LINK_SERIAL || channel->out >= 0;
    receiver->status.baud = channel->baud;
    if (channel->made_token[0])
        notice("waiting; on the board, run: ptarget record -o tcp:DESK:%u --token %s -- COMMAND",
               address->number, channel->made_token);
    return true;
}

struct receiver *receiver_create(const struct receiver_options *options, struct error *error)
{
    struct receiver *receiver = memory_alloc(1, sizeof *receiver);

    receiver->options = *options;
    receiver->name = !options->link                    ? "the board"
                     : strcmp(options->link, "-") == 0 ? "standard input"
                                                       : options->link;
    receiver->status.exit_status = -1;
    receiver->flags = options->fetch ? ACK_WANT_FILES : 0;
    receiver->splitter =
        (struct packet_splitter){receiver->piece, sizeof receiver->piece, 0, false};
    receiver->has_store =
        !options->keeper && options->output && strcmp(options->output, "/dev/null") != 0;
    receiver->opened_at = clock_ms();
    if (!options->timeout_seconds)
        receiver->options.timeout_seconds = STREAM_TIMEOUT_SECONDS;
    start_afresh(receiver);
    if ((!receiver->has_store || store_init(&receiver->store, options->output, error)) &&
        (!options->keeper ||
         (receiver->keeper = options->keeper->create(options->keeper_settings, error))) &&
        open_link(receiver, error))
        return receiver;
    receiver->channel.closed = true;
    receiver_destroy(receiver);
    return NULL;
}

void receiver_destroy(struct receiver *receiver)
{
    if (!receiver)
        return;
    if (!receiver->channel.closed)
        channel_close(&receiver->channel);
    if (receiver->has_store)
        store_deinit(&receiver->store);
    if (receiver->keeper)
        receiver->options.keeper->destroy(receiver->keeper);
    rule_feed_end(&receiver->rules);
    decoder_destroy(receiver->decoder);
    free(receiver);
}

static struct request_piece request_piece_at(const struct transfer *transfer, size_t offset)
{
    /* Once the file has begun to come, the agent has the request. */
    size_t total = transfer->begun || transfer->over ? 0 : transfer->request_size;
    struct request_piece piece = {.type = REQUEST_FILE,
                                  .number = transfer->number,
                                  .total = (uint32_t)total,
                                  .offset = (uint32_t)offset,
                                  .size = (uint32_t)MIN(total - offset, REQUEST_PIECE_MAX)};

    if (piece.size)
        memcpy(piece.bytes, transfer->request + offset, piece.size);
    return piece;
}

static void acknowledge(struct receiver *receiver, const struct request_piece *piece)
{
    uint8_t payload[PACKET_PAYLOAD_MAX], wire[2 * PACKET_WIRE_MAX + 1];
    const struct decoder *decoder = receiver->decoder;
    bool lacks_key = receiver->key_requests || (decoder->next && !decoder->in_step);
    struct packet_header header = {PACKET_ACK, false, receiver->channel.stream,
                                   receiver->sequencer.next};
    const struct acknowledgement ack = {receiver->flags | (lacks_key ? ACK_NEED_KEY : 0),
                                        receiver->probe_serial, *piece};
    uint8_t *end = acknowledgement_put(payload, &ack);

    end += sequencer_bitmap(&receiver->sequencer, end);

    size_t size = packet_encode(wire, &header, payload, (size_t)(end - payload));

    /* Nothing answers a goodbye, so it goes twice. */
    if (receiver->flags & ACK_BYE)
        size += packet_encode(wire + size, &header, payload, (size_t)(end - payload));
    wire[size] = '\0';
    if (receiver->options.answer)
        receiver->options.answer(receiver->options.context, (const char *)wire);
    else
        channel_write(&receiver->channel, wire, size);
}

/* A long request takes several acknowledgements. */
static void answer(struct receiver *receiver)
{
    struct request_piece piece = {0};

    do {
        piece = request_piece_at(&receiver->transfer, piece.offset + piece.size);
        acknowledge(receiver, &piece);
    } while (piece.offset + piece.size < piece.total);
    receiver->key_requests -= receiver->key_requests > 0;
    receiver->answer_due = false;
}

/* A log of a two-way link has them too. */
static bool resends_can_come(const struct receiver *receiver)
{
    return !receiver->unheard_since ||
           (receiver->two_way && receiver->heard_at < receiver->unheard_since + ONE_WAY_MS);
}

static bool has_lean_event(const struct recording *recording)
{
    vec_each(event, &recording->events)
        if ((*event)->lean)
            return true;
    return false;
}

/* They stop with the recording, since what comes too late is typed into the board's shell. */
static void send_rules(struct receiver *receiver)
{
    const struct decoder *decoder = receiver->decoder;
    struct request_piece piece;

    if (!decoder->has_facts)
        return;
    if (!receiver->options.serve_rules || !receiver->two_way || !resends_can_come(receiver) ||
        !has_lean_event(&decoder->recording) || decoder->done || receiver->flags & ACK_STOP ||
        receiver->state != RECEIVER_RUNNING)
        rule_feed_end(&receiver->rules);
    if (receiver->unheard_since)
        return;
    rule_feed_start(&receiver->rules, receiver->options.serve_rules, receiver->options.settings);
    if (clock_ms() > receiver->heard_at + RULES_AFTER_SILENCE_MS)
        receiver->rules.credit = 0;
    while (rule_feed_take(&receiver->rules, &piece))
        acknowledge(receiver, &piece);
    if (rule_feed_take_gap(&receiver->rules))
        receiver->key_requests = KEY_REQUESTS;
}

/* Packets of an earlier run may linger on a line. They give way unless they made a recording. */
static bool follow_stream(struct receiver *receiver, uint16_t stream, struct error *error)
{
    if (receiver->decoder->has_facts)
        return error_set(error,
                         "%s: another recording began before this one had ended, as after a "
                         "reset of the board",
                         receiver->name);
    if (receiver->channel.stream) {
        start_afresh(receiver);
        receiver->store.pending.count = 0;
        if (receiver->has_store)
            store_discard(&receiver->store);
    }
    receiver->channel.stream = stream;
    receiver->state = RECEIVER_RUNNING;
    return !receiver->has_store ||
           store_begin(&receiver->store, stream, take_again, receiver, error);
}

static bool take_probe(struct receiver *receiver, const struct packet *packet, struct error *error)
{
    struct cursor in = cursor_over(packet->payload, packet->size, false);
    struct sequencer *sequencer = &receiver->sequencer;
    struct link_probe probe = link_probe_take(&in);
    struct packet as_probe = *packet;

    /* The decoder checks the version now, and gets a PACKET_END only after the last data. */
    as_probe.header.type = PACKET_PROBE;
    receiver->probe_serial = probe.serial;
    if (!decoder_take(receiver->decoder, &as_probe, error) ||
        !sequencer_skip(sequencer, probe.oldest, error))
        return false;
    if (packet->header.type != PACKET_END || (sequencer->next < packet->header.sequence &&
                                              receiver->two_way && resends_can_come(receiver)))
        return true;
    if (!sequencer_flush(sequencer, error))
        return false;
    receiver->flags |= ACK_BYE;
    receiver->state = RECEIVER_ENDED;
    return take_in_order(receiver, packet, error);
}

/* It would misread our acknowledgements. Its captures, which get none, can be read. */
static bool is_from_old_agent(const struct receiver *receiver, const struct packet *packet)
{
    return receiver->two_way && packet->header.type != PACKET_DATA && packet->size &&
           packet->payload[0] < STREAM_VERSION;
}

static bool take_packet(struct receiver *receiver, const struct packet *packet, struct error *error)
{
    const struct packet_header *header = &packet->header;

    channel_heard(&receiver->channel, packet);
    if (header->type > PACKET_END || !header->stream)
        return true;
    /* The last words of an agent whose recording another receiver took. */
    if (header->stream != receiver->channel.stream && header->type == PACKET_END && header->heard)
        return true;
    if (is_from_old_agent(receiver, packet))
        return error_set(error,
                         "%s: the board's ptarget is of release 0.1.0, which this phost can't "
                         "talk to; put this release's ptarget on the board, or let `phost record` "
                         "upload it",
                         receiver->name);
    if (header->stream != receiver->channel.stream &&
        !follow_stream(receiver, header->stream, error))
        return false;
    receiver->heard_at = clock_ms();
    receiver->answer_due = true;
    if (header->heard || !receiver->unheard_since)
        receiver->unheard_since = header->heard ? 0 : receiver->heard_at;
    if (header->type > PACKET_KEY)
        return take_probe(receiver, packet, error);
    return sequencer_add(&receiver->sequencer, packet, error) &&
           (resends_can_come(receiver) || sequencer_flush(&receiver->sequencer, error));
}

static bool take_piece(struct receiver *receiver, struct error *error)
{
    enum link_kind kind = receiver->channel.address.kind;
    struct console_piece parts;

    console_text_separate(receiver->piece, receiver->splitter.size, &parts);
    receiver->status.damaged_packets += parts.damaged;
    if (parts.damaged || console_text_is_garbled(parts.text, parts.text_size))
        receiver->garbled_bytes += receiver->splitter.size;
    if (parts.text_size && !console_text_is_garbled(parts.text, parts.text_size) &&
        (receiver->channel.stream || (kind != LINK_FILE && kind != LINK_PIPE)))
        show_text(receiver, (const char *)parts.text, parts.text_size);
    return !parts.has_packet || receiver->state == RECEIVER_ENDED ||
           take_packet(receiver, &parts.packet, error);
}

static bool take_bytes(struct receiver *receiver, struct error *error)
{
    size_t size = channel_read(&receiver->channel, receiver->block, sizeof receiver->block);
    bool was_garbled = receiver->garbled_bytes >= GARBLED_BYTES;
    const uint8_t *at = receiver->block;
    bool ok = true;

    receiver->status.bytes += size;
    while (ok && packet_split(&receiver->splitter, &at, receiver->block + size))
        ok = take_piece(receiver, error);
    if (ok && !receiver->splitter.complete && receiver->splitter.size &&
        (receiver->channel.closed || receiver->state == RECEIVER_ENDED)) {
        ok = take_piece(receiver, error);
        receiver->splitter.size = 0;
    }
    if (!receiver->channel.stream && receiver->channel.baud && !was_garbled &&
        receiver->garbled_bytes >= GARBLED_BYTES)
        notice("%s: only noise arrives; is the board's line at %u baud?", receiver->name,
               receiver->channel.baud);
    return ok;
}

static bool check_first_contact(const struct receiver *receiver, uint64_t now, struct error *error)
{
    const struct channel *channel = &receiver->channel;
    uint64_t timeout_seconds = receiver->options.timeout_seconds;
    uint64_t start_ms = receiver->options.agent_start_ms;

    if (!receiver->two_way && (channel->closed || receiver->status.bytes > CAPTURE_LEAD_MAX) &&
        (channel->cause == EPIPE || !channel->closed))
        return capture_refuse(receiver->name, error);
    if (start_ms && now > receiver->opened_at + start_ms + timeout_seconds * 1000)
        return error_set(error,
                         "%s: nothing from the agent in the %u seconds since its start; check that "
                         "the board is up, or raise --link-timeout",
                         receiver->name, (unsigned)(start_ms / 1000 + timeout_seconds));
    if (channel->cause == ECONNREFUSED && timeout_seconds == STREAM_TIMEOUT_SECONDS)
        timeout_seconds = STREAM_CONNECT_SECONDS;
    if (channel->closed || (channel->address.kind == LINK_CONNECT &&
                            now > receiver->opened_at + timeout_seconds * 1000))
        return error_set(error, "%s: %s", receiver->name,
                         channel->connected ? "no agent answers there" : channel_problem(channel));
    return true;
}

static bool check_link(struct receiver *receiver, struct error *error)
{
    const struct channel *channel = &receiver->channel;
    uint64_t now = clock_ms();
    uint64_t silence = now - receiver->heard_at;
    bool is_whole = receiver->decoder->done && !(receiver->flags & ACK_WANT_FILES);
    bool timed_out = receiver->two_way && silence > receiver->options.timeout_seconds * 1000;

    if (!channel->stream)
        return check_first_contact(receiver, now, error);
    if (!channel->closed && !timed_out && !(is_whole && silence > LINGER_MS))
        return true;
    if (!sequencer_flush(&receiver->sequencer, error))
        return false;
    if (receiver->decoder->done || channel->address.kind == LINK_FILE) {
        receiver->state = RECEIVER_ENDED;
        return true;
    }
    if (timed_out)
        return error_set(error,
                         "%s: nothing from the agent for %u seconds, so the recording is cut",
                         receiver->name, (unsigned)receiver->options.timeout_seconds);
    return error_set(error, "%s: %s before the end, so the recording is cut", receiver->name,
                     channel_problem(channel));
}

static void wait_for_bytes(const struct receiver *receiver, int timeout_ms, int wake_fd)
{
    struct pollfd fds[CHANNEL_POLL_FDS + 2];
    int tick = receiver->channel.connected ? CHANNEL_TICK_MS : CHANNEL_TICK_MS / 5;

    channel_poll(&receiver->channel, fds, false);
    fds[CHANNEL_POLL_FDS] = (struct pollfd){wake_fd, POLLIN, 0};
    fds[CHANNEL_POLL_FDS + 1] = (struct pollfd){rule_feed_fd(&receiver->rules), POLLIN, 0};
    poll(fds, COUNT_OF(fds), timeout_ms >= 0 && timeout_ms < tick ? timeout_ms : tick);
}

static bool write_out(struct receiver *receiver, struct error *error)
{
    struct recording *recording = &receiver->decoder->recording;

    if (!receiver->keeper)
        return !receiver->has_store || store_flush(&receiver->store, error);
    /* The keeper has them, and they would add up without end. */
    recording->jit_bytes_dropped += recording->jit_functions.count;
    recording->jit_functions.count = 0;
    return receiver->options.keeper->step(receiver->keeper, receiver->decoder, error);
}

enum receiver_state receiver_step(struct receiver *receiver, int timeout_ms, int wake_fd,
                                  struct error *error)
{
    struct error later;

    if (receiver->state >= RECEIVER_ENDED)
        return receiver->state;
    receiver_pass_dump_request(receiver);
    if (!receiver->answer_due || !receiver->two_way)
        wait_for_bytes(receiver, timeout_ms, wake_fd);
    if (receiver->options.before_read)
        receiver->options.before_read(receiver->options.context);

    bool ok = take_bytes(receiver, error) &&
              (receiver->state == RECEIVER_ENDED || check_link(receiver, error));
    bool written = write_out(receiver, ok ? error : &later);

    if (!ok || !written)
        receiver->state = RECEIVER_FAILED;
    else if (receiver->two_way && receiver->answer_due && receiver->channel.stream)
        answer(receiver);
    receiver->answer_due = false;
    send_rules(receiver);
    receiver->status.samples = receiver->decoder->samples;
    receiver->status.lost = decoder_lost(receiver->decoder);
    receiver->status.exit_status = receiver->decoder->exit_status;
    return receiver->state;
}

bool receiver_stop_agent(struct receiver *receiver)
{
    receiver->flags |= ACK_STOP | (receiver_has_hung_up() ? ACK_HANGUP : 0);
    receiver->answer_due = true;
    return receiver->channel.stream && receiver->two_way && !receiver->unheard_since;
}

struct recording *receiver_recording(struct receiver *receiver)
{
    return &receiver->decoder->recording;
}

const struct receiver_status *receiver_status(const struct receiver *receiver)
{
    return &receiver->status;
}
