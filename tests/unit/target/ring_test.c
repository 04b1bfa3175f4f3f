#include "tests/unit/target/fake_kernel.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "target/sources/perf/ring.h"

enum { RINGS = 3, WORDS_MAX = 60 };

static struct rings rings;
static uint64_t written, taken;

/* `position` is where all rings start, as if that much had gone through them. */
static void map_rings(uint64_t position)
{
    rings.count = RINGS;
    rings.time_from_end = 8;
    written = taken = 0;
    for (unsigned i = 0; i < RINGS; i++) {
        struct ring *ring = &rings.items[i];

        fake.events[0].task = 1;
        assert_true(ring_map(ring, 0, (uint32_t)getpagesize()));
        ring->control->data_head = ring->control->data_tail = position;
        ring->tail = (uint32_t)position;
    }
}

/* As the kernel would, if there is room. Every word after the header is the record's time. */
static void write_record(struct ring *ring, uint32_t type, unsigned words)
{
    struct perf_event_header header = {type, 0, (uint16_t)(8 * words)};
    uint64_t head = ring->control->data_head, *data = (uint64_t *)ring->data;

    if ((uint32_t)(head - ring->control->data_tail) + header.size >= ring->size)
        return;
    written++;
    memcpy(&data[head % ring->size / 8], &header, 8);
    for (unsigned i = 1; i < words; i++)
        data[(head + 8 * i) % ring->size / 8] = written;
    ring->control->data_head = head + header.size;
}

static void take_next(const struct ring *ring, const struct perf_event_header *record)
{
    taken++;
    assert_int_equal(ring->time, taken);
    for (unsigned i = 1; i < record->size / 8; i++)
        assert_int_equal(((const uint64_t *)record)[i], taken);
}

TEST(records_come_whole_and_in_order_across_every_wrap)
{
    map_rings(UINT32_MAX - 20000 + 1);
    srand(1);
    for (unsigned round = 0; round < 300; round++) {
        for (int i = rand() % 50; i > 0; i--)
            write_record(&rings.items[rand() % RINGS],
                         rand() % 2 ? PERF_RECORD_SAMPLE : PERF_RECORD_COMM,
                         4 + (unsigned)rand() % WORDS_MAX);
        rings_drain(&rings, UINT64_MAX, take_next);
        assert_int_equal(taken, written);
    }
    assert_true(rings.items[0].control->data_head > UINT32_MAX);
}

static void take_unaligned(const struct ring *ring, const struct perf_event_header *record)
{
    assert_int_equal((uintptr_t)record % 8, 0);
    take_next(ring, record);
}

/* As a 32-bit kernel writes samples whose stack is near the top of the address space. */
TEST(records_of_any_size_come_whole)
{
    struct ring *ring = &rings.items[0];

    map_rings(0);
    srand(2);
    for (unsigned round = 0; round < 5000; round++) {
        union {
            struct perf_event_header header;
            uint64_t words[8];
        } record;

        written++;
        for (unsigned i = 0; i < 8; i++)
            record.words[i] = written;
        record.header = (struct perf_event_header){PERF_RECORD_SAMPLE, 0, 32 + 4 * (rand() % 8)};
        for (unsigned i = 0; i < record.header.size; i++)
            ((uint8_t *)ring->data)[ring->control->data_head++ % ring->size] =
                ((uint8_t *)&record)[i];
        rings_drain(&rings, UINT64_MAX, take_unaligned);
        assert_int_equal(taken, written);
    }
}

static void take_and_write(const struct ring *ring, const struct perf_event_header *record)
{
    take_next(ring, record);
    write_record(&rings.items[1], PERF_RECORD_SAMPLE, 5);
}

TEST(a_drain_ends_though_records_keep_coming)
{
    map_rings(0);
    write_record(&rings.items[0], PERF_RECORD_SAMPLE, 5);
    rings_drain(&rings, UINT64_MAX, take_and_write);
    assert_int_equal(taken, 1);
    assert_false(rings_are_half_full(&rings));
}

