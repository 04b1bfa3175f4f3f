/* The transport on a serial port, which here is a pseudo-terminal. */
#include <fcntl.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#include <cmocka.h>

#include "target/link/retransmit.h"
#include "target/link/transport.h"

static void a_port_gets_one_burst_at_a_time_and_the_next_without_delay(void **state)
{
    static uint8_t bytes[3000];
    int master = posix_openpt(O_RDWR | O_NOCTTY);
    struct pollfd fds[CHANNEL_POLL_FDS];
    char link[64];

    (void)state;
    assert_true(master >= 0 && unlockpt(master) == 0);
    snprintf(link, sizeof link, "serial:%s", ptsname(master));
    memset(bytes, 'x', sizeof bytes);
    retransmit_init(RETRANSMIT_PACKETS);
    assert_true(transport_open(&(struct sender_options){.link = link}));
    retransmit_append(bytes, sizeof bytes);
    assert_true(retransmit_commit(0));
    retransmit.released = retransmit.committed;
    transport_service();
    assert_in_range(retransmit.bytes_sent, 1, sizeof bytes / 2);
    transport_poll(fds);
    assert_true(fds[1].fd >= 0 && fds[1].events == POLLOUT);
    transport_service();
    transport_service();
    assert_true(retransmit.bytes_sent > sizeof bytes);
    channel_close(&transport.channel);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_port_gets_one_burst_at_a_time_and_the_next_without_delay),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
