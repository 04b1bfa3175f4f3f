/* Numbers that are formatted without printf come out as with it. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <inttypes.h>

#include "host/base/table.h"
#include "host/view/common/format.h"

static void check_number(uint64_t value, int width)
{
    struct buffer ours = {0}, theirs = {0};

    format_hex(&ours, value, (size_t)width, ' ');
    format_decimal(&ours, value, (size_t)width, '0');
    format_signed(&ours, (int64_t)value, (size_t)width);
    buffer_printf(&theirs, "%*" PRIx64 "%0*" PRIu64 "%*" PRId64, width, value, width, value, width,
                  (int64_t)value);
    format_time(&ours, value, (size_t)width, true);
    buffer_printf(&theirs, "%*" PRIu64 ".%09" PRIu64, width, value / 1000000000,
                  value % 1000000000);
    format_time(&ours, value, (size_t)width, false);
    buffer_printf(&theirs, "%*" PRIu64 ".%06" PRIu64, width, value / 1000000000,
                  value % 1000000000 / 1000);
    assert_string_equal(buffer_text(&ours), buffer_text(&theirs));
    vec_deinit(&ours);
    vec_deinit(&theirs);
}

static void numbers_of_every_length_are_printfs(void **state)
{
    (void)state;
    for (int width = 0; width <= 40; width += 4) {
        check_number(0, width);
        for (unsigned shift = 0; shift < 64; shift++) {
            check_number(UINT64_MAX >> shift, width);
            check_number(UINT64_C(1) << shift, width);
            check_number(hash_mix((uint64_t)width + 100, shift) >> shift, width);
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(numbers_of_every_length_are_printfs),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
