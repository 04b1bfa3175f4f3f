/* Which words of a goroutine's stack the agent sends where it has no rules. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "host/rules/frame_shapes.h"
#include "shared/perf_abi.h"
#include "shared/stream/goroutine_frames.h"

enum { FILE_KEY = 77, PROCESS = 1, CODE = 0x400000, CODE_SIZE = 0x100000, JIT_CODE = 0x900000 };
enum { CALL = CODE + 0x1234, GOEXIT = CODE + 0x2001 };
/* The records' positions. The root's return address is five words below the stack's end. */
enum { LEAF = 6, MIDDLE = 70, OUTER = 80, ROOT = 94, STACK_END = 100, COPY_WORDS = 128 };

#define GO_SP (UINT64_C(0xc000104000) - (uint64_t)STACK_END * 8)

static struct frame_rules rules;
static struct walked_stack walked;
static uint64_t stack[COPY_WORDS], sp, frame_pointer;

static uint64_t address_of(unsigned position)
{
    return sp + (uint64_t)position * 8;
}

static void make_stack(uint64_t at, const unsigned *records, size_t count)
{
    sp = at;
    frame_pointer = address_of(records[0]);
    memset(stack, 0, sizeof stack);
    for (size_t i = 0; i < count; i++) {
        stack[records[i]] = i + 1 < count ? address_of(records[i + 1]) : 0;
        stack[records[i] + 1] = i + 1 < count ? CALL : GOEXIT;
    }
}

static void make_usual_stack(uint64_t at)
{
    make_stack(at, (const unsigned[]){LEAF, 20, MIDDLE, OUTER, ROOT}, 5);
}

static int forget_rules(void **state)
{
    (void)state;
    memset(&rules, 0, sizeof rules);
    make_usual_stack(GO_SP);
    return 0;
}

static void send_rule_of_root(void)
{
    uint32_t offset = GOEXIT - CODE - RULE_CALL_DISTANCE;
    const struct frame_rule rule = {{.tag = frame_rule_tag(FILE_KEY, offset, true),
                                     .first = offset % RULE_BLOCK_SIZE,
                                     .last = offset % RULE_BLOCK_SIZE,
                                     .has_calls = true},
                                    frame_shape_of_root()};
    uint8_t bytes[RULE_WIRE_MAX];

    frame_rules_take(
        &rules, cursor_over(bytes, (size_t)(frame_rule_put(bytes, &rule, NULL) - bytes), false));
}

static bool walk(uint32_t from)
{
    static struct code_maps maps;
    static struct lean_filter filter;
    const uint64_t registers[] = {frame_pointer, sp, CALL};
    const struct sample_layout layout = {
        .registers_mask = 1 << PERF_REG_X86_BP | 1 << PERF_REG_X86_SP | 1 << PERF_REG_X86_IP,
        .sp_register = PERF_REG_X86_SP};
    const struct sample_parts parts = {.abi = PERF_SAMPLE_REGS_ABI_64,
                                       .registers = {(const uint8_t *)registers, sizeof registers},
                                       .stack = {(const uint8_t *)stack, sizeof stack}};

    code_maps_exec(&maps, PROCESS);
    code_maps_add(&maps, PROCESS, CODE, CODE_SIZE, 0, FILE_KEY);
    code_maps_add(&maps, PROCESS, JIT_CODE, CODE_SIZE, 0, 0);

    struct process_code code = code_maps_for_sample(&maps, PROCESS);
    struct lean_view view = lean_view_of(&filter, &code, &layout, &parts, NATIVE_BIG_ENDIAN);

    walked = (struct walked_stack){0};
    return goroutine_frames_mark(&rules, &view, &walked, from);
}

static void assert_marked(const unsigned *positions, size_t count)
{
    struct walked_stack expected = {0};

    for (size_t i = 0; i < count; i++)
        walked_stack_mark(&expected, positions[i]);
    assert_memory_equal(walked.words, expected.words, sizeof expected.words);
    assert_true(walked.has_root);
}

