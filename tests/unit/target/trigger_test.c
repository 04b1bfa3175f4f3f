/* Which threads --trigger late=TIME watches. */
#include "tests/unit/target/fake_kernel.h"

#include <stdio.h>

#include "target/signals.h"
#include "target/sources/perf/sched/trigger.h"
#include "target/sources/session.h"

enum { SLOTS = 512, CYCLES = 12, SITE = 1 };

static uint64_t now = SECOND;

static void cycle(uint32_t id, uint64_t length)
{
    trigger_note_release(id, now += 10 * MILLISECOND);
    trigger_note_wait(id, now += length, SITE);
}

static void arm(uint32_t id)
{
    char path[32];

    session.settings.late_ns = 5 * MILLISECOND;
    session.settings.late_thread = "control";
    snprintf(path, sizeof path, "/proc/%u/comm", id);
    fake_file(path, "control\n");
    for (unsigned i = 0; i < CYCLES; i++)
        cycle(id, MILLISECOND);
}

static bool fires(uint32_t id)
{
    int dumps = signals_dumps;

    cycle(id, 6 * MILLISECOND);
    return signals_dumps != dumps;
}

TEST(threads_whose_ids_share_a_slot_are_all_watched)
{
    for (uint32_t id = 7; id < 4 * SLOTS; id += SLOTS)
        arm(id);
    for (uint32_t id = 7; id < 4 * SLOTS; id += SLOTS) {
        assert_true(fires(id));
        trigger_note_exit(id);
    }
}

TEST(a_thread_that_finds_no_room_is_told_of)
{
    for (uint32_t id = 1; id <= SLOTS + 1; id++)
        arm(id);
    assert_contains(fake_said(), "no room to watch thread 513");
}

TEST(a_thread_that_is_always_late_is_told_of_or_if_named_watched)
{
    session.settings.late_ns = 5 * MILLISECOND;
    session.settings.late_thread = NULL;
    fake_file("/proc/9000/comm", "control\n");
    for (unsigned i = 0; i < 2 * CYCLES; i++)
        assert_false(fires(9000));
    assert_contains(fake_said(), "thread 9000 (control) is late but doesn't trigger");
    trigger_note_exit(9000);

    session.settings.late_thread = "control";
    for (unsigned i = 0; i < CYCLES; i++)
        fires(9000);
    assert_true(fires(9000));
    trigger_note_exit(9000);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FAKE_KERNEL_TEST(threads_whose_ids_share_a_slot_are_all_watched),
        FAKE_KERNEL_TEST(a_thread_that_is_always_late_is_told_of_or_if_named_watched),
        FAKE_KERNEL_TEST(a_thread_that_finds_no_room_is_told_of),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
