/* The plumbing that every command stands on: options, the hash table and the cleaning of text. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "host/base/table.h"
#include "host/base/text.h"
#include "shared/cursor.h"
#include "shared/options.h"

struct values {
    bool all, children;
    uint64_t rate;
    struct option_list events;
};

static const struct option_spec specs[] = {
    {'a', OPTION_FLAG, offsetof(struct values, all), "all", NULL, "all"},
    {0, OPTION_FLAG, offsetof(struct values, children), "children", NULL, "children"},
    {'F', OPTION_NUMBER, offsetof(struct values, rate), "freq", "HZ", "rate"},
    {'e', OPTION_LIST, offsetof(struct values, events), "event", "EVENT", "events"},
    {0},
};

static bool parse(char **argv, bool command_follows, struct values *values,
                  struct option_result *result)
{
    return options_parse((struct option_group[]){{specs, values}, {0}}, argv, command_follows,
                         result);
}

static void options_take_perfs_forms(void **state)
{
    char *argv[] = {"x", "-aF99",         "first", "--event=a", "-e",
                    "b", "--no-children", "--",    "-a",        NULL};
    struct values values = {.children = true};
    struct option_result result;

    (void)state;
    assert_true(parse(argv, false, &values, &result));
    assert_true(values.all && !values.children && values.rate == 99 && values.events.count == 2);
    assert_int_equal(result.operand_count, 2);
    assert_string_equal(result.operands[0], "first");
    assert_string_equal(result.operands[1], "-a");
}

static void a_command_keeps_its_own_options(void **state)
{
    char *argv[] = {"x", "ls", "-a", NULL};
    struct values values = {0};
    struct option_result result;

    (void)state;
    assert_true(parse(argv, true, &values, &result));
    assert_true(!values.all && result.operand_count == 2);
}

static void a_bad_option_is_named(void **state)
{
    char *const words[] = {"--nothing", "-F", "-F9x", "--freq=99999999999999999999", "--all=1"};

    (void)state;
    for (size_t i = 0; i < sizeof words / sizeof *words; i++) {
        struct values values = {0};
        struct option_result result;

        assert_false(parse((char *[]){"x", words[i], NULL}, false, &values, &result));
        assert_non_null(result.word);
        assert_non_null(result.problem);
    }
}

static void the_table_agrees_with_an_array(void **state)
{
    static char present[500];
    struct table table = {0};
    uint64_t random = 1;

    (void)state;
    for (unsigned step = 0; step < 50000; step++) {
        uint64_t key = (random = hash_mix(random, step)) % sizeof present;
        void *expected = present[key] ? &present[key] : NULL;

        assert_ptr_equal(table_get(&table, key << 32), expected);
        present[key] = (char)(random >> 40 & 1);
        assert_ptr_equal(present[key] ? table_put(&table, key << 32, &present[key])
                                      : table_remove(&table, key << 32, NULL),
                         expected);
    }
    table_deinit(&table);
}

static void names_stay_text(void **state)
{
    char name[] = "caf\xc3\xa9\033[2J\xff\n";
    struct buffer out = {0};

    (void)state;
    assert_string_equal(text_clean(name), "caf\xc3\xa9?[2J??");
    text_add_json(&out, "</script>\"");
    assert_null(strchr(buffer_text(&out), '<'));
    out.count = 0;
    text_add_shell_word(&out, "it's $HOME");
    assert_string_equal(buffer_text(&out), "'it'\\''s $HOME'");
    vec_deinit(&out);
}

static void a_cursor_that_ran_out_stays_failed(void **state)
{
    struct cursor in = cursor_over("\x01\x02\x80\x80", 4, true);

    (void)state;
    assert_int_equal(cursor_u16(&in), 0x102);
    assert_int_equal(cursor_u32(&in), 0);
    assert_int_equal(cursor_u8(&in), 0);
    assert_true(in.failed && cursor_offset(&in) == 2);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(options_take_perfs_forms),
        cmocka_unit_test(a_command_keeps_its_own_options),
        cmocka_unit_test(a_bad_option_is_named),
        cmocka_unit_test(the_table_agrees_with_an_array),
        cmocka_unit_test(names_stay_text),
        cmocka_unit_test(a_cursor_that_ran_out_stays_failed),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
