#include "host/rules/rule_server.h"

#include <poll.h>
#include <unistd.h>

#include "host/link/decoder.h"
#include "host/link/rule_credit.h"
#include "host/rules/rule_maker.h"
#include "host/rules/rule_requests.h"

enum { USUAL_RULE_BYTES = 10 };

struct rule_server {
    int fd;
    struct decoder *decoder;
    struct resolver *resolver;
    struct rule_maker *maker; /* NULL until the first record. */
    frame_rule_list rules;    /* Those that the last packet has led to. */
    bool has_new_records;     /* That packet has ended a batch. */
    long credit;              /* Negative while rules wait for the link. */
};

static void add_rule(void *context, const struct frame_rule *rule)
{
    vec_push(&((struct rule_server *)context)->rules, *rule);
}

static void send_rules(struct rule_server *server)
{
    uint8_t request[REQUEST_PIECE_MAX];
    bool is_behind = poll(&(struct pollfd){server->fd, .events = POLLIN}, 1, 0) > 0;

    /* Guesses take only the room that is left, since the rules behind them would have to wait. The
     * credit of old packets may be gone. */
    while (!is_behind && (long)server->rules.count * USUAL_RULE_BYTES < server->credit &&
           rule_maker_guess(server->maker))
        ;
    rule_requests_sort(&server->rules);
    for (size_t sent = 0; sent < server->rules.count;) {
        size_t size = rule_requests_fill(request, &server->rules, &sent);

        (void)!write(server->fd, request, size);
        server->credit = rule_credit_after_request(server->credit, size);
    }
    server->rules.count = 0;
    server->has_new_records = false;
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
    server->has_new_records = true;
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
           decoder_take(server.decoder, &packet, &error)) {
        server.credit = rule_credit_after_packet(server.credit, &packet);
        if (server.has_new_records)
            send_rules(&server);
    }
}
