/* The call-tree printer, on trees that come from no histogram. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "host/view/common/format.h"
#include "host/view/text/call_graph.h"

enum { LETTERS = 26, TOTAL = 200 };

struct test_chain {
    const char *calls; /* A function a letter, outermost first. */
    uint64_t period;
};

static char names[LETTERS][2];
static struct symbol symbols[LETTERS];
static struct frame frames[LETTERS];

/* In an order that is not the printed one. */
static const struct test_chain forked[] = {{"mbz", 10}, {"may", 20}, {"m", 10}, {"max", 60}, {0}};

static int name_frames(void **state)
{
    (void)state;
    for (unsigned i = 0; i < LETTERS; i++) {
        names[i][0] = (char)('a' + i);
        symbols[i] = (struct symbol){.id = i, .name = names[i]};
        frames[i] = (struct frame){.id = i, .symbol = &symbols[i]};
    }
    return 0;
}

static struct call_tree *tree_of(const struct test_chain *paths, enum stack_end end, bool outward)
{
    struct call_tree *tree = call_tree_create();

    for (; paths->calls; paths++) {
        unsigned depth = (unsigned)strlen(paths->calls);
        struct stack *stack = arena_alloc(&tree->arena, sizeof *stack + depth * sizeof(void *));

        stack->depth = depth;
        stack->end = end;
        for (unsigned i = 0; i < depth; i++)
            stack->frames[depth - 1 - i] = &frames[paths->calls[i] - 'a'];
        call_tree_add_marked(tree, stack, 0, depth - 1, outward, (struct weight){1, paths->period});
    }
    return tree;
}

static void assert_tree_prints(struct call_tree *tree, struct graph_style style,
                               const struct frame *named, const char *expected)
{
    struct graph_heading heading = {TOTAL, tree->root.total, named};
    struct buffer out = {0};

    call_graph_print(&out, tree, &style, &heading);
    assert_string_equal(buffer_text(&out), expected);
    vec_deinit(&out);
    call_tree_destroy(tree);
}

static void assert_prints(const struct test_chain *paths, struct graph_style style,
                          const char *expected)
{
    assert_tree_prints(tree_of(paths, STACK_WHOLE, false), style, NULL, expected);
}

static void graph_gives_shares_of_the_total(void **state)
{
    (void)state;
    assert_prints(forked, (struct graph_style){.mode = GRAPH_ABSOLUTE},
                  "            |\n"
                  "            ---m\n"
                  "               |          \n"
                  "               |--40.00%--a\n"
                  "               |          |          \n"
                  "               |          |--30.00%--x\n"
                  "               |          |          \n"
                  "               |           --10.00%--y\n"
                  "               |          \n"
                  "                --5.00%--b\n"
                  "                          z\n"
                  "\n");
}

static void fractal_gives_shares_of_the_parent_and_the_pruned_rest(void **state)
{
    (void)state;
    assert_prints(forked, (struct graph_style){.mode = GRAPH_FRACTAL, .min_percent = 20},
                  "            |\n"
                  "            ---m\n"
                  "               |          \n"
                  "               |--80.00%--a\n"
                  "               |          |          \n"
                  "               |          |--75.00%--x\n"
                  "               |          |          \n"
                  "               |           --25.00%--y\n"
                  "                --20.00%--[...]\n"
                  "\n");
}

static void small_branches_are_pruned(void **state)
{
    (void)state;
    assert_prints(forked, (struct graph_style){.mode = GRAPH_ABSOLUTE, .min_percent = 11},
                  "            |\n"
                  "            ---m\n"
                  "               |          \n"
                  "                --40.00%--a\n"
                  "                          |          \n"
                  "                           --30.00%--x\n"
                  "\n");
    assert_prints(forked, (struct graph_style){.mode = GRAPH_ABSOLUTE, .min_percent = 51}, "");
}

static void flat_and_folded_list_whole_paths_by_weight(void **state)
{
    (void)state;
    assert_prints(forked, (struct graph_style){.mode = GRAPH_FOLDED},
                  "30.00% m;a;x\n10.00% m;a;y\n5.00% m\n5.00% m;b;z\n");
    assert_prints(forked, (struct graph_style){.mode = GRAPH_FLAT, .min_percent = 20},
                  "           30.00%\n"
                  "                m\n"
                  "                a\n"
                  "                x\n"
                  "\n");
    assert_prints(forked, (struct graph_style){.mode = GRAPH_NONE}, "");
}

