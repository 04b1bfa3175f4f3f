/* The desk's end of the stream. A CRC and deflate would turn most inputs away at the door, so the
 * input alters a good stream at one of its layers: the coder's parts, facts, messages, packets or
 * the wire.
 */
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "host/base/file.h"
#include "host/link/capture.h"
#include "host/link/receiver.h"
#include "shared/stream/dead_words.h"
#include "tests/unit/stream_maker.h"

enum layer { LAYER_PARTS, LAYER_FACTS, LAYER_MESSAGES, LAYER_PACKETS, LAYER_WIRE, LAYERS };

static void alter(uint8_t *bytes, size_t size, struct cursor *in)
{
    size_t at = cursor_u16(in);
    uint8_t value = cursor_u8(in);

    if (size)
        bytes[at % size] = value;
}

static void alter_before_packing(struct stream_maker *maker, enum layer layer, struct cursor *in)
{
    struct codec *codec = &maker->packer.codec;
    unsigned choice = cursor_u8(in);
    struct coder_buffer *part = &codec->coder.buffers[choice % CODER_PARTS];
    struct cursor body;

    if (layer == LAYER_PARTS) {
        alter(part->start, (size_t)(part->at - part->start), in);
        code_bits(&codec->coder, 8, cursor_u8(in));
    } else if (layer == LAYER_FACTS) {
        alter((uint8_t *)maker->facts.items, maker->facts.count, in);
    } else {
        body = cursor_slice(in, cursor_u8(in));
        codec_put_message(codec, choice % 16, body.at, cursor_left(&body), "", 0);
    }
}

static void insert_packet(struct stream_maker *maker, struct cursor *in)
{
    struct packet *place = &maker->packets.items[cursor_u8(in) % maker->packets.count];
    struct packet moved = *place;
    unsigned bits = cursor_u8(in);

    place->header =
        (struct packet_header){bits % 8, bits & 8, bits & 16 ? 8 : 7, (uint32_t)cursor_uleb(in)};
    alter(place->payload, 8, in);
    vec_push(&maker->packets, moved);
}

static void make_stream(struct cursor *in, struct buffer *wire)
{
    enum layer layer = cursor_u8(in) % LAYERS;
    unsigned seed = cursor_u8(in);
    struct stream_maker *maker = maker_create(seed, seed & 1, seed & 2);

    maker->code.filter.cpu.drop_dead_words = seed & 8 ? dead_words_drop : NULL;
    maker->packer.codec.rounds_times = seed & 16;
    for (unsigned segment = 0; segment < 2; segment++) {
        if (seed & 4)
            maker_add_rules(maker);
        for (unsigned i = 0; i < 4; i++) {
            maker_add_sample(maker);
            maker_add_task_record(maker);
        }
        while (layer < LAYER_PACKETS && cursor_left(in))
            alter_before_packing(maker, layer, in);
        maker_flush(maker, !segment);
        /* The first facts that arrive are the ones that count. */
        if (layer == LAYER_FACTS && !segment)
            maker->packets.count = 0;
    }
    maker_finish(maker);
    while (layer == LAYER_PACKETS && cursor_left(in))
        insert_packet(maker, in);
    maker_encode(maker, wire);
    while (cursor_left(in))
        alter((uint8_t *)wire->items, wire->count, in);
    maker_destroy(maker);
}

static void ignore_text(void *context, const char *bytes, size_t size)
{
    (void)context;
    (void)bytes;
    (void)size;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct cursor in = cursor_over(data, size, false);
    struct buffer wire = {0};
    struct error error;
    struct capture_totals totals;
    int capture = memfd_create("capture", 0);
    int sink = open("/dev/null", O_WRONLY);

    make_stream(&in, &wire);
    file_write(capture, wire.items, wire.count);
    capture_derive(capture, "capture", sink, "perf.data", &totals, &error);
    lseek(capture, 0, SEEK_SET);

    struct receiver *receiver = receiver_create(
        &(struct receiver_options){.in_fd = capture, .out_fd = sink, .text = ignore_text}, &error);

    while (receiver_step(receiver, 0, -1, &error) < RECEIVER_ENDED)
        ;
    receiver_finish(receiver, &error);
    receiver_destroy(receiver);
    close(capture);
    close(sink);
    vec_deinit(&wire);
    return 0;
}
