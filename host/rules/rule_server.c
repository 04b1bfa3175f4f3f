#include "host/rules/rule_server.h"

#include <unistd.h>

#include "host/link/decoder.h"
#include "host/rules/rule_maker.h"
#include "shared/stream/control.h"

struct rule_server {
    int fd;
    struct decoder *decoder;
    struct resolver *resolver;
    struct rule_maker *maker; /* NULL until the first record. */
    uint8_t request[REQUEST_PIECE_MAX];
    size_t request_size;
};

static void send_request(struct rule_server *server)
{
    if (server->request_size)
        (void)!write(server->fd, server->request, server->request_size);
    server->request_size = 0;
}

static void add_rule(void *context, const struct frame_rule *rule)
{
    struct rule_server *server = context;
    uint8_t bytes[RULE_WIRE_MAX];
    size_t size = (size_t)(frame_rule_put(bytes, rule) - bytes);

    if (size > sizeof server->request - server->request_size)
        send_request(server);
    memcpy(server->request + server->request_size, bytes, size);
    server->request_size += size;
}

static bool take_record(void *context, const struct codec_item *item, struct error *error)
{
    struct rule_server *server = context;
    struct recording *recording = &server->decoder->recording;
    struct record record;

    (void)error;
    if (!record_decode(recording, item->bytes, item->size, &record))
        return true;
    if (record.type == PERF_RECORD_SAMPLE)
        record.sample.lean = item->has_lean ? &item->lean : NULL;
    if (!server->maker)
        server->maker = rule_maker_create(recording, server->resolver, add_rule, server);
    /* No rule is made for JIT code, and its functions would add up without end. */
    recording->jit_bytes_dropped += recording->jit_functions.count;
    recording->jit_functions.count = 0;
    rule_maker_take(server->maker, &record);
    return true;
}

void rule_server_run(const void *settings, int fd)
{
    struct resolver_options options = *(const struct resolver_options *)settings;
    struct rule_server server = {.fd = fd};
    struct packet packet;
    struct error error;

    /* Whoever reads the recording reports on its files, and may ask a server for them. */
    options.offline = options.quiet = true;
    options.verbose = false;
    server.resolver = resolver_create(&options, &error);
    server.decoder = decoder_create("", &(struct decoder_sink){take_record, .context = &server});
    server.decoder->recording.is_live = true;
    while (server.resolver && read(fd, &packet, sizeof packet) == sizeof packet &&
           decoder_take(server.decoder, &packet, &error))
        send_request(&server);
}
