/* The parts of a link that need no other end: packets, addresses, the retransmit queue, thinning.
 */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#include <cmocka.h>

#include "shared/link/link_address.h"
#include "shared/stream/lean.h"
#include "target/link/retransmit.h"
#include "target/link/thinning.h"

static uint32_t random_below(uint32_t limit)
{
    static uint32_t state = 1;

    state = state * 1103515245 + 12345;
    return (state >> 8) % limit;
}

static size_t encode_random(uint8_t *wire, uint8_t *payload, size_t size)
{
    for (size_t i = 0; i < size; i++)
        payload[i] = (uint8_t)random_below(256);
    return packet_encode(wire, &(struct packet_header){PACKET_KEY, true, 0x1311, 1U << 31}, payload,
                         size);
}

static void a_packet_has_no_byte_that_a_terminal_acts_on(void **state)
{
    static const char special[] = "\003\004\t\n\r\021\023\032\034\177";
    uint8_t wire[PACKET_WIRE_MAX], payload[PACKET_PAYLOAD_MAX];
    struct packet packet;

    (void)state;
    for (size_t size = 0; size <= PACKET_PAYLOAD_MAX; size++) {
        size_t length = encode_random(wire, payload, size);

        for (size_t i = 0; i < sizeof special; i++)
            assert_null(memchr(wire, special[i], length));
        assert_true(packet_decode(wire, length, &packet));
        assert_true(packet.header.heard && packet.header.stream == 0x1311 &&
                    packet.header.sequence == 1U << 31);
        assert_true(packet.size == size && memcmp(packet.payload, payload, size) == 0);
    }
}

static void damage_makes_no_wrong_packet_and_spares_the_next(void **state)
{
    uint8_t wire[2 * PACKET_WIRE_MAX], piece[PACKET_WIRE_MAX], first[100], second[90];
    struct packet packet;

    (void)state;
    for (unsigned round = 0; round < 3000; round++) {
        struct packet_splitter splitter = {piece, sizeof piece, 0, false};
        size_t size = encode_random(wire, first, sizeof first);
        size_t place = random_below((uint32_t)size);
        bool found_second = false;

        if (round % 2)
            wire[place] ^= (uint8_t)(1 + random_below(255));
        else
            memmove(wire + place, wire + place + 1, --size - place);
        size += encode_random(wire + size, second, sizeof second);
        for (const uint8_t *at = wire; packet_split(&splitter, &at, wire + size);) {
            if (!packet_decode(piece, splitter.size, &packet))
                continue;
            found_second = packet.size == sizeof second;
            assert_memory_equal(packet.payload, found_second ? second : first, packet.size);
        }
        assert_true(found_second);
    }
}

static void link_addresses_are_parsed_or_explained(void **state)
{
    static const char *const wrong[] = {
        "", "tcp:host", "tcp::1", "listen:0", "listen:65536", "serial:", "serial:/dev/ttyS0,fast"};
    struct link_address address;

    (void)state;
    assert_null(link_address_parse(&address, "listen:9000"));
    assert_string_equal(address.name, "127.0.0.1");
    assert_null(link_address_parse(&address, "tcp:[::1]:80"));
    assert_true(address.kind == LINK_CONNECT && address.number == 80);
    assert_string_equal(address.name, "::1");
    assert_null(link_address_parse(&address, "serial:/dev/ttyS0"));
    assert_int_equal(address.number, 115200);
    for (size_t i = 0; i < sizeof wrong / sizeof *wrong; i++)
        assert_non_null(link_address_parse(&address, wrong[i]));
}

/* The next packet's sequence number, or -1. */
static long take(void)
{
    uint8_t wire[PACKET_WIRE_MAX];
    struct packet packet;
    size_t size = retransmit_take(wire, (struct packet_header){0});

    return size && packet_decode(wire, size, &packet) ? (long)packet.header.sequence : -1;
}

static void the_queue_resends_only_what_is_lost(void **state)
{
    static const uint8_t bytes[(RETRANSMIT_PACKETS + 1) * PACKET_PAYLOAD_MAX];

    (void)state;
    retransmit_init(RETRANSMIT_PACKETS);
    retransmit_append(bytes, (size_t)5 * PACKET_PAYLOAD_MAX);
    assert_true(retransmit_commit(77));
    retransmit.released = retransmit.committed;
    for (long i = 0; i < 5; i++)
        assert_int_equal(take(), i);
    retransmit_acknowledge(1, 0, cursor_over("\006", 1, false));
    assert_int_equal(take(), 1);
    assert_int_equal(take(), -1);
    retransmit_acknowledge(4, ++retransmit.serial, cursor_over("", 0, false));
    assert_int_equal(take(), 4);
    retransmit_acknowledge(1000, 0, cursor_over("", 0, false));
    assert_int_equal(retransmit.samples_gone, 0);
    retransmit_acknowledge(5, 0, cursor_over("", 0, false));
    assert_int_equal(retransmit.samples_gone, 77);

    retransmit_append(bytes, sizeof bytes);
    assert_false(retransmit_commit(99));
    assert_int_equal(retransmit.filling, 5);
}

