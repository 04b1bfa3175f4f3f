/* Frame rules on their way to the agent, in its table, and at work on an x86 stack. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "host/base/memory.h"
#include "host/base/table.h"
#include "host/rules/rule_requests.h"
#include "shared/perf_abi.h"
#include "shared/stream/dead_words.h"

enum { FILE_KEY = 77, PROCESS = 1, CODE = 0x400000, CODE_SIZE = 0x100000, STACK = 0x7000000 };
enum { STACK_WORDS = 64, PC_REGISTER = 8, SP_REGISTER = 7, USER_FLAGS = 0x10246 };

static struct frame_rules rules;
static uint64_t seed;

static uint32_t below(uint32_t limit)
{
    return (uint32_t)(hash_mix(hash_mix(++seed, 1), 2) % limit);
}

static struct frame_rule rule_for_block(uint32_t file, uint32_t block, int16_t size)
{
    struct frame_rule rule = {{.tag = frame_rule_tag(file, block * RULE_BLOCK_SIZE, false),
                               .chunks = UINT32_MAX,
                               .last = RULE_BLOCK_SIZE - 1,
                               .has_calls = true},
                              frame_shape_of_root()};

    rule.shape.is_root = !size;
    rule.shape.size = size;
    rule.shape.return_slot = -1;
    return rule;
}

/* Returns the bytes that it took. */
static size_t send_rules(frame_rule_list *list)
{
    uint8_t request[REQUEST_PIECE_MAX];
    size_t total = 0;

    rule_requests_sort(list);
    for (size_t next = 0; next < list->count;) {
        size_t size = rule_requests_fill(request, list, &next);

        for (size_t i = 0; i < size; i++)
            assert_true(request[i] < 128);
        frame_rules_take(&rules, cursor_over(request, size, false));
        total += size;
    }
    return total;
}

static void send_rule(struct frame_rule rule)
{
    send_rules(&(frame_rule_list){.items = &rule, .count = 1});
}

static int forget_rules(void **state)
{
    (void)state;
    memset(&rules, 0, sizeof rules);
    return 0;
}

static struct frame_rule some_rule(uint32_t block)
{
    struct frame_rule rule = rule_for_block(FILE_KEY + block % 3, block, (int16_t)below(4));

    rule.range.first = below(RULE_BLOCK_SIZE);
    rule.range.chunks = ~(below(UINT32_MAX) >> below(32) << below(32));
    if (below(2))
        return rule;
    rule.shape.size = (int16_t)below(1 << 16);
    rule.shape.return_slot = (int16_t)below(1 << 16);
    rule.shape.base = (uint8_t)below(USER_REGISTERS_MAX);
    rule.shape.base_offset = (int16_t)below(1 << 16);
    for (unsigned i = 0, count = below(SHAPE_SAVES + 1); i < count; i++) {
        rule.shape.saved[i] = (uint8_t)below(USER_REGISTERS_MAX);
        rule.shape.saved_slots[i] = (int16_t)below(1 << 16);
    }
    return rule;
}

static void rules_arrive_as_they_were_made(void **state)
{
    struct frame_rule made[200];
    frame_rule_list list = {0};

    (void)state;
    for (uint32_t block = 0; block < COUNT_OF(made); block++)
        vec_push(&list, made[block] = some_rule(block));
    send_rules(&list);
    for (uint32_t at = 0; at < 2 * COUNT_OF(made) * RULE_BLOCK_SIZE; at++) {
        uint32_t offset = at / 2, block = offset / RULE_BLOCK_SIZE;
        const struct frame_shape *shape =
            frame_rules_find(&rules, FILE_KEY + block % 3, offset, at % 2, false);

        assert_int_equal(shape != NULL, frame_rule_holds(&made[block].range, offset, at % 2));
        assert_true(!shape || frame_shape_equal(shape, &made[block].shape));
    }
    vec_deinit(&list);
}

static void a_plain_rule_takes_under_ten_bytes(void **state)
{
    frame_rule_list list = {0};

    (void)state;
    for (unsigned i = 0; i < 100; i++)
        vec_push(&list, rule_for_block(FILE_KEY, below(20000), (int16_t)(1 + below(20))));
    assert_true(send_rules(&list) < 10 * list.count);
    vec_deinit(&list);
}

/* Those of the outermost frames come first, and no walk reaches them before it has all the rest. */
static void unused_rules_outlast_the_growth_of_the_table(void **state)
{
    enum { FIRST = 100, ALL = RULE_SETS_MAX * RULE_WAYS / 3 };
    unsigned found = 0;

    (void)state;
    for (uint32_t file = 0; file < ALL; file++)
        send_rule(rule_for_block(file, 0, 2));
    for (uint32_t file = 0; file < FIRST; file++)
        found += frame_rules_find(&rules, file, 0, true, false) != NULL;
    assert_true(found > FIRST * 3 / 4);
}

/* Each function fills a block. Those from UNKNOWN on have no rule. */
enum function { ROOT, SMALL, LARGE, UNKNOWN };
enum { SMALL_WORDS = 4, LARGE_WORDS = 10 };

