#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/mman.h>

#include <cmocka.h>

#include "shared/sparse.h"

enum { PAGE = 1 << 16, SIZE = 3 * PAGE };

/* The middle page is read-only, so a write to it would end the test. */
static void any_byte_is_cleared_and_no_empty_page_is_written(void **state)
{
    uint8_t *table = mmap(NULL, SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    (void)state;
    assert_int_equal(mprotect(table + PAGE, PAGE, PROT_READ), 0);
    table[2] = table[SIZE - 5] = 1;
    for (size_t at = 3; at < 4200; at++) {
        table[at] = table[SIZE - 3 - at] = 1;
        sparse_clear(table + 3, SIZE - 8);
        assert_false(table[at] || table[SIZE - 3 - at]);
    }
    assert_true(table[2] && table[SIZE - 5]);
    munmap(table, SIZE);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_byte_is_cleared_and_no_empty_page_is_written),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
