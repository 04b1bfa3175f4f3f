#include "target/link/line.h"

#include <errno.h>
#include <signal.h>
#include <time.h>
#include <unistd.h>

#include "target/link/files.h"
#include "target/link/outbox.h"
#include "target/say.h"
#include "target/signals.h"

enum {
    PROBE_SOON_MS = 150, /* With frames unanswered and nothing to send. */
    PROBE_MS = 1000,
    FAREWELL_MS = 1500,
    /* Each waking costs the workload, but a mapped file is best found while its process lives. */
    FILE_TICK_MS = 100,
    /* For a host that starts late, and below the level at which thinning begins. */
    UNANSWERED_FRAMES = 192,
    /* A terminal takes this much whole, and keeps room for the workload's output. */
    TERMINAL_BURST = 1024,
};

struct line line;

static const volatile int *interrupts;
static int interrupts_forgiven;
static uint64_t opened_at, heard_at, probed_at, sent_at;
static struct ending {
    const uint8_t *counts;
    size_t size;
    unsigned sent;
} ending;
static uint8_t outgoing[4096], piece[FRAME_WIRE_MAX];
static size_t outgoing_size, outgoing_done;
static struct frame_splitter splitter = {piece, sizeof piece, 0, false};

static void take_acknowledgement(const struct link_frame *frame)
{
    struct cursor in = cursor_over(frame->payload, frame->size, false);
    uint8_t flags = cursor_u8(&in);

    line.heard = true;
    heard_at = clock_ms();
    if (flags & ACK_DUMP_MASK && (flags ^ line.flags) & ACK_DUMP_MASK)
        signals_dumps++;
    line.flags = flags;

    uint32_t probe_stamp = (uint32_t)cursor_uleb(&in);

    files_take_request(&in);
    outbox_acknowledge(frame->header.sequence, probe_stamp, in);
}

static void listen_to_host(void)
{
    uint8_t bytes[2 * FRAME_WIRE_MAX];
    struct link_frame frame;
    size_t size = sizeof bytes;

    /* Bounded, so that a flood on the link can't keep the agent from its rings. */
    for (unsigned turn = 0; turn < 16 && size == sizeof bytes; turn++) {
        const uint8_t *at = bytes;

        size = channel_read(&line.channel, bytes, sizeof bytes);
        while (frame_split(&splitter, &at, bytes + size)) {
            if (!frame_decode(piece, splitter.size, &frame))
                continue;
            channel_heard(&line.channel, &frame);
            if (frame.header.type == FRAME_ACK && frame.header.stream == line.channel.stream)
                take_acknowledgement(&frame);
        }
    }
}

static bool all_sent(void)
{
    return outbox.released == (line.heard ? outbox.oldest : outbox.unsent);
}

/* A probe draws an acknowledgement, and shows that the agent lives. At the end it is FRAME_END. */
static size_t put_probe(uint8_t *wire, struct frame_header header, uint64_t now)
{
    uint8_t payload[FRAME_PAYLOAD_MAX] = {STREAM_VERSION};
    uint8_t *end = varint_put(payload + 1, ++outbox.stamp);

    header.type = FRAME_PROBE;
    header.sequence = outbox.released - outbox.forgotten;
    end = varint_put(end, outbox.oldest - outbox.forgotten);
    if (ending.counts && all_sent()) {
        header.type = FRAME_END;
        end = mempcpy(end, ending.counts, ending.size);
        ending.sent++;
    }
    probed_at = now;
    /* The answer can't be read if a program has set the terminal's modes meanwhile. */
    channel_keep_modes(&line.channel);
    return frame_encode(wire, &header, payload, (size_t)(end - payload));
}

static uint64_t next_probe_time(void)
{
    if (ending.counts && all_sent() && ending.sent < (line.two_way ? 1 : 2))
        return 0;
    if (!line.two_way && !line.channel.baud)
        return UINT64_MAX;
    if (line.heard ? outbox.oldest != outbox.unsent || ending.counts : !outbox.released)
        return sent_at + PROBE_SOON_MS < probed_at + PROBE_MS ? sent_at + PROBE_SOON_MS
                                                              : probed_at + PROBE_MS;
    return probed_at + PROBE_MS;
}

static void fill_outgoing(uint64_t now)
{
    struct frame_header header = {FRAME_DATA, line.heard, line.channel.stream, 0};
    size_t limit = line.channel.baud ? TERMINAL_BURST : sizeof outgoing - FRAME_WIRE_MAX;
    size_t size = 1;

    outgoing_done = outgoing_size = 0;
    while (size && outgoing_size < limit) {
        uint8_t *wire = outgoing + outgoing_size;

        size = now >= next_probe_time() ? put_probe(wire, header, now) : outbox_take(wire, header);
        outgoing_size += size;
        if (size)
            sent_at = now;
        if (!line.heard)
            outbox_assume_delivered(line.two_way ? UNANSWERED_FRAMES : 0);
    }
}

static bool can_speak(void)
{
    return line.channel.address.kind < LINK_CONNECT ? line.channel.connected : line.channel.greeted;
}

