/* Seeded properties of the stream: what the agent's encoder takes, the desk's decoder gives back.
 */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cmocka.h>

#include "host/base/file.h"
#include "host/link/capture.h"
#include "host/link/console_text.h"
#include "host/link/decoder.h"
#include "shared/stream/dead_words.h"
#include "shared/stream/messages.h"
#include "tests/unit/stream_maker.h"

static struct error error;

static void add_lean(struct buffer *out, uint64_t place, uint64_t value)
{
    buffer_add_uleb(out, place);
    buffer_add_uleb(out, value);
}

static bool collect(void *context, const struct codec_item *item, struct error *unused)
{
    const struct lean_stack *lean = &item->lean;

    (void)unused;
    buffer_add(context, item->bytes, item->size);
    for (unsigned i = 0; item->has_lean && i < USER_REGISTERS_MAX; i++)
        if (lean->known >> i & 1)
            add_lean(context, i, lean->registers[i]);
    for (uint32_t i = 0; item->has_lean && i < lean->word_count; i++)
        add_lean(context, lean->words[i].offset, lean->words[i].value);
    if (item->has_lean)
        add_lean(context, lean->abi, lean->size);
    return true;
}

/* What collect() should make of the maker's last sample, if that is lean. */
static void expect_lean(const struct stream_maker *maker, unsigned event, struct buffer *out)
{
    static uint8_t record[65536];
    const struct sample_layout *layout = &maker->packer.codec.layouts[event];
    struct sample_parts parts;
    uint64_t value;

    assert_true(sample_split(layout, (uint8_t *)maker->record.items, maker->record.count,
                             maker->big_endian, &parts));
    buffer_add(out, record, sample_join(layout, &parts, maker->big_endian, record));

    struct lean_view view = lean_view_of(&maker->code.filter, &(struct process_code){0}, layout,
                                         &parts, maker->big_endian);

    for (size_t i = 0; i < parts.registers.size / 8; i++) {
        value = bytes_u64(parts.registers.bytes + 8 * i, maker->big_endian);
        if (lean_keeps_register(&view, (unsigned)i, value))
            add_lean(out, i, value);
    }
    for (uint32_t position = 0; lean_next_word(&view, &position, &value); position++)
        add_lean(out, (uint64_t)position * view.word_size, value);
    add_lean(out, parts.abi, parts.stack.size);
}

static void assert_same_and_free(struct buffer *decoded, struct buffer *expected)
{
    assert_int_equal(decoded->count, expected->count);
    assert_true(memcmp(decoded->items, expected->items, expected->count) == 0);
    vec_deinit(expected);
    vec_deinit(decoded);
}

static void check_round_trip(uint64_t seed, bool big_endian, bool lean)
{
    struct stream_maker *maker = maker_create(seed, big_endian, lean);
    struct buffer expected = {0}, decoded = {0};
    struct decoder *decoder =
        decoder_create("test", &(struct decoder_sink){collect, .context = &decoded});

    for (unsigned i = 0; i < 1500; i++) {
        /* Each change leaves the tick that the codec has learned. */
        maker->tick = (uint64_t[]){1000, 16, 1}[(seed + i / 500) % 3];

        bool is_sample = maker_random(maker, 3);
        unsigned event = is_sample ? maker_add_sample(maker) : 0;

        if (!is_sample)
            (maker_random(maker, 4) ? maker_add_task_record : maker_add_other)(maker);
        if (is_sample && lean)
            expect_lean(maker, event, &expected);
        else
            buffer_add(&expected, maker->record.items, maker->record.count);
        if (!maker_random(maker, 150))
            maker_flush(maker, seed % 2 && !maker_random(maker, 3));
    }
    maker_finish(maker);
    vec_each(packet, &maker->packets)
        assert_true(decoder_take(decoder, packet, &error));
    assert_true(decoder->done);
    assert_int_equal(decoder->samples, maker->counts[COUNT_SAMPLES]);
    assert_int_equal(decoder_lost(decoder), 0);
    assert_same_and_free(&decoded, &expected);
    decoder_destroy(decoder);
    maker_destroy(maker);
}

static void every_record_comes_back_bit_for_bit(void **state)
{
    (void)state;
    for (uint64_t seed = 0; seed < 40; seed++)
        check_round_trip(seed, seed & 2, false);
}

static void a_lean_stack_has_all_that_the_filter_keeps(void **state)
{
    (void)state;
    for (uint64_t seed = 0; seed < 12; seed++)
        check_round_trip(seed, seed & 2, true);
}

