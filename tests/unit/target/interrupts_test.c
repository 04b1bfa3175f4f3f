/* How long --sched takes a timer's interrupt to be, whose exit the kernel may have left out. The
 * sender here only adds up the lengths. */
#include "tests/unit/target/fake_kernel.h"

#include "shared/sched_events.h"
#include "target/link/encoder.h"
#include "target/link/sender.h"
#include "target/metadata/metadata.h"
#include "target/sources/perf/losses.h"
#include "target/sources/perf/sched/sched.h"
#include "target/sources/session.h"

#define US UINT64_C(1000)

enum test_event { CLOCK, ENTRY, EXIT, WAKEUP, SWITCH, EVENTS };
enum { WITH_SWITCH_DUE = TRACEPOINT_IN_HARDIRQ | TRACEPOINT_SWITCH_IS_DUE };

struct encoder encoder;
struct session session;

static struct ring sample_ring, switch_ring;
static uint64_t entered_at, interrupt_time;

bool sender_sample(const struct perf_event_header *record, unsigned event, uint64_t period,
                   bool may_thin)
{
    assert_true(record->type == PERF_RECORD_SAMPLE && event == ENTRY && !may_thin);
    interrupt_time += period;
    return true;
}

bool sender_repeat(const struct perf_event_header *record, unsigned time_at)
{
    return time_at < record->size;
}

bool sender_record(const struct perf_event_header *record, int event)
{
    fail_msg("a record of type %u, for event %d", record->type, event);
    return false;
}

bool sender_takes_samples(void)
{
    return true;
}

unsigned sender_thinning_level(void)
{
    return 0;
}

void metadata_note_sample(const struct perf_event_header *record,
                          const struct perf_event_attr *attr, uint64_t time)
{
    (void)record, (void)attr, (void)time;
}

void losses_count(uint64_t records)
{
    (void)records;
}

/* `after` counts from the interrupt's entry, and `flags` are those of a tracepoint. */
static void take(enum test_event event, uint64_t after, uint8_t flags)
{
    struct {
        struct sample_start start;
        uint32_t raw_size;
        uint8_t raw[12];
    } sample = {{{PERF_RECORD_SAMPLE, PERF_RECORD_MISC_KERNEL, sizeof sample},
                 .process = 40,
                 .thread = 40,
                 .time = entered_at + after},
                sizeof sample.raw,
                {[TRACEPOINT_FLAGS_OFFSET] = flags}};

    sched_take_sample(event == CLOCK ? &sample_ring : &switch_ring, &sample.start, event);
}

static int enter_interrupt(void **state)
{
    static const enum sched_role roles[EVENTS] = {SCHED_NONE, SCHED_HARDIRQ_ENTRY,
                                                  SCHED_HARDIRQ_EXIT, SCHED_WAKEUP, SCHED_SWITCH};

    (void)state;
    for (unsigned i = 0; i < EVENTS; i++) {
        session.events.items[i].sched = roles[i];
        session.events.items[i].attr.type = i == CLOCK ? PERF_TYPE_SOFTWARE : PERF_TYPE_TRACEPOINT;
        encoder.packer.codec.layouts[i].sample_type =
            PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ID | PERF_SAMPLE_RAW;
    }
    ring_init(&sample_ring, 0, RING_SAMPLES);
    ring_init(&switch_ring, 0, RING_SWITCHES);
    entered_at += SECOND;
    interrupt_time = 0;
    take(ENTRY, 0, TRACEPOINT_IN_HARDIRQ);
    return 0;
}

TEST(a_late_wakeup_from_another_cpu_does_not_lengthen_it)
{
    take(WAKEUP, 20 * US, TRACEPOINT_IN_HARDIRQ);
    take(WAKEUP, 3000 * US, WITH_SWITCH_DUE);
    take(SWITCH, 3010 * US, 0);
    assert_int_equal(interrupt_time, 0);
}

TEST(it_lasts_until_the_wakeup_that_makes_a_switch_due)
{
    take(WAKEUP, 3000 * US, TRACEPOINT_IN_HARDIRQ);
    take(SWITCH, 3010 * US, 0);
    assert_int_equal(interrupt_time, 3000 * US);
}

TEST(wakeups_in_close_succession_are_all_within_it)
{
    take(WAKEUP, 60 * US, TRACEPOINT_IN_HARDIRQ);
    take(WAKEUP, 120 * US, WITH_SWITCH_DUE);
    take(SWITCH, 130 * US, 0);
    assert_int_equal(interrupt_time, 120 * US);
}

TEST(its_exit_counts_after_a_late_wakeup)
{
    take(WAKEUP, 3000 * US, WITH_SWITCH_DUE);
    take(EXIT, 3010 * US, WITH_SWITCH_DUE);
    assert_int_equal(interrupt_time, 3010 * US);
}

TEST(a_wakeup_by_a_thread_shows_that_it_has_ended)
{
    take(WAKEUP, 500 * US, 0);
    take(WAKEUP, 3000 * US, TRACEPOINT_IN_HARDIRQ);
    assert_int_equal(interrupt_time, 0);
}

TEST(a_clock_lengthens_it_but_not_over_lost_records)
{
    take(CLOCK, 500 * US, 0);
    assert_int_equal(interrupt_time, 500 * US);
    switch_ring.was_full = true;
    switch_ring.full_at = switch_ring.tail;
    take(CLOCK, 3000 * US, 0);
    assert_int_equal(interrupt_time, 500 * US);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup(a_late_wakeup_from_another_cpu_does_not_lengthen_it,
                               enter_interrupt),
        cmocka_unit_test_setup(it_lasts_until_the_wakeup_that_makes_a_switch_due, enter_interrupt),
        cmocka_unit_test_setup(wakeups_in_close_succession_are_all_within_it, enter_interrupt),
        cmocka_unit_test_setup(its_exit_counts_after_a_late_wakeup, enter_interrupt),
        cmocka_unit_test_setup(a_wakeup_by_a_thread_shows_that_it_has_ended, enter_interrupt),
        cmocka_unit_test_setup(a_clock_lengthens_it_but_not_over_lost_records, enter_interrupt),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
