/* The profile behind `phost top`: how it fades, and that it stays small. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <malloc.h>
#include <unistd.h>

#include "host/base/file.h"
#include "host/live/live_link.h"
#include "tests/unit/stream_maker.h"

enum { SAMPLES = 450000, BATCH = 1000, ROWS = 20000 };

/* Nearly every sample has a stack of its own. */
static int write_stream(void **state)
{
    static int fd;
    struct stream_maker *maker = maker_create(1, false, true);
    struct buffer wire = {0};
    struct error error;

    for (unsigned i = 1; i <= SAMPLES; i++) {
        maker_add_sample(maker);
        if (i % BATCH == 0)
            maker_flush(maker, false);
    }
    maker_finish(maker);
    maker_encode(maker, &wire);
    fd = file_temporary(&error);
    *state = &fd;

    bool written = file_write(fd, wire.items, wire.count);

    vec_deinit(&wire);
    maker_destroy(maker);
    return !written;
}

static void memory_stays_bounded_even_without_fading(void **state)
{
    int fd = *(int *)*state;
    off_t size = lseek(fd, 0, SEEK_END);
    struct live *live = live_create(
        &(struct live_options){.receiver = {.in_fd = fd, .out_fd = -1}, .refresh_ms = UINT32_MAX});
    size_t peaks[2] = {0};
    size_t most_rows = 0;
    struct error error;

    lseek(fd, 0, SEEK_SET);
    while (!live_ended(live)) {
        size_t *peak = &peaks[lseek(fd, 0, SEEK_CUR) > size / 2];
        struct mallinfo2 heap = mallinfo2();

        *peak = heap.uordblks + heap.hblkhd > *peak ? heap.uordblks + heap.hblkhd : *peak;
        live_step(live, 0, -1);
        if (live_profile(live) && live_profile(live)->rows.count > most_rows)
            most_rows = live_profile(live)->rows.count;
    }
    assert_in_range(most_rows, 1000, 100000);
    assert_in_range(peaks[1], 0, peaks[0] + peaks[0] / 4);
    assert_true(live_finish(live, &error));
}

static struct weight sum(const struct profile *profile, size_t first, size_t count)
{
    struct weight total = {0};

    for (size_t i = first; i < first + count; i++) {
        total.samples += profile->rows.items[i].weight.samples;
        total.period += profile->rows.items[i].weight.period;
    }
    return total;
}

static void light_rows_fade_as_fast_as_heavy_ones(void **state)
{
    struct profile *profile = profile_create(&(struct recording){0}, NULL);
    const struct event event = {0};

    (void)state;
    for (unsigned i = 0; i < ROWS; i++)
        vec_push(&profile->rows, (struct profile_row){&event, .weight = {1, 1}});
    vec_push(&profile->rows, (struct profile_row){&event, .weight = {ROWS, ROWS}});
    for (int i = 0; i < 7; i++)
        profile_fade(profile, 0.9);
    assert_in_range(sum(profile, ROWS, 1).period, 9560, 9570);
    assert_in_range(sum(profile, 0, ROWS).period, 9300, 9800);
    for (int i = 0; i < 300; i++)
        profile_fade(profile, 0.9);
    assert_int_equal(sum(profile, 0, ROWS + 1).samples + sum(profile, 0, ROWS + 1).period, 0);
    profile_destroy(profile);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup(memory_stays_bounded_even_without_fading, write_stream),
        cmocka_unit_test(light_rows_fade_as_fast_as_heavy_ones),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
