/* event_loop COUNT: waits that often for 300 ms, and works for a varying while after each. */
#include <stdlib.h>
#include <sys/epoll.h>

static volatile unsigned sink;

int main(int count, char **words)
{
    int epoll = epoll_create(1);
    struct epoll_event event;

    for (int left = count > 1 ? atoi(words[1]) : 0; left > 0; left--) {
        if (epoll_wait(epoll, &event, 1, 300) != 0)
            return 1;
        for (unsigned steps = (unsigned)rand() % 400000; steps > 0; steps--)
            sink++;
    }
    return 0;
}