static void values_and_the_limit_on_branches(void **state)
{
    (void)state;
    assert_prints(forked, (struct graph_style){GRAPH_FOLDED, GRAPH_PERIOD, .max_branches = 2},
                  "60 m;a;x\n20 m;a;y\n");
    assert_prints(forked, (struct graph_style){GRAPH_FOLDED, GRAPH_COUNT, .max_branches = 1},
                  "1 m;a;x\n");
}

static void the_function_of_the_heading_is_not_repeated(void **state)
{
    const struct test_chain one[] = {{"max", 50}, {0}};

    (void)state;
    assert_tree_prints(tree_of(one, STACK_WHOLE, true), (struct graph_style){0}, &frames['x' - 'a'],
                       "            |\n"
                       "            ---a\n"
                       "               m\n"
                       "\n");
}

static void a_stack_that_stops_early_is_marked_at_its_outer_end(void **state)
{
    const struct test_chain one[] = {{"ax", 50}, {0}};
    struct graph_style folded = {.mode = GRAPH_FOLDED};

    (void)state;
    assert_tree_prints(tree_of(one, STACK_NO_RULE, true), folded, NULL,
                       "25.00% x;a;[incomplete]\n");
    assert_tree_prints(tree_of(one, STACK_NO_RULE, false), folded, NULL,
                       "25.00% [incomplete];a;x\n");
}

static void pruning_while_growing_changes_no_output(void **state)
{
    enum { PATHS = 40, DEPTH = 6 };
    unsigned seed = 1;

    (void)state;
    for (unsigned round = 0; round < 400; round++) {
        struct graph_style style = {.mode = round % GRAPH_NONE, .min_percent = round % 11};
        enum stack_end end = rand_r(&seed) % 2 ? STACK_WHOLE : STACK_NO_RULE;
        bool outward = rand_r(&seed) % 2;
        char calls[PATHS][DEPTH + 1] = {0};
        struct test_chain paths[PATHS + 1] = {0};
        struct buffer expected = {0};

        for (unsigned i = 0; i < PATHS; i++) {
            for (int at = rand_r(&seed) % DEPTH; at >= 0; at--)
                calls[i][at] = (char)('a' + rand_r(&seed) % 3);
            paths[i] = (struct test_chain){calls[i], 1 + (uint64_t)rand_r(&seed) % 5};
        }

        struct call_tree *whole = tree_of(paths, end, outward);

        call_tree_grow(whole, 0);
        call_graph_print(&expected, whole, &style,
                         &(struct graph_heading){TOTAL, whole->root.total, NULL});
        assert_tree_prints(tree_of(paths, end, outward), style, NULL, buffer_text(&expected));
        vec_deinit(&expected);
        call_tree_destroy(whole);
    }
}

static void an_empty_tree_prints_nothing(void **state)
{
    (void)state;
    for (int mode = 0; mode <= GRAPH_NONE; mode++)
        assert_prints((const struct test_chain[]){{0}}, (struct graph_style){.mode = mode}, "");
}

static void percentages_round_as_printf_does(void **state)
{
    struct buffer out = {0};
    char expected[32];

    (void)state;
    for (uint64_t whole = 1; whole < 900; whole += 47) {
        for (uint64_t part = 0; part <= whole; part++) {
            out.count = 0;
            format_percent(&out, part, whole, 6);
            snprintf(expected, sizeof expected, "%6.2f", 100.0 * (double)part / (double)whole);
            assert_string_equal(buffer_text(&out), expected);
        }
    }
    vec_deinit(&out);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(graph_gives_shares_of_the_total),
        cmocka_unit_test(fractal_gives_shares_of_the_parent_and_the_pruned_rest),
        cmocka_unit_test(small_branches_are_pruned),
        cmocka_unit_test(flat_and_folded_list_whole_paths_by_weight),
        cmocka_unit_test(values_and_the_limit_on_branches),
        cmocka_unit_test(the_function_of_the_heading_is_not_repeated),
        cmocka_unit_test(a_stack_that_stops_early_is_marked_at_its_outer_end),
        cmocka_unit_test(pruning_while_growing_changes_no_output),
        cmocka_unit_test(an_empty_tree_prints_nothing),
        cmocka_unit_test(percentages_round_as_printf_does),
    };

    return cmocka_run_group_tests(tests, name_frames, NULL);
}