/* Each register and word of the lean stack must be the sample's own, and no word be mere data. */
static bool check_against_sample(void *context, const struct codec_item *item, struct error *unused)
{
    const struct lean_view *view = context;
    const struct lean_stack *lean = &item->lean;

    (void)unused;
    assert_int_equal(lean->size, view->stack.size);
    for (uint64_t left = lean->known; left; left &= left - 1)
        assert_int_equal(lean->registers[__builtin_ctzll(left)],
                         lean_register(view, (unsigned)__builtin_ctzll(left)));
    for (uint32_t i = 0; i < lean->word_count; i++) {
        assert_true(lean->words[i].value - view->sp + REACH_BELOW_SP < 2 * STACK_POINTER_REACH ||
                    (uint32_t)lean->words[i].value - MAKER_CODE <= MAKER_CODE_SIZE ||
                    (lean->words[i].value & 0x1f) == 0x10 || lean->words[i].value >> 12 == 0xffff0);
        assert_true(!i || lean->words[i].offset > lean->words[i - 1].offset);
        assert_int_equal(lean->words[i].value,
                         lean_word(view, lean->words[i].offset / view->word_size));
    }
    return true;
}

static void wild_frame_rules_invent_no_word(void **state)
{
    unsigned walked = 0;

    (void)state;
    for (uint64_t seed = 0; seed < 8; seed++) {
        struct stream_maker *maker = maker_create(seed, seed & 1, true);
        struct lean_view view;
        struct sample_parts parts;
        struct decoder *decoder =
            decoder_create("test", &(struct decoder_sink){check_against_sample, .context = &view});

        maker->code.filter.cpu.drop_dead_words = seed & 2 ? dead_words_drop : NULL;
        for (size_t i = 0, taken = 0; i < 3000; i++) {
            if (i % 100 == 0)
                maker_add_rules(maker);

            const struct sample_layout *layout =
                &maker->packer.codec.layouts[maker_add_sample(maker)];

            assert_true(sample_split(layout, (uint8_t *)maker->record.items, maker->record.count,
                                     maker->big_endian, &parts));
            view = lean_view_of(NULL, NULL, layout, &parts, maker->big_endian);
            maker_flush(maker, false);
            while (taken < maker->packets.count)
                assert_true(decoder_take(decoder, &maker->packets.items[taken++], &error));
            walked += parts.abi && !decoder->item.lean.lacks_rule;
        }
        assert_int_equal(decoder->samples, 3000);
        decoder_destroy(decoder);
        maker_destroy(maker);
    }
    assert_true(walked > 1000);
}

static void samples_that_never_vary_stay_within_the_limit_on_expansion(void **state)
{
    struct stream_maker *maker = maker_create(1, false, true);
    struct decoder *decoder = decoder_create("test", &(struct decoder_sink){0});

    (void)state;
    for (unsigned i = 0; i < 200000; i++) {
        codec_put_sample(&maker->packer.codec, 0, &(struct sample_parts){0});
        if (packer_is_full(&maker->packer))
            maker_flush(maker, false);
    }
    maker_finish(maker);
    vec_each(packet, &maker->packets)
        assert_true(decoder_take(decoder, packet, &error));
    assert_int_equal(decoder->samples, 200000);
    decoder_destroy(decoder);
    maker_destroy(maker);
}

static size_t bytes_with_a_tick_of(uint64_t tick, unsigned samples)
{
    struct stream_maker *maker = maker_create(5, false, true);
    size_t size = 0;

    maker->tick = tick;
    while (samples--)
        maker_add_sample(maker);
    maker_finish(maker);
    vec_each(packet, &maker->packets)
        size += packet->size;
    maker_destroy(maker);
    return size;
}

static void a_coarse_clock_takes_fewer_bytes(void **state)
{
    (void)state;
    /* Four bits a sample, less what the maker's wild times cost. */
    assert_true(bytes_with_a_tick_of(16, 2000) + 2000 * 3 / 8 < bytes_with_a_tick_of(1, 2000));
}

static void round_time_at(struct stream_maker *maker, size_t at)
{
    uint8_t *field = (uint8_t *)maker->record.items + at;

    bytes_store(field, bytes_u64(field, maker->big_endian) / 1000 * 1000, 8, maker->big_endian);
}

/* A record that kept its nanoseconds would be sorted after later ones. Long ones have no
 * template. */
