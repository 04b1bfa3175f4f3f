#include <fcntl.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <sys/socket.h>
#include <unistd.h>

#include <cmocka.h>

#include "host/link/launch/agents.h"
#include "host/link/launch/loader.h"
#include "host/link/receiver.h"

static void each_board_gets_an_agent_that_runs_there(void **state)
{
    (void)state;
    assert_string_equal(agents_cpu("armv7l", false, true), "armv7");
    assert_string_equal(agents_cpu("armv8l", false, true), "armv7");
    assert_string_equal(agents_cpu("armv7l", false, false), "armv5");
    assert_string_equal(agents_cpu("armv6l", false, true), "armv5");
    assert_string_equal(agents_cpu("armv5tejl", false, false), "armv5");
    assert_string_equal(agents_cpu("mips", true, false), "mips");
    assert_string_equal(agents_cpu("mips", false, false), "mipsel");
    assert_string_equal(agents_cpu("mips64", true, false), "mips");
    assert_string_equal(agents_cpu("ppc", true, false), "powerpc");
    assert_string_equal(agents_cpu("i686", false, false), "i386");
}

static void a_board_that_no_agent_fits_gets_none(void **state)
{
    (void)state;
    assert_null(agents_cpu("armv7b", true, true));
    assert_null(agents_cpu("armv4tl", false, false));
    assert_null(agents_cpu("aarch64_be", true, false));
    assert_null(agents_cpu("ppc64le", false, false));
    assert_null(agents_cpu("../x86_64", false, false));
}

static void the_sum_is_that_of_rfc_1321(void **state)
{
    char sum[MD5_TEXT_SIZE];

    (void)state;
    loader_md5(sum, "abc", 3);
    assert_string_equal(sum, "900150983cd24fb0d6963f7d28e17f72");
}

static void a_line_outlasts_a_deadline_that_has_passed(void **state)
{
    int64_t deadline = wire_now() - 1;
    struct buffer line = {0};
    int ends[2];

    (void)state;
    assert_int_equal(pipe(ends), 0);

    struct wire wire = {.in_fd = ends[0]};

    assert_int_equal(write(ends[1], "one ", 4), 4);
    assert_false(wire_read_line(&wire, &line, deadline));
    assert_int_equal(write(ends[1], "line\r\n", 6), 6);
    assert_true(wire_read_line(&wire, &line, deadline));
    assert_string_equal(line.items, "one line");
    vec_deinit(&line);
    close(ends[0]);
    close(ends[1]);
}

static void a_flood_does_not_put_a_deadline_off(void **state)
{
    struct wire wire = {.in_fd = open("/dev/zero", O_RDONLY)};
    struct buffer line = {0};

    (void)state;
    assert_false(wire_read_line(&wire, &line, wire_now()));
    assert_false(wire.closed);
    vec_deinit(&line);
    close(wire.in_fd);
}

static void an_agent_that_was_started_is_not_waited_for_without_end(void **state)
{
    struct receiver_options options = {.timeout_seconds = 1, .agent_start_ms = 1000};
    int64_t began = wire_now();
    enum receiver_state reached = RECEIVER_WAITING;
    struct error error;
    int ends[2];

    (void)state;
    assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM, 0, ends), 0);
    options.in_fd = options.out_fd = ends[0];

    struct receiver *receiver = receiver_create(&options, &error);

    assert_non_null(receiver);
    for (int steps = 0; steps < 1000 && reached == RECEIVER_WAITING; steps++)
        reached = receiver_step(receiver, 100, -1, &error);
    assert_int_equal(reached, RECEIVER_FAILED);
    assert_non_null(strstr(error.text, "nothing from the agent"));
    assert_true(wire_now() >= began + 2000);
    receiver_destroy(receiver);
    close(ends[0]);
    close(ends[1]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_board_gets_an_agent_that_runs_there),
        cmocka_unit_test(a_board_that_no_agent_fits_gets_none),
        cmocka_unit_test(the_sum_is_that_of_rfc_1321),
        cmocka_unit_test(a_line_outlasts_a_deadline_that_has_passed),
        cmocka_unit_test(a_flood_does_not_put_a_deadline_off),
        cmocka_unit_test(an_agent_that_was_started_is_not_waited_for_without_end),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
