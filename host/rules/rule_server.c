#include "host/rules/rule_server.h"

#include <unistd.h>

#include "host/link/decoder.h"
#include "host/rules/rule_maker.h"
#include "host/rules/rule_requests.h"

struct rule_server {
    int fd;
    struct decoder *decoder;
    struct resolver *resolver;
    struct rule_maker *maker; /* NULL until the first record. */
    frame_rule_list rules;    /* Those that the last packet has led to. */
};

static void add_rule(void *context, const struct frame_rule *rule)
{
    vec_push(&((struct rule_server *)context)->rules, *rule);
}

static void send_rules(struct rule_server *server)
{
    uint8_t request[REQUEST_PIECE_MAX];

    rule_requests_sort(&server->rules);
    for (size_t sent = 0; sent < server->rules.count;)
        (void)!write(server->fd, request, rule_requests_fill(request, &server->rules, &sent));
    server->rules.count = 0;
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
        send_rules(&server);
}
