#include "target/link/transport.h"

#include <errno.h>
#include <signal.h>
#include <time.h>
#include <unistd.h>

#include "target/link/requests.h"
#include "target/link/retransmit.h"
#include "target/parts.h"
#include "target/rejoin.h"
#include "target/say.h"
#include "target/signals.h"

enum {
    PROBE_SOON_MS = 150, /* With packets unanswered and nothing to send. */
    PROBE_MS = 1000,
    LINGER_MS = 1500,
    /* Each waking costs the workload, but a mapped file is best found while its process lives. */
    FILE_TICK_MS = 100,
    /* For a desk that starts late, and below the level at which thinning begins. */
    UNANSWERED_PACKETS = 192,
    /* A terminal takes this much whole, and keeps room for the workload's output. */
    TERMINAL_BURST = 1024,
};

struct transport transport;

static const volatile int *interrupts;
static int interrupts_seen;
static uint64_t opened_at, heard_at, probed_at, sent_at;
static struct ending {
    const uint8_t *counts;
    size_t size;
    unsigned sent;
} ending;
static uint8_t outgoing[4096], piece[PACKET_WIRE_MAX];
static size_t outgoing_size, outgoing_done;
static struct packet_splitter splitter = {piece, sizeof piece, 0, false};

static void take_acknowledgement(const struct packet *packet)
{
    struct cursor in = cursor_over(packet->payload, packet->size, false);
    struct acknowledgement ack;

    acknowledgement_take(&in, &ack);
    transport.heard = true;
    heard_at = clock_ms();
    if (ack.flags & ACK_DUMP_MASK && (ack.flags ^ transport.flags) & ACK_DUMP_MASK)
        signals_dumps++;
    transport.flags = ack.flags;
    if (HAS_REQUESTS)
        requests_take_piece(&ack.request);
    retransmit_acknowledge(packet->header.sequence, ack.probe_serial, in);
}

static void read_from_desk(void)
{
    uint8_t bytes[2 * PACKET_WIRE_MAX];
    struct packet packet;
    size_t size = sizeof bytes;

    /* Bounded, so that a flood on the link can't keep the agent from its rings. */
    for (unsigned turn = 0; turn < 16 && size == sizeof bytes; turn++) {
        const uint8_t *at = bytes;

        size = channel_read(&transport.channel, bytes, sizeof bytes);
        while (packet_split(&splitter, &at, bytes + size)) {
            if (!packet_decode(piece, splitter.size, &packet))
                continue;
            channel_heard(&transport.channel, &packet);
            if (packet.header.type == PACKET_ACK &&
                packet.header.stream == transport.channel.stream)
                take_acknowledgement(&packet);
        }
    }
}

static bool all_sent(void)
{
    return retransmit.released == (transport.heard ? retransmit.oldest : retransmit.unsent);
}

/* A probe draws an acknowledgement, and shows that the agent lives. At the end it is PACKET_END. */
static size_t put_probe(uint8_t *wire, struct packet_header header, uint64_t now)
{
    uint8_t payload[PACKET_PAYLOAD_MAX];
    const struct link_probe probe = {STREAM_VERSION, ++retransmit.serial,
                                     retransmit.oldest - retransmit.forgotten};
    uint8_t *end = link_probe_put(payload, &probe);

    header.type = PACKET_PROBE;
    header.sequence = retransmit.released - retransmit.forgotten;
    if (ending.counts && all_sent()) {
        header.type = PACKET_END;
        end = mempcpy(end, ending.counts, ending.size);
        ending.sent++;
    }
    probed_at = now;
    /* The answer can't be read if a program has set the terminal's modes meanwhile. */
    channel_keep_modes(&transport.channel);
    return packet_encode(wire, &header, payload, (size_t)(end - payload));
}

static uint64_t next_probe_time(void)
{
    if (ending.counts && all_sent() && ending.sent < (transport.two_way ? 1 : 2))
        return 0;
    if (!transport.two_way && !transport.channel.baud)
        return UINT64_MAX;
    if (transport.heard ? retransmit.oldest != retransmit.unsent || ending.counts
                        : !retransmit.released)
        return sent_at + PROBE_SOON_MS < probed_at + PROBE_MS ? sent_at + PROBE_SOON_MS
                                                              : probed_at + PROBE_MS;
    return probed_at + PROBE_MS;
}

static void fill_outgoing(uint64_t now)
{
    struct packet_header header = {PACKET_DATA, transport.heard, transport.channel.stream, 0};
    size_t limit = transport.channel.baud ? TERMINAL_BURST : sizeof outgoing - PACKET_WIRE_MAX;
    size_t size = 1;

    outgoing_done = outgoing_size = 0;
    while (size && outgoing_size < limit) {
        uint8_t *wire = outgoing + outgoing_size;

        size =
            now >= next_probe_time() ? put_probe(wire, header, now) : retransmit_take(wire, header);
        outgoing_size += size;
        if (size)
            sent_at = now;
        if (!transport.heard)
            retransmit_assume_delivered(transport.two_way ? UNANSWERED_PACKETS : 0);
    }
}

static bool can_send(void)
{
    return transport.channel.address.kind < LINK_CONNECT ? transport.channel.connected
                                                         : transport.channel.greeted;
}

