#include "host/link/launch/typing.h"

#include <sys/param.h>

enum { ECHO_MS = 1000 };

bool typing_read_reply(struct wire *wire, struct buffer *reply, int64_t sent, const char *wanted)
{
    int64_t end = sent + TYPING_ANSWER_MS, deadline = end;
    size_t start = reply->count;
    int byte;

    while ((byte = wire_read(wire, deadline)) >= 0) {
        vec_push(reply, (char)byte);
        if (!wanted)
            deadline = MIN(end, wire_now() + TYPING_QUIET_MS);
        else if (reply->count - start >= strlen(wanted) &&
                 !memcmp(reply->items + reply->count - strlen(wanted), wanted, strlen(wanted)))
            return true;
    }
    return false;
}

void typing_read_rest(struct wire *wire, struct buffer *reply)
{
    int64_t end = wire_now() + TYPING_ANSWER_MS;
    int byte;

    while ((byte = wire_read(wire, MIN(end, wire_now() + TYPING_QUIET_MS))) >= 0)
        vec_push(reply, (char)byte);
}

/* Line editors and the kernel add bytes to the echo, so only the order is checked. */
bool typing_enter_line(struct wire *wire, struct buffer *reply, const char *text, int tries)
{
    while (tries-- > 0 && !wire_interrupted) {
        int64_t deadline = wire_write(wire, text) + ECHO_MS;
        const char *expected = text;
        size_t before = reply->count;
        int byte;

        while (*expected && (byte = wire_read(wire, deadline)) >= 0) {
            vec_push(reply, (char)byte);
            if (byte == *expected) {
                expected++;
                deadline = MAX(deadline, wire_now() + ECHO_MS);
            }
        }
        if (!wire_interrupted && (!*expected || reply->count == before)) {
            wire_write(wire, "\r");
            return true;
        }
        wire_slow_down(wire);
        typing_read_reply(wire, reply, wire_write(wire, CTRL_Q CTRL_U CTRL_U), NULL);
    }
    return false;
}
