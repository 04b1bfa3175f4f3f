/* Several sources behind one interface, and a command that one of them traces. */
#include "tests/unit/target/fake_kernel.h"

#include "target/link/encoder.h"
#include "target/link/sender.h"
#include "target/sources/sources.h"

static const uint64_t *waiting[2];
static uint64_t sent[16];
static unsigned sent_count;

static enum source_status open_wanted(void)
{
    return SOURCE_OPEN;
}

static enum source_status open_unwanted(void)
{
    return SOURCE_NOT_WANTED;
}

static uint64_t first_time(void)
{
    return *waiting[0];
}

static uint64_t second_time(void)
{
    return *waiting[1];
}

static void drain(const uint64_t **times, uint64_t until)
{
    while (**times != END_OF_TIME && **times <= until)
        sent[sent_count++] = *(*times)++;
}

static void drain_first(uint64_t until)
{
    drain(&waiting[0], until);
}

static void drain_second(uint64_t until)
{
    drain(&waiting[1], until);
}

TEST(the_records_of_two_sources_are_merged_by_time)
{
    static const uint64_t first[] = {1, 4, 5, 5, END_OF_TIME};
    static const uint64_t second[] = {2, 3, 5, 8, 9, END_OF_TIME};
    static const uint64_t merged[] = {1, 2, 3, 4, 5, 5, 5, 8, 9};
    static const struct source sources[] = {
        {.open = open_wanted, .next_time = first_time, .drain = drain_first},
        {.open = open_unwanted},
        {.open = open_wanted, .next_time = second_time, .drain = drain_second},
    };

    waiting[0] = first;
    waiting[1] = second;
    assert_true(sources_open((const struct source *[]){sources, sources + 1, sources + 2, NULL}));
    sources_drain();
    assert_int_equal(sent_count, sizeof merged / sizeof *merged);
    assert_memory_equal(sent, merged, sizeof merged);
}

TEST(the_losses_of_two_sources_add_up)
{
    struct lost_count first = {0}, second = {0};

    sender_count_lost(&first, 5, false);
    sender_count_lost(&second, 30, true);
    assert_int_equal(encoder.counts[COUNT_KERNEL], 35);
    assert_true(encoder.counts[COUNT_INEXACT]);
    sender_count_lost(&first, 7, true);
    assert_int_equal(encoder.counts[COUNT_KERNEL], 37);
    assert_false(encoder.counts[COUNT_INEXACT]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FAKE_KERNEL_TEST(the_records_of_two_sources_are_merged_by_time),
        FAKE_KERNEL_TEST(the_losses_of_two_sources_add_up),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