static void rounding_takes_the_nanoseconds_of_every_record_and_nothing_else(void **state)
{
    enum { OWN_TIME_AT = 24 };

    (void)state;
    for (uint64_t seed = 0; seed < 4; seed++) {
        struct stream_maker *maker = maker_create(seed, seed & 1, false);
        struct buffer expected = {0}, decoded = {0};
        struct decoder *decoder =
            decoder_create("test", &(struct decoder_sink){collect, .context = &decoded});

        maker->packer.codec.rounds_times = true;
        for (unsigned i = 0; i < 3000; i++) {
            if (i % 2)
                maker_add_sample(maker);
            else
                maker_add_task_record(maker);

            uint32_t type = bytes_u32((uint8_t *)maker->record.items, maker->big_endian);

            round_time_at(maker, maker->time_at);
            /* With a longer trailer than the kernel's, it goes as it is. */
            if ((type == PERF_RECORD_FORK || type == PERF_RECORD_EXIT) &&
                maker->record.count - maker->time_at <= 3 * sizeof(uint64_t))
                round_time_at(maker, OWN_TIME_AT);
            buffer_add(&expected, maker->record.items, maker->record.count);
            if (i % 1000 == 999)
                maker_flush(maker, true);
        }
        maker_finish(maker);
        vec_each(packet, &maker->packets)
            assert_true(decoder_take(decoder, packet, &error));
        assert_same_and_free(&decoded, &expected);
        decoder_destroy(decoder);
        maker_destroy(maker);
    }
}

static bool collect_symbol(void *context, const struct codec_item *item, struct error *unused)
{
    return item->message != MESSAGE_KERNEL_SYMBOL || collect(context, item, unused);
}

/* Those of modules come in any order, and Thumb's are not aligned. */
static void kernel_symbols_come_back_wherever_they_are(void **state)
{
    struct stream_maker *maker = maker_create(1, false, false);
    struct buffer expected = {0}, decoded = {0};
    struct decoder *decoder =
        decoder_create("test", &(struct decoder_sink){.context = &decoded, .news = collect_symbol});

    (void)state;
    for (unsigned i = 0; i < 300; i++) {
        unsigned alignment = (unsigned)maker_random(maker, 8);
        const struct kernel_symbol symbol = {maker_random(maker, 0) << alignment,
                                             (1 + maker_random(maker, 999)) << alignment, "name",
                                             "", STAMP_NONE};
        uint8_t body[MESSAGE_FIELDS_MAX];
        size_t size = (size_t)(kernel_symbol_message_put(body, &symbol) - body);

        codec_put_message(&maker->packer.codec, MESSAGE_KERNEL_SYMBOL, body, size, "", 0);
        buffer_add(&expected, body, size);
    }
    maker_finish(maker);
    vec_each(packet, &maker->packets)
        assert_true(decoder_take(decoder, packet, &error));
    assert_same_and_free(&decoded, &expected);
    decoder_destroy(decoder);
    maker_destroy(maker);
}

static struct stream_maker *make_segments(unsigned segments, unsigned samples)
{
    struct stream_maker *maker = maker_create(5, false, true);

    while (segments--) {
        for (unsigned i = 0; i < samples; i++)
            maker_add_sample(maker);
        maker_flush(maker, true);
    }
    maker_finish(maker);
    return maker;
}

static void a_missing_packet_costs_one_segment_and_is_counted(void **state)
{
    struct stream_maker *maker = make_segments(5, 20);

    (void)state;
    for (size_t missing = 0; missing + 1 < maker->packets.count; missing++) {
        struct decoder *decoder = decoder_create("test", &(struct decoder_sink){0});

        vec_each(packet, &maker->packets)
            assert_true(packet->header.sequence == missing ||
                        decoder_take(decoder, packet, &error));
        assert_int_equal(decoder->samples, 80);
        assert_int_equal(decoder->recording.losses.link, 20);
        decoder_destroy(decoder);
    }
    maker_destroy(maker);
}

static bool convert(const void *bytes, size_t size, struct capture_totals *totals)
{
    int in = memfd_create("capture", 0);
    int out = memfd_create("perf.data", 0);

    assert_true(file_write(in, bytes, size));

    bool ok = capture_derive(in, "capture", out, "perf.data", totals, &error);

    close(in);
    close(out);
    return ok;
}

