/* The flight recorder on a serial line with no way back, which here is a pseudo-terminal. The tests
 * run in order, on one sender. */
#include <fcntl.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include <cmocka.h>

#include "target/link/encoder.h"
#include "target/link/flight_recorder.h"
#include "target/link/retransmit.h"
#include "target/link/sender.h"
#include "target/link/transport.h"
#include "target/records.h"

/* A turn's samples take about a packet, and the recorder holds some 130 packets. */
enum { HELD_BYTES = 32 << 10, SAMPLES_A_TURN = 20, MANY_TURNS = 1500 };

static int line;

static int open_sender(void **state)
{
    static const struct perf_event_attr attr = {
        .size = sizeof attr,
        .sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_PERIOD};
    static char link[64];

    (void)state;
    line = posix_openpt(O_RDWR | O_NOCTTY | O_NONBLOCK);
    assert_true(line >= 0 && unlockpt(line) == 0);
    snprintf(link, sizeof link, "serial:%s", ptsname(line));
    assert_true(sender_open(
        &(struct sender_options){.link = link, .timeout_seconds = 3600, .held_bytes = HELD_BYTES}));
    sender_system((char *[]){NULL}, 1, 1);
    sender_event("cycles", &attr, 0, false);
    sender_start();
    return 0;
}

/* They can't be thinned. */
static void take_samples(unsigned samples)
{
    static uint64_t time;

    while (samples--) {
        const struct {
            struct sample_start start;
            uint64_t period;
        } sample = {{{PERF_RECORD_SAMPLE, PERF_RECORD_MISC_USER, sizeof sample},
                     .ip = (uint64_t)random() << 31 | (uint64_t)random(),
                     .time = time += (uint64_t)random()},
                    1};

        sender_sample(&sample.start.header, 0, 0, false);
    }
}

/* As the agent's loop does. The line carries up to `bytes`. */
static void turn(unsigned samples, size_t bytes)
{
    static char carried[4096];

    take_samples(samples);
    sender_take_gap();
    sender_service();
    /* A pseudo-terminal passes bytes on in a moment. */
    if (bytes && transport_is_busy())
        poll(&(struct pollfd){line, POLLIN, 0}, 1, 100);
    (void)!read(line, carried, bytes);
}

static void record(unsigned turns)
{
    while (turns--)
        turn(SAMPLES_A_TURN, 4096);
}

/* Samples come three times as fast as the line carries the dump. */
static void dump_while_busy(void)
{
    record(MANY_TURNS);
    sender_dump();
    while (transport_is_busy())
        turn(SAMPLES_A_TURN, PACKET_PAYLOAD_MAX / 3);
}

static void assert_window_moves_on(void)
{
    turn(0, 4096);

    uint64_t dropped = encoder.counts[COUNT_DROPPED];
    uint64_t overwritten = encoder.counts[COUNT_OVERWRITTEN];

    record(MANY_TURNS);
    assert_int_equal(encoder.counts[COUNT_DROPPED], dropped);
    assert_true(encoder.counts[COUNT_OVERWRITTEN] - overwritten > MANY_TURNS * SAMPLES_A_TURN / 2);
}

static void a_dump_that_nobody_confirms_does_not_stop_the_window(void **state)
{
    (void)state;
    record(MANY_TURNS);
    sender_dump();
    while (transport_is_busy())
        turn(0, 4096);
    assert_false(sender_is_behind());
    assert_window_moves_on();
}

static void the_window_moves_on_after_it_filled_up_behind_a_dump(void **state)
{
    (void)state;
    dump_while_busy();
    assert_true(encoder.counts[COUNT_DROPPED] > 0);
    assert_window_moves_on();
}

static void a_backlog_that_fills_it_at_once_is_kept_for_the_dump_that_it_triggers(void **state)
{
    (void)state;
    record(MANY_TURNS);
    flight_recorder.dump_is_near = true;
    while (sender_takes_samples())
        take_samples(1);

    uint64_t overwritten = encoder.counts[COUNT_OVERWRITTEN];

    turn(0, 0);
    sender_dump();
    assert_int_equal(encoder.counts[COUNT_OVERWRITTEN], overwritten);
    while (transport_is_busy())
        turn(0, 4096);
}

static void a_dump_gets_room_for_its_names_and_keeps_its_samples(void **state)
{
    (void)state;
    record(MANY_TURNS);
    sender_dump();
    flight_recorder.awaits_names = true;
    while (sender_takes_samples())
        turn(SAMPLES_A_TURN, 0);

    uint64_t overwritten = encoder.counts[COUNT_OVERWRITTEN];

    for (unsigned i = 0; i < MANY_TURNS; i++)
        turn(SAMPLES_A_TURN, PACKET_PAYLOAD_MAX / 3);
    assert_true(sender_has_room());
    assert_int_equal(encoder.counts[COUNT_OVERWRITTEN], overwritten);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_dump_that_nobody_confirms_does_not_stop_the_window),
        cmocka_unit_test(the_window_moves_on_after_it_filled_up_behind_a_dump),
        cmocka_unit_test(a_backlog_that_fills_it_at_once_is_kept_for_the_dump_that_it_triggers),
        cmocka_unit_test(a_dump_gets_room_for_its_names_and_keeps_its_samples),
    };

    return cmocka_run_group_tests(tests, open_sender, NULL);
}
