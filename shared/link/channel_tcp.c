/* Meeting the other end over TCP: dialling, listening, and the token. */
#include <errno.h>
#include <fcntl.h>
#include <net/if.h>
#include <netdb.h>
#include <netinet/tcp.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#include "shared/link/channel.h"
#include "shared/link/host_names.h"
#include "shared/options.h"
#include "shared/stream/stream.h"

enum {
    DIAL_MS = 3000,
    SILENCE_MS = 6000, /* Both ends speak every second, so this long a silence is a dead path. */
    VISITOR_BYTES_MAX = 4096,
    REFUSED_TOKEN = 0,
    REFUSED_BUSY = 1,
};

static socklen_t peer_size(const struct sockaddr *peer)
{
    return peer->sa_family == AF_INET ? sizeof(struct sockaddr_in) : sizeof(struct sockaddr_in6);
}

static int make_socket(const struct sockaddr *peer)
{
    int fd = socket(peer->sa_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    int on = 1;

    if (fd >= 0) {
        setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
        setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
    }
    return fd;
}

/* Keeps the first IPv4 and the first IPv6 address, in that order. */
static bool resolve(struct channel *channel)
{
    uint16_t port = htons((uint16_t)channel->address.number);
    struct sockaddr_in v4 = {.sin_family = AF_INET, .sin_port = port};
    struct sockaddr_in6 v6 = {.sin6_family = AF_INET6, .sin6_port = port};
    char host[sizeof channel->address.name];
    /* A link-local address names its interface, as in fe80::1%eth0. */
    char *zone = strchr(memcpy(host, channel->address.name, sizeof host), '%');

    if (zone) {
        uint64_t index;

        *zone++ = '\0';
        options_number(zone, &index);
        v6.sin6_scope_id = if_nametoindex(zone) ?: (uint32_t)index;
    }
    if (host_name_look_up(host, AF_INET, &v4.sin_addr))
        channel->peers[channel->peer_count++].v4 = v4;
    if (host_name_look_up(host, AF_INET6, &v6.sin6_addr))
        channel->peers[channel->peer_count++].v6 = v6;
    return channel->peer_count;
}

static bool make_token(struct channel *channel)
{
    uint8_t random[sizeof channel->made_token - 1];
    int fd = open("/dev/urandom", O_RDONLY | O_CLOEXEC);
    bool ok = fd >= 0 && read(fd, random, sizeof random) == sizeof random;

    close(fd);
    for (unsigned i = 0; ok && i < sizeof random; i++)
        channel->made_token[i] = "abcdefghijkmnpqrstuvwxyz23456789"[random[i] % 32];
    channel->token = channel->made_token;
    return ok;
}

/* An empty token, as from a shell variable that isn't set, would let in a caller that has none. */
static const char *unless_empty(const char *token)
{
    return token && *token ? token : NULL;
}

const char *channel_tcp_open(struct channel *channel)
{
    channel->token = unless_empty(channel->token) ?: unless_empty(getenv("PTARGET_TOKEN"));
    if (channel->token && strlen(channel->token) > CHANNEL_TOKEN_MAX)
        return "the token is longer than 200 bytes";
    errno = 0;
    if (!resolve(channel))
        return errno == ENOMEM ? "out of memory" : "unknown host; try its IP address";
    channel->cause = ETIMEDOUT;
    if (channel->address.kind == LINK_CONNECT)
        return NULL;

    const struct sockaddr *own = &channel->peers[0].any;
    bool loopback = own->sa_family == AF_INET
                        ? ntohl(channel->peers[0].v4.sin_addr.s_addr) >> 24 == IN_LOOPBACKNET
                        : IN6_IS_ADDR_LOOPBACK(&channel->peers[0].v6.sin6_addr);

    if (!loopback && !channel->token && !make_token(channel))
        return "no /dev/urandom to make a token from; give one with --token";
    channel->listener = make_socket(own);
    if (channel->listener < 0 || bind(channel->listener, own, peer_size(own)) < 0 ||
        listen(channel->listener, 64) < 0)
        return strerror(errno);
    return NULL;
}

static void send_packet(int fd, const struct packet_header *header, const char *text)
{
    uint8_t wire[PACKET_WIRE_MAX];

    send(fd, wire, packet_encode(wire, header, text, strlen(text)), MSG_NOSIGNAL);
}

static void start_dialling(struct channel *channel, uint64_t now)
{
    const struct sockaddr *peer =
        &channel->peers[channel->attempts++ & (channel->peer_count - 1)].any;

    channel->in = channel->out = make_socket(peer);
    channel->next_try = now + DIAL_MS;
    if (channel->in < 0 ||
        (connect(channel->in, peer, peer_size(peer)) < 0 && errno != EINPROGRESS))
        channel_break(channel, errno);
}

static void finish_dialling(struct channel *channel, uint64_t now)
{
    struct pollfd one = {channel->out, POLLOUT, 0};
    int cause = ETIMEDOUT;
    socklen_t size = sizeof cause;

    if (poll(&one, 1, 0) > 0)
        getsockopt(channel->out, SOL_SOCKET, SO_ERROR, &cause, &size);
    else if (now < channel->next_try)
        return;
    if (cause) {
        channel_break(channel, cause);
    } else {
        channel->connected = true;
        channel->next_try = now;
    }
}

void channel_tcp_dial(struct channel *channel, uint64_t now)
{
    if (channel->greeted && now > channel->last_heard + SILENCE_MS &&
        poll(&(struct pollfd){channel->in, POLLIN, 0}, 1, 0) == 0)
        channel_break(channel, ETIMEDOUT);
    if (channel->in < 0 && now >= channel->next_try)
        start_dialling(channel, now);
    if (channel->in >= 0 && !channel->connected)
        finish_dialling(channel, now);
    if (channel->connected && !channel->greeted && now >= channel->next_try) {
        struct packet_header hello = {PACKET_HELLO, false, channel->stream, STREAM_VERSION};

        send_packet(channel->out, &hello, channel->token ? channel->token : "");
        channel->next_try = now + 1000;
    }
}

/* Takes as long for any wrong token of the right length. */
static bool token_matches(const char *token, const struct packet *hello)
{
    unsigned difference = 0;

    if (hello->header.type != PACKET_HELLO || hello->size != strlen(token))
        return false;
    for (size_t i = 0; i < hello->size; i++)
        difference |= hello->payload[i] ^ (uint8_t)token[i];
    return !difference;
}

static void dismiss(struct visitor *visitor)
{
    close(visitor->fd);
    visitor->fd = -1;
}

/* A host that starts afresh may take over from one that is gone. An agent may not. */
static bool admit(struct channel *channel, struct visitor *visitor, const struct packet *first)
{
    bool returning = channel->stream && first->header.stream == channel->stream;
    bool vacant = channel->is_agent ? !channel->connected : !channel->stream;
    bool known = !channel->token || token_matches(channel->token, first);
    struct packet_header reply = {PACKET_WELCOME, false, 0, STREAM_VERSION};

    if (!known || !(returning || vacant))
        reply =
            (struct packet_header){PACKET_REFUSED, false, 0, known ? REFUSED_BUSY : REFUSED_TOKEN};
    send_packet(visitor->fd, &reply, "");
    if (reply.type == PACKET_REFUSED) {
        dismiss(visitor);
        return false;
    }
    channel_break(channel, ECONNRESET);
    channel->in = channel->out = visitor->fd;
    channel->connected = true;
    visitor->fd = -1;
    return true;
}

/* Byte by byte, so that what follows the first packet stays in the socket. */
static bool hear_visitor(struct channel *channel, struct visitor *visitor)
{
    struct packet first;
    uint8_t byte;

    while (visitor->fd >= 0) {
        const uint8_t *at = &byte;
        ssize_t got = read(visitor->fd, &byte, 1);

        if (got < 0 && errno == EAGAIN)
            break;
        if (got <= 0 || ++visitor->bytes > VISITOR_BYTES_MAX)
            dismiss(visitor);
        while (visitor->fd >= 0 && packet_split(&visitor->splitter, &at, &byte + 1))
            if (byte == PACKET_CLOSE &&
                packet_decode(visitor->piece, visitor->splitter.size, &first))
                return admit(channel, visitor, &first);
    }
    return false;
}

size_t channel_tcp_answer(struct channel *channel, uint8_t *greeting)
{
    struct visitor *oldest = channel->visitors;

    for (struct visitor *one = channel->visitors; one < channel->visitors + CHANNEL_VISITORS;
         one++) {
        if (hear_visitor(channel, one)) {
            memcpy(greeting, one->piece, one->splitter.size);
            return one->splitter.size;
        }
        if (oldest->fd >= 0 && (one->fd < 0 || one->arrival < oldest->arrival))
            oldest = one;
    }

    int fd = accept4(channel->listener, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);

    if (fd >= 0) {
        dismiss(oldest);
        oldest->fd = fd;
        oldest->arrival = ++channel->attempts;
        oldest->bytes = 0;
        oldest->splitter = (struct packet_splitter){oldest->piece, sizeof oldest->piece, 0, false};
    }
    return 0;
}