static void a_capture_cut_at_any_byte_opens_or_is_refused(void **state)
{
    struct stream_maker *maker = make_segments(3, 4);
    struct buffer wire = {0};
    struct capture_totals totals;
    uint64_t most = 0;

    (void)state;
    maker_encode(maker, &wire);
    for (size_t size = 0; size <= wire.count; size++) {
        if (!convert(wire.items, size, &totals)) {
            assert_int_equal(most, 0);
            assert_true(strstr(error.text, "not a recording") || strstr(error.text, "is cut"));
            continue;
        }
        assert_true(totals.samples >= most);
        assert_int_equal(totals.losses.cut, size + 1 < wire.count);
        most = totals.samples;
    }
    assert_int_equal(most, 12);
    vec_deinit(&wire);
    maker_destroy(maker);
}

static void a_log_with_repeats_and_packets_out_of_order_reads_whole(void **state)
{
    struct stream_maker *maker = make_segments(4, 30);
    struct buffer wire = {0};
    struct capture_totals totals;

    (void)state;
    for (size_t i = 0; i < maker->packets.count; i++) {
        struct packet *other = &maker->packets.items[maker_random(maker, maker->packets.count)];
        struct packet swapped = *other;

        *other = maker->packets.items[i];
        maker->packets.items[i] = swapped;
    }
    buffer_add_text(&wire, "board login: root\r\n# ptarget record -o -\r\n");
    maker_encode(maker, &wire);
    maker_encode(maker, &wire);
    assert_true(convert(wire.items, wire.count, &totals));
    assert_int_equal(totals.samples, 120);
    assert_false(totals.losses.cut);
    vec_deinit(&wire);
    maker_destroy(maker);
}

static void a_newer_version_is_refused_by_name(void **state)
{
    struct stream_maker *maker = make_segments(1, 1);
    struct buffer wire = {0};
    struct capture_totals totals;

    (void)state;
    maker->packets.items[0].payload[0] = STREAM_VERSION + 1;
    maker_encode(maker, &wire);
    assert_false(convert(wire.items, wire.count, &totals));
    assert_non_null(strstr(error.text, "use a newer phost"));
    vec_deinit(&wire);
    maker_destroy(maker);
}

static void assert_text_inside_a_packet_harms_neither(const char *message)
{
    size_t length = strlen(message);
    struct stream_maker *maker = make_segments(1, 10);
    const struct packet *packet = maker->packets.items;
    uint8_t wire[PACKET_WIRE_MAX], piece[CONSOLE_PIECE_MAX];
    size_t size = packet_encode(wire, &packet->header, packet->payload, packet->size);
    struct console_piece parts;

    for (size_t at = 1; at < size; at++) {
        memcpy(mempcpy(mempcpy(piece, wire, at), message, length), wire + at, size - at);
        console_text_separate(piece, size + length, &parts);
        assert_true(parts.has_packet);
        assert_memory_equal(parts.packet.payload, packet->payload, packet->size);
        assert_int_equal(parts.text_size, length);
        /* A packet's byte that equals the text's first or last could be on either side of it. */
        if (wire[at - 1] != (uint8_t)message[length - 1] && wire[at] != (uint8_t)message[0])
            assert_memory_equal(parts.text, message, parts.text_size);
    }
    maker_destroy(maker);
}

static void text_inside_a_packet_harms_neither(void **state)
{
    (void)state;
    assert_text_inside_a_packet_harms_neither("[  12.5] usb 1-1: new device\r\n[  12.6] more\r\n");
    assert_text_inside_a_packet_harms_neither("30\r\n2831\r\n2832\r\n2833\r\n2834\r\n283");
    assert_text_inside_a_packet_harms_neither("a part of one long line of output");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_record_comes_back_bit_for_bit),
        cmocka_unit_test(a_lean_stack_has_all_that_the_filter_keeps),
        cmocka_unit_test(wild_frame_rules_invent_no_word),
        cmocka_unit_test(samples_that_never_vary_stay_within_the_limit_on_expansion),
        cmocka_unit_test(a_coarse_clock_takes_fewer_bytes),
        cmocka_unit_test(rounding_takes_the_nanoseconds_of_every_record_and_nothing_else),
        cmocka_unit_test(kernel_symbols_come_back_wherever_they_are),
        cmocka_unit_test(a_missing_packet_costs_one_segment_and_is_counted),
        cmocka_unit_test(a_capture_cut_at_any_byte_opens_or_is_refused),
        cmocka_unit_test(a_log_with_repeats_and_packets_out_of_order_reads_whole),
        cmocka_unit_test(a_newer_version_is_refused_by_name),
        cmocka_unit_test(text_inside_a_packet_harms_neither),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