static void a_batch_that_is_begun_outlasts_the_emptying_of_the_queue(void **state)
{
    uint8_t wire[PACKET_WIRE_MAX];
    struct packet packet;

    (void)state;
    retransmit_mark_key();
    retransmit_append((const uint8_t *)"ab", 2);
    for (unsigned i = 0; i < 2 * RETRANSMIT_PACKETS; i++) {
        retransmit_append((const uint8_t *)"c", 1);
        assert_true(retransmit_commit(i));
        retransmit.released = retransmit.committed;

        size_t size = retransmit_take(wire, (struct packet_header){0});

        assert_true(packet_decode(wire, size, &packet));
        assert_int_equal(packet.size, 3);
        assert_memory_equal(packet.payload, "abc", 3);
        retransmit_append((const uint8_t *)"ab", 2);
        retransmit_acknowledge(packet.header.sequence + 1, 0, cursor_over("", 0, false));
        assert_int_equal(retransmit.samples_gone, i);
    }
}

static void thinning_keeps_each_phase_and_loop_its_weight(void **state)
{
    struct thinning thinning = {0};
    uint64_t weights[3] = {0};
    unsigned kept = 0;

    (void)state;
    /* A loop of two, one with three times the other's period; then a phase that isn't thinned. */
    for (unsigned i = 0; i < 200000; i++) {
        uint64_t period = i % 2 ? 3000 : 1000;
        bool busy = i < 190000;

        if (thinning_keeps(&thinning, 1U << (busy ? 4 : 0), &period)) {
            weights[busy ? i % 2 : 2] += period;
            kept += busy;
        }
    }
    assert_int_equal(weights[0] + weights[1] + weights[2], 400000000);
    assert_in_range(weights[0], 88000000, 102000000);
    assert_in_range(weights[2], 20000000, 20100000);
    assert_in_range(kept, 190000 / 20, 190000 / 14);
}

static void thinning_carries_no_weight_over_a_hole(void **state)
{
    struct thinning thinning = {0};
    uint64_t period = 1000;

    (void)state;
    assert_true(thinning_keeps(&thinning, 4096, &period));
    for (unsigned i = 0; i < 500; i++)
        assert_false(thinning_keeps(&thinning, 4096, &period));
    assert_int_equal(thinning_forget(&thinning), 500);
    assert_int_equal(thinning_forget(&thinning), 0);
    assert_true(thinning_keeps(&thinning, 4096, &period));
    assert_int_equal(period, 1000);
}

static void a_full_lean_filter_forgets_no_code(void **state)
{
    static struct lean_filter filter = {.cpu.pc_register = 15};
    const struct lean_view view = {
        .filter = &filter, .code = &(struct process_code){0}, .sp = 0x100, .word_size = 4};
    uint64_t starts[3 * LEAN_RANGES];

    (void)state;
    for (unsigned i = 0; i < 3 * LEAN_RANGES; i++) {
        starts[i] = 0x1000000 + (uint64_t)random_below(1 << 19) * 4096;
        lean_add_code(&filter, starts[i], 4096);
    }
    for (unsigned i = 0; i < 3 * LEAN_RANGES; i++)
        assert_true(lean_keeps_register(&view, 14, starts[i] + 4095));
    assert_false(lean_keeps_register(&view, 14, 0xffffff));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_packet_has_no_byte_that_a_terminal_acts_on),
        cmocka_unit_test(damage_makes_no_wrong_packet_and_spares_the_next),
        cmocka_unit_test(link_addresses_are_parsed_or_explained),
        cmocka_unit_test(the_queue_resends_only_what_is_lost),
        cmocka_unit_test(a_batch_that_is_begun_outlasts_the_emptying_of_the_queue),
        cmocka_unit_test(thinning_keeps_each_phase_and_loop_its_weight),
        cmocka_unit_test(thinning_carries_no_weight_over_a_hole),
        cmocka_unit_test(a_full_lean_filter_forgets_no_code),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
