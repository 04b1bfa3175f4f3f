#include "host/link/rule_feed.h"

#include <errno.h>
#include <signal.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "host/link/rule_credit.h"

enum {
    /* Further packets are left out, and the process takes up again at a key packet: see
     * rule_feed_take_gap(). */
    WAITING_MAX = 1 << 15,
    SERVER_FD = 3,
};

void rule_feed_add(struct rule_feed *feed, const struct packet *packet)
{
    if (feed->is_over)
        return;
    if (feed->waiting.count < WAITING_MAX)
        vec_push(&feed->waiting, *packet);
    else
        feed->has_gap = true;
    feed->credit = rule_credit_after_packet(feed->credit, packet);
}

static _Noreturn void become_server(int fd, rule_server_fn *serve, const void *settings)
{
    sigset_t all;

    /* The user's Ctrl-C is for the receiver. This process ends with its socket. */
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, NULL);
    dup2(fd, SERVER_FD);
    closefrom(SERVER_FD + 1);
    for (int standard = 0; standard < SERVER_FD; standard++)
        close(standard);
    serve(settings, SERVER_FD);
    _exit(0);
}

void rule_feed_start(struct rule_feed *feed, rule_server_fn *serve, const void *settings)
{
    int ends[2];

    if (feed->process || feed->is_over)
        return;
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0) {
        rule_feed_end(feed);
        return;
    }
    feed->process = fork();
    if (!feed->process)
        become_server(ends[1], serve, settings);
    close(ends[1]);
    feed->fd = ends[0];
    if (feed->process < 0)
        rule_feed_end(feed);
}

void rule_feed_end(struct rule_feed *feed)
{
    if (feed->process)
        close(feed->fd);
    if (feed->process > 0) {
        kill(feed->process, SIGKILL);
        while (waitpid(feed->process, NULL, 0) < 0 && errno == EINTR)
            ;
    }
    vec_deinit(&feed->waiting);
    *feed = (struct rule_feed){.is_over = true};
}

int rule_feed_fd(const struct rule_feed *feed)
{
    bool has_room = rule_credit_after_request(feed->credit, REQUEST_PIECE_MAX) >= 0;

    return feed->process && has_room ? feed->fd : -1;
}

static void pass_packets(struct rule_feed *feed)
{
    while (feed->passed < feed->waiting.count &&
           send(feed->fd, &feed->waiting.items[feed->passed], sizeof(struct packet),
                MSG_DONTWAIT | MSG_NOSIGNAL) > 0)
        feed->passed++;
    if (feed->passed == feed->waiting.count)
        feed->passed = feed->waiting.count = 0;
}

bool rule_feed_take_gap(struct rule_feed *feed)
{
    if (!feed->has_gap || feed->waiting.count)
        return false;
    feed->has_gap = false;
    return true;
}

bool rule_feed_take(struct rule_feed *feed, struct request_piece *piece)
{
    if (feed->process)
        pass_packets(feed);
    if (rule_feed_fd(feed) < 0)
        return false;

    ssize_t size = recv(feed->fd, piece->bytes, sizeof piece->bytes, MSG_DONTWAIT);

    if (size == 0 || (size < 0 && errno != EAGAIN))
        rule_feed_end(feed);
    if (size <= 0)
        return false;
    piece->type = REQUEST_RULES;
    piece->number = piece->offset = 0;
    piece->size = piece->total = (uint32_t)size;
    feed->credit = rule_credit_after_request(feed->credit, piece->size);
    return true;
}