static uint64_t call_in(enum function function)
{
    return CODE + (uint64_t)function * RULE_BLOCK_SIZE + 100;
}

/* A bit for each word that is left of those that the filter keeps. */
static uint64_t words_left(const uint64_t stack[STACK_WORDS], uint32_t trusted)
{
    static struct code_maps maps;
    static struct lean_filter filter;
    static struct walked_stack walked;
    const uint64_t registers[] = {STACK, call_in(UNKNOWN)};
    const struct sample_layout layout = {.registers_mask = 1 << SP_REGISTER | 1 << PC_REGISTER,
                                         .sp_register = SP_REGISTER};
    const struct sample_parts parts = {.abi = PERF_SAMPLE_REGS_ABI_64,
                                       .registers = {(const uint8_t *)registers, sizeof registers},
                                       .stack = {(const uint8_t *)stack, STACK_WORDS * 8}};
    uint64_t value;

    send_rule(rule_for_block(FILE_KEY, ROOT, 0));
    send_rule(rule_for_block(FILE_KEY, SMALL, SMALL_WORDS));
    send_rule(rule_for_block(FILE_KEY, LARGE, LARGE_WORDS));
    lean_add_code(&filter, CODE, CODE_SIZE);
    code_maps_exec(&maps, PROCESS);
    code_maps_add(&maps, PROCESS, CODE, CODE_SIZE, 0, FILE_KEY);

    struct process_code code = code_maps_for_sample(&maps, PROCESS);
    struct lean_view view = lean_view_of(&filter, &code, &layout, &parts, NATIVE_BIG_ENDIAN);

    walked = (struct walked_stack){0};
    for (uint32_t at = 0; lean_next_word(&view, &at, &value); at++)
        walked.words[at / 32] |= 1U << at % 32;
    dead_words_drop(&rules, &view, &walked, UINT32_MAX, trusted);
    return walked.words[0] | (uint64_t)walked.words[1] << 32;
}

static void a_call_that_leads_nowhere_is_dropped_but_not_its_callee(void **state)
{
    const uint64_t stack[STACK_WORDS] = {
        [2] = call_in(LARGE), [12] = call_in(UNKNOWN), [20] = call_in(SMALL), [24] = call_in(ROOT),
        [5] = call_in(SMALL), [9] = call_in(LARGE),    [60] = call_in(LARGE),
    };
    const uint64_t live = BIT(2) | BIT(5) | BIT(12) | BIT(20) | BIT(24) | BIT(60);

    (void)state;
    assert_int_equal(words_left(stack, 0), live);
    assert_int_equal(words_left(stack, 9), live | BIT(9));
}

static void only_pointers_that_may_be_a_frames_base_are_kept(void **state)
{
    const uint64_t stack[STACK_WORDS] = {
        [1] = STACK + 8 * 29, [2] = STACK + 8 * 31,  [3] = STACK + 8 * 24,
        [4] = STACK + 8 * 10, [5] = STACK + 8 * 100, [30] = call_in(UNKNOWN),
    };

    (void)state;
    assert_int_equal(words_left(stack, 0), BIT(1) | BIT(2) | BIT(3) | BIT(5) | BIT(30));
}

static void the_base_of_a_realigned_frame_is_kept(void **state)
{
    const uint64_t stack[STACK_WORDS] = {
        [1] = STACK + 8 * 10, [11] = call_in(SMALL), [19] = call_in(SMALL), [23] = call_in(ROOT)};

    (void)state;
    assert_int_equal(words_left(stack, 0), BIT(1) | BIT(19) | BIT(23));
}

/* The PC is in a prologue, where the rule for calls doesn't hold. */
static void a_signals_frame_keeps_its_registers(void **state)
{
    uint64_t stack[STACK_WORDS] = {
        [0] = call_in(UNKNOWN), [20] = STACK + 8 * 30, [21] = call_in(LARGE), [50] = call_in(ROOT)};

    (void)state;
    assert_int_equal(words_left(stack, 0), BIT(0) | BIT(50));
    stack[22] = USER_FLAGS;
    assert_int_equal(words_left(stack, 0), BIT(0) | BIT(20) | BIT(21) | BIT(50));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup(rules_arrive_as_they_were_made, forget_rules),
        cmocka_unit_test_setup(a_plain_rule_takes_under_ten_bytes, forget_rules),
        cmocka_unit_test_setup(unused_rules_outlast_the_growth_of_the_table, forget_rules),
        cmocka_unit_test_setup(a_call_that_leads_nowhere_is_dropped_but_not_its_callee,
                               forget_rules),
        cmocka_unit_test_setup(only_pointers_that_may_be_a_frames_base_are_kept, forget_rules),
        cmocka_unit_test_setup(the_base_of_a_realigned_frame_is_kept, forget_rules),
        cmocka_unit_test_setup(a_signals_frame_keeps_its_registers, forget_rules),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