TEST(a_record_of_no_size_empties_its_ring)
{
    map_rings(0);
    rings.items[0].control->data_head = 64;
    write_record(&rings.items[1], PERF_RECORD_SAMPLE, 5);
    rings_drain(&rings, UINT64_MAX, take_next);
    assert_int_equal(taken, 1);
    assert_int_equal(rings.items[0].control->data_tail, 64);
}

/* Its last word is its place in the right order, and the one before that its time. */
static void write_tied(enum ring_kind kind, uint32_t type, uint16_t misc, uint64_t place)
{
    struct ring *ring = &rings.items[kind];
    const struct {
        struct perf_event_header header;
        uint64_t words[4];
    } record = {{type, misc, sizeof record}, {0, 0, 7, place}};

    ring->kind = kind;
    memcpy((uint8_t *)ring->data + ring->control->data_head, &record, sizeof record);
    ring->control->data_head += sizeof record;
}

static void take_tied(const struct ring *ring, const struct perf_event_header *record)
{
    assert_int_equal(((const uint64_t *)record)[4], ++taken);
    rings.switch_was_sampled = ring->kind == RING_SAMPLES;
}

TEST(records_of_one_tick_come_in_the_order_of_their_causes)
{
    map_rings(0);
    rings.time_from_end = 16;
    write_tied(RING_TRACKING, PERF_RECORD_FORK, 0, 1);
    write_tied(RING_TRACKING, PERF_RECORD_MMAP2, 0, 2);
    for (unsigned place = 3; place < 9; place += 3) {
        write_tied(RING_SWITCHES, PERF_RECORD_SWITCH, 0, place);
        write_tied(RING_SAMPLES, PERF_RECORD_SAMPLE, 0, place + 1);
        write_tied(RING_SWITCHES, PERF_RECORD_SWITCH, PERF_RECORD_MISC_SWITCH_OUT, place + 2);
    }
    write_tied(RING_SWITCHES, PERF_RECORD_SWITCH, 0, 9);
    write_tied(RING_TRACKING, PERF_RECORD_EXIT, 0, 10);
    rings_drain(&rings, UINT64_MAX, take_tied);
    assert_int_equal(taken, 10);
}

TEST(a_gap_is_known_before_the_kernel_tells_of_it_and_after)
{
    struct ring *ring = &rings.items[0];

    map_rings(0);
    rings.largest_sample = 8 * WORDS_MAX;
    write_record(ring, PERF_RECORD_SAMPLE, WORDS_MAX);
    rings_drain(&rings, UINT64_MAX, take_next);
    assert_false(ring_is_at_gap(ring));
    for (unsigned i = 0; i < ring->size / 8; i++)
        write_record(ring, PERF_RECORD_SAMPLE, WORDS_MAX);
    rings_drain(&rings, UINT64_MAX, take_next);
    assert_true(ring_is_at_gap(ring));
    write_record(ring, PERF_RECORD_LOST, 5);
    assert_true(ring_is_at_gap(ring));
    rings_drain(&rings, UINT64_MAX, take_next);
    assert_false(ring_is_at_gap(ring));
}

TEST(a_field_is_inserted_also_into_a_copy)
{
    struct {
        struct perf_event_header header;
        uint64_t words[2];
    } record = {{PERF_RECORD_SAMPLE, 0, 24}, {1, 4}};
    const uint64_t expected[] = {1, 2, 3, 4};
    const struct perf_event_header *longer =
        ring_insert_field(ring_insert_field(&record.header, 16, 3), 16, 2);

    assert_int_equal(longer->size, 40);
    assert_memory_equal(longer + 1, expected, sizeof expected);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FAKE_KERNEL_TEST(records_come_whole_and_in_order_across_every_wrap),
        FAKE_KERNEL_TEST(records_of_any_size_come_whole),
        FAKE_KERNEL_TEST(a_drain_ends_though_records_keep_coming),
        FAKE_KERNEL_TEST(a_record_of_no_size_empties_its_ring),
        FAKE_KERNEL_TEST(records_of_one_tick_come_in_the_order_of_their_causes),
        FAKE_KERNEL_TEST(a_gap_is_known_before_the_kernel_tells_of_it_and_after),
        FAKE_KERNEL_TEST(a_field_is_inserted_also_into_a_copy),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