void line_service(void)
{
    if (line.two_way)
        listen_to_host();

    uint64_t now = clock_ms();

    /* A port's driver may send at once and on our CPU, so the rings get a turn after each burst. */
    for (size_t written = 1, turns = 0; written && can_speak(); turns++) {
        if (outgoing_done == outgoing_size)
            fill_outgoing(now);
        if (!outgoing_size || (turns && line.channel.baud))
            break;
        written =
            channel_write(&line.channel, outgoing + outgoing_done, outgoing_size - outgoing_done);
        outgoing_done += written;
        outbox.bytes_sent += written;
        if (!line.heard && written)
            heard_at = now;
    }
    if (!can_speak())
        outgoing_size = outgoing_done = 0;

    /* Without answers, only a serial line that takes no more bytes tells of a dead host. */
    bool awaited = line.heard || (line.two_way && outbox.released);

    if (awaited && now > heard_at + line.timeout_ms)
        line.channel.cause = ETIMEDOUT;
    else if (!line.channel.closed)
        return;
    line.gone = true;
}

int line_poll(struct pollfd fds[CHANNEL_POLL_FDS])
{
    uint64_t now = clock_ms();
    uint64_t probe = next_probe_time();
    bool writing = outgoing_done != outgoing_size;

    channel_poll(&line.channel, fds, writing);
    if (!writing && line.channel.address.kind == LINK_FILE && probe == UINT64_MAX)
        return FILE_TICK_MS;
    if (writing || !can_speak() || probe > now + CHANNEL_TICK_MS)
        return line.channel.connected ? CHANNEL_TICK_MS : CHANNEL_TICK_MS / 5;
    return probe > now ? (int)(probe - now) : 0;
}

bool line_wait(void)
{
    struct pollfd fds[CHANNEL_POLL_FDS];

    if (!line.gone) {
        poll(fds, CHANNEL_POLL_FDS, line_poll(fds));
        line_service();
    }
    return !line.gone && (!interrupts || *interrupts == interrupts_forgiven);
}

void line_forgive_interrupts(void)
{
    if (interrupts)
        interrupts_forgiven = *interrupts;
}

bool line_is_busy(void)
{
    return !all_sent() || outgoing_done != outgoing_size;
}

static bool meet_host(const struct sender_options *options)
{
    struct channel *channel = &line.channel;
    uint64_t patience = line.timeout_ms;

    if (channel->address.kind == LINK_LISTEN) {
        patience = UINT64_MAX;
        say("waiting; on the desk, run: phost receive tcp:%s:%u%s%s",
            channel->made_token[0] ? "BOARD" : channel->address.place, channel->address.number,
            channel->made_token[0] ? " --token " : "", channel->made_token);
    } else if (channel->address.kind == LINK_CONNECT && !options->timeout_seconds) {
        patience = STREAM_CONNECT_SECONDS * 1000;
    }
    line_service();
    while (!line.heard && clock_ms() - opened_at < patience && line_wait())
        ;
    if (line.heard)
        return true;

    const char *problem = channel->connected || !channel->cause
                              ? "no answer; run 'phost receive' at the other end"
                              : channel_problem(channel);

    channel_close(channel);
    return say("%s: %s", options->link,
               channel->address.kind == LINK_LISTEN ? "stopped before the desk connected"
                                                    : problem);
}

/* A handler, since the workload would inherit SIG_IGN. */
static void fail_the_write(int signal_number)
{
    (void)signal_number;
}

bool line_open(const struct sender_options *options)
{
    struct channel *channel = &line.channel;
    const char *problem = link_address_parse(&channel->address, options->link);
    enum link_kind kind = channel->address.kind;
    struct timespec now;

    signal(SIGPIPE, fail_the_write);
    signal(SIGXFSZ, fail_the_write);
    clock_gettime(CLOCK_REALTIME, &now);
    interrupts = options->interrupts;
    line.timeout_ms = 1000 * (options->timeout_seconds ?: STREAM_TIMEOUT_SECONDS);
    line.two_way = kind != LINK_FILE && kind != LINK_PIPE;
    channel->is_agent = true;
    channel->token = options->token;
    channel->stream = (uint16_t)(((uint32_t)now.tv_nsec ^ (uint32_t)getpid()) % UINT16_MAX + 1);
    channel->in = kind == LINK_STDIO ? STDIN_FILENO : -1;
    channel->out = STDOUT_FILENO;
    heard_at = opened_at = clock_ms();
    if (!problem)
        problem = channel_open(channel);
    if (problem)
        return say("%s: %s", options->link, problem);
    return !line.two_way || kind == LINK_SERIAL || meet_host(options);
}

/* A host that starts late on a serial line can still have it all, so the agent lingers. */
static bool is_farewell_due(uint64_t since)
{
    uint64_t now = clock_ms();

    if (!line.two_way || line.flags & ACK_BYE)
        return true;
    return now > since + FAREWELL_MS && (line.heard || now > opened_at + line.timeout_ms / 2);
}

bool line_end(const uint8_t *counts, size_t size)
{
    uint64_t since = clock_ms();

    ending = (struct ending){counts, size, 0};
    do {
        if (!all_sent())
            since = clock_ms();
    } while (line_wait() && (line_is_busy() || !ending.sent || !is_farewell_due(since)));
    /* The host says goodbye twice, and the second must not reach the board's shell. */
    if (line.channel.is_terminal && line.heard)
        poll(NULL, 0, 30);
    return line.heard ? all_sent() : !line.gone && !line_is_busy();
}