static void reopen(struct channel *channel)
{
    channel_break(channel, EPIPE);
    channel->in = STDIN_FILENO;
    channel->out = STDOUT_FILENO;
    channel_open(channel);
}

void transport_service(void)
{
    if (rejoin_accept())
        reopen(&transport.channel);
    if (transport.two_way)
        read_from_desk();

    uint64_t now = clock_ms();

    /* A port's driver may send at once and on our CPU, so the rings get a turn after each burst. */
    for (size_t written = 1, turns = 0; written && can_send(); turns++) {
        if (outgoing_done == outgoing_size)
            fill_outgoing(now);
        if (!outgoing_size || (turns && transport.channel.baud))
            break;
        written = channel_write(&transport.channel, outgoing + outgoing_done,
                                outgoing_size - outgoing_done);
        outgoing_done += written;
        retransmit.bytes_sent += written;
        if (!transport.heard && written)
            heard_at = now;
    }
    if (!can_send())
        outgoing_size = outgoing_done = 0;

    /* Without answers, only a serial line that takes no more bytes tells of a dead host. */
    bool awaited = transport.heard || (transport.two_way && retransmit.released);

    if (awaited && now > heard_at + transport.timeout_ms)
        transport.channel.cause = ETIMEDOUT;
    else if (!transport.channel.closed)
        return;
    transport.gone = true;
}

int transport_poll(struct pollfd fds[CHANNEL_POLL_FDS])
{
    uint64_t now = clock_ms();
    uint64_t probe = next_probe_time();
    bool writing = outgoing_done != outgoing_size;

    channel_poll(&transport.channel, fds, writing);
    if (!writing && transport.channel.address.kind == LINK_FILE && probe == UINT64_MAX)
        return FILE_TICK_MS;
    if (writing || !can_send() || probe > now + CHANNEL_TICK_MS)
        return transport.channel.connected ? CHANNEL_TICK_MS : CHANNEL_TICK_MS / 5;
    return probe > now ? (int)(probe - now) : 0;
}

bool transport_wait(void)
{
    struct pollfd fds[CHANNEL_POLL_FDS];

    if (!transport.gone) {
        poll(fds, CHANNEL_POLL_FDS, transport_poll(fds));
        transport_service();
    }
    return !transport.gone && (!interrupts || *interrupts == interrupts_seen);
}

void transport_reset_interrupts(void)
{
    if (interrupts)
        interrupts_seen = *interrupts;
}

bool transport_is_busy(void)
{
    return !all_sent() || outgoing_done != outgoing_size;
}

static bool wait_for_desk(const struct sender_options *options)
{
    struct channel *channel = &transport.channel;
    uint64_t timeout_ms = transport.timeout_ms;

    if (channel->address.kind == LINK_LISTEN) {
        timeout_ms = UINT64_MAX;
        say("waiting; on the desk, run: phost receive tcp:%s:%u%s%s",
            channel->made_token[0] ? "BOARD" : channel->address.name, channel->address.number,
            channel->made_token[0] ? " --token " : "", channel->made_token);
    } else if (channel->address.kind == LINK_CONNECT && !options->timeout_seconds) {
        timeout_ms = STREAM_CONNECT_SECONDS * 1000;
    }
    transport_service();
    while (!transport.heard && clock_ms() - opened_at < timeout_ms && transport_wait())
        ;
    if (transport.heard)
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

bool transport_open(const struct sender_options *options)
{
    struct channel *channel = &transport.channel;
    const char *problem = link_address_parse(&channel->address, options->link);
    enum link_kind kind = channel->address.kind;
    struct timespec now;

    signal(SIGPIPE, fail_the_write);
    signal(SIGXFSZ, fail_the_write);
    clock_gettime(CLOCK_REALTIME, &now);
    interrupts = options->interrupts;
    transport.timeout_ms = 1000 * (options->timeout_seconds ?: STREAM_TIMEOUT_SECONDS);
    transport.two_way = kind != LINK_FILE && kind != LINK_PIPE;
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
    channel->may_rejoin = options->may_rejoin && kind == LINK_STDIO && channel->is_terminal;
    if (channel->may_rejoin)
        rejoin_allow();
    return !transport.two_way || kind == LINK_SERIAL || wait_for_desk(options);
}

/* A desk that starts late on a serial line can still have it all, so the agent lingers. */
static bool has_lingered_enough(uint64_t since)
{
    uint64_t now = clock_ms();

    if (!transport.two_way || transport.flags & ACK_BYE)
        return true;
    return now > since + LINGER_MS &&
           (transport.heard || now > opened_at + transport.timeout_ms / 2);
}

bool transport_end(const uint8_t *counts, size_t size)
{
    uint64_t since = clock_ms();

    ending = (struct ending){counts, size, 0};
    do {
        if (!all_sent())
            since = clock_ms();
    } while (transport_wait() &&
             (transport_is_busy() || !ending.sent || !has_lingered_enough(since)));
    /* The desk says goodbye twice, and the second must not reach the board's shell. */
    if (transport.channel.is_terminal && transport.heard)
        poll(NULL, 0, 30);
    return transport.heard ? all_sent() : !transport.gone && !transport_is_busy();
}