#define ASSERT_MARKED(...)                         \
    assert_marked((const unsigned[]){__VA_ARGS__}, \
                  sizeof(const unsigned[]){__VA_ARGS__} / sizeof(unsigned))

static void assert_is_no_goroutine(void)
{
    assert_false(walk(0));
    assert_int_equal(walked.count, 0);
}

static void a_desk_with_the_file_gets_no_dead_word_and_no_frame_pointer(void **state)
{
    (void)state;
    stack[12] = stack[85] = stack[STACK_END + 5] = CALL;
    stack[13] = address_of(21);
    send_rule_of_root();
    assert_true(walk(LEAF + 2));
    ASSERT_MARKED(21, MIDDLE + 1, OUTER + 1, ROOT + 1);
    assert_int_equal(walked.registers, 0);
}

static void a_desk_without_it_gets_the_frame_pointers(void **state)
{
    (void)state;
    assert_true(walk(0));
    ASSERT_MARKED(LEAF, LEAF + 1, 20, 21, MIDDLE, MIDDLE + 1, OUTER, OUTER + 1, ROOT + 1);
    assert_int_equal(walked.registers, 1 << PERF_REG_X86_BP);
}

static void functions_without_a_record_keep_their_return_addresses(void **state)
{
    (void)state;
    stack[3] = stack[OUTER + 2] = CALL;
    send_rule_of_root();
    assert_true(walk(0));
    ASSERT_MARKED(3, LEAF, LEAF + 1, 21, MIDDLE + 1, OUTER + 1, OUTER + 2, ROOT + 1);
}

static void so_does_one_that_was_preempted_in_its_prologue(void **state)
{
    (void)state;
    make_stack(GO_SP, (const unsigned[]){LEAF, MIDDLE, OUTER, ROOT}, 4);
    stack[75] = stack[85] = CALL;
    send_rule_of_root();
    assert_true(walk(LEAF + 2));
    ASSERT_MARKED(MIDDLE + 1, 75, OUTER + 1, ROOT + 1);
}

static void other_stacks_are_left_to_the_filter(void **state)
{
    (void)state;
    make_usual_stack(GO_SP + UINT64_C(0x7f0000000000));
    assert_is_no_goroutine();
    make_usual_stack(GO_SP + 512);
    assert_is_no_goroutine();
    make_usual_stack(GO_SP);
    stack[ROOT + 1] = CALL;
    assert_is_no_goroutine();
    make_usual_stack(GO_SP);
    stack[MIDDLE + 1] = 5;
    assert_is_no_goroutine();
    stack[MIDDLE + 1] = JIT_CODE + 20;
    assert_is_no_goroutine();
    make_usual_stack(GO_SP);
    stack[OUTER] = address_of(MIDDLE);
    assert_is_no_goroutine();
    stack[OUTER] = address_of(COPY_WORDS - 1);
    assert_is_no_goroutine();
}

#ifdef __x86_64__
#include <ucontext.h>

static void so_is_one_with_a_signals_frame(void **state)
{
    ucontext_t context = {
        .uc_mcontext.gregs = {[REG_RBP] = (greg_t)address_of(MIDDLE), [REG_EFL] = 0x10246}};

    (void)state;
    memcpy(&stack[20 + 2], &context, offsetof(ucontext_t, uc_sigmask));
    assert_is_no_goroutine();
    /* The handler has yet to make its record. */
    frame_pointer = address_of(MIDDLE);
    assert_is_no_goroutine();
}
#endif

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup(a_desk_with_the_file_gets_no_dead_word_and_no_frame_pointer,
                               forget_rules),
        cmocka_unit_test_setup(a_desk_without_it_gets_the_frame_pointers, forget_rules),
        cmocka_unit_test_setup(functions_without_a_record_keep_their_return_addresses,
                               forget_rules),
        cmocka_unit_test_setup(so_does_one_that_was_preempted_in_its_prologue, forget_rules),
        cmocka_unit_test_setup(other_stacks_are_left_to_the_filter, forget_rules),
#ifdef __x86_64__
        cmocka_unit_test_setup(so_is_one_with_a_signals_frame, forget_rules),
#endif
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
