/* The agent's table of each process's code, against a plain model of the same mappings. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <cmocka.h>

#include "host/base/table.h"
#include "shared/stream/code_maps.h"

enum { PROCESSES = 400, PAGES = 64, PAGE = 4096, BASE = 0x10000 };

static struct code_maps maps;
/* Each page's file and its offset there; 0 if it isn't mapped. */
static uint64_t model[PROCESSES][PAGES];
static uint64_t seed;

static uint32_t below(uint32_t limit)
{
    return (uint32_t)(hash_mix(hash_mix(++seed, 1), 2) % limit);
}

static void map(uint32_t process)
{
    uint32_t first = below(PAGES), count = 1 + below(below(9) ? 2 : PAGES), file = 2 + below(9);

    count = count < PAGES - first ? count : PAGES - first;
    code_maps_add(&maps, process, BASE + (uint64_t)first * PAGE, (uint64_t)count * PAGE, PAGE,
                  file);
    for (uint32_t i = 0; i < count; i++)
        model[process][first + i] = (uint64_t)file << 32 | (uint64_t)(i + 1) * PAGE;
}

/* It may have forgotten a mapping, unless it says that it has them all. Returns whether it does. */
static bool check(uint32_t process)
{
    struct process_code code = code_maps_for_sample(&maps, process);

    for (uint64_t page = 0; page < PAGES; page++) {
        uint64_t address = BASE + page * PAGE + 8;
        const struct code_mapping *found = process_code_find(&code, address);

        if (found || code.version)
            assert_int_equal(
                found ? (uint64_t)found->file << 32 | (code_mapping_offset(found, address) - 8) : 0,
                model[process][page]);
    }
    return code.version;
}

static unsigned run_history(uint32_t processes)
{
    unsigned whole = 0;

    memset(&maps, 0, sizeof maps);
    memset(model, 0, sizeof model);
    for (unsigned i = 0; i < 100000; i++) {
        uint32_t process = 1 + below(processes - 1), other = 1 + below(processes - 1);
        uint32_t action = below(40);

        if (action < 2) {
            (action ? code_maps_exec : code_maps_exit)(&maps, process);
            memset(model[process], 0, sizeof *model);
        } else if (action == 2 && process != other) {
            code_maps_fork(&maps, process, other);
            memcpy(model[process], model[other], sizeof *model);
        } else if (action < 6) {
            whole += check(process);
        } else {
            map(process);
        }
    }
    return whole;
}

static void a_table_with_room_is_right_and_forgets_nothing(void **state)
{
    (void)state;
    assert_true(run_history(12) > 2000);
    for (uint32_t process = 0; process < 12; process++)
        assert_false(code_maps_take_forgotten(&maps, process));
}

static void a_crowded_table_is_never_wrong_and_says_what_it_forgot(void **state)
{
    unsigned forgotten = 0;

    (void)state;
    assert_true(run_history(PROCESSES) > 0);
    for (uint32_t process = 0; process < PROCESSES; process++) {
        forgotten += code_maps_take_forgotten(&maps, process);
        assert_false(code_maps_take_forgotten(&maps, process));
    }
    assert_true(forgotten > 0);
}

static uint32_t file_at(uint32_t process, uint64_t address)
{
    struct process_code code = code_maps_for_sample(&maps, process);
    const struct code_mapping *found = process_code_find(&code, address);

    return found ? found->file : 0;
}

/* As after dlclose() and dlopen(), in a process with more mappings than the table keeps. */
static void a_mapping_that_is_left_out_still_ends_the_one_that_it_replaces(void **state)
{
    enum { PARENT = 1, CHILD, OLD_FILE = 7, NEW_FILE, REPLACED = BASE + 5 * PAGE };

    (void)state;
    memset(&maps, 0, sizeof maps);
    code_maps_exec(&maps, PARENT);
    for (uint64_t page = 0; page < CODE_MAPPINGS; page++)
        code_maps_add(&maps, PARENT, BASE + page * PAGE, PAGE, 0, OLD_FILE);
    code_maps_fork(&maps, CHILD, PARENT);
    code_maps_add(&maps, CHILD, REPLACED, PAGE, 0, NEW_FILE);
    assert_int_not_equal(file_at(CHILD, REPLACED + 8), OLD_FILE);
    assert_int_equal(file_at(CHILD, REPLACED - 8), OLD_FILE);
    assert_int_equal(file_at(CHILD, REPLACED + PAGE + 8), OLD_FILE);
    assert_int_equal(file_at(PARENT, REPLACED + 8), OLD_FILE);
}

static void so_does_one_that_is_too_large_to_keep(void **state)
{
    enum { PROCESS = 1, OLD_FILE = 7 };

    (void)state;
    memset(&maps, 0, sizeof maps);
    code_maps_add(&maps, PROCESS, BASE + PAGE, PAGE, 0, OLD_FILE);
    code_maps_add(&maps, PROCESS, BASE, (uint64_t)1 << 32, 0, 0);
    assert_int_equal(file_at(PROCESS, BASE + PAGE + 8), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_table_with_room_is_right_and_forgets_nothing),
        cmocka_unit_test(a_crowded_table_is_never_wrong_and_says_what_it_forgot),
        cmocka_unit_test(a_mapping_that_is_left_out_still_ends_the_one_that_it_replaces),
        cmocka_unit_test(so_does_one_that_is_too_large_to_keep),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
