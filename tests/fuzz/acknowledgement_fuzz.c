/* The agent's end of the stream: whatever comes back over the link, while it goes on sending. Its
 * state lives on from one input to the next, as it does from one acknowledgement to the next. */
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "target/link/encoder.h"
#include "target/link/fetch.h"
#include "target/link/retransmit.h"
#include "target/link/transport.h"

static int to_agent;

static void start_agent(void)
{
    static const struct perf_event_attr attr = {.size = sizeof attr};
    int ends[2];

    if (!sender_open(&(struct sender_options){.link = "/dev/null", .timeout_seconds = 100000}) ||
        pipe2(ends, O_NONBLOCK) < 0)
        abort();
    transport.channel.in = ends[0];
    transport.two_way = true;
    to_agent = ends[1];
    sender_system((char *[]){NULL}, 1, 1);
    sender_event("event", &attr, 0, false);
    sender_start();
}

static void send_back(struct cursor *in)
{
    uint8_t wire[PACKET_WIRE_MAX];
    unsigned bits = cursor_u8(in);
    uint32_t near = retransmit.oldest + cursor_u8(in) - 16;
    struct packet_header header = {bits & 1 ? PACKET_ACK : bits >> 4, false,
                                   transport.channel.stream,
                                   bits & 2 ? near : (uint32_t)cursor_uleb(in)};
    struct cursor body = cursor_slice(in, cursor_u8(in) % PACKET_PAYLOAD_MAX);
    size_t size = cursor_left(&body);

    if (bits & 4)
        memcpy(wire, body.at, size);
    else
        size = packet_encode(wire, &header, body.at, size);
    (void)!write(to_agent, wire, size);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct cursor in = cursor_over(data, size, false);

    if (!to_agent)
        start_agent();
    while (cursor_left(&in)) {
        sender_vdso(MESSAGE_VDSO, 0, data, size < 600 ? size : 600);
        encoder_commit();
        send_back(&in);
        sender_service();
        sender_take_gap();
        fetch_serve();
        if (retransmit.oldest > retransmit.unsent || retransmit.unsent > retransmit.released ||
            retransmit.filling - retransmit.oldest >= retransmit.capacity)
            abort();
    }
    return 0;
}
