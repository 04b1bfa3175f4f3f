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

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_table_with_room_is_right_and_forgets_nothing),
        cmocka_unit_test(a_crowded_table_is_never_wrong_and_says_what_it_forgot),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
