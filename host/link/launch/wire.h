/* The bytes to and from a board's shell, with deadlines. It reads no further than it is asked to,
 * because what follows the last answer is the agent's stream. */
#pragma once

#include <signal.h>
#include <stdatomic.h>

#include "host/base/buffer.h"

struct wire {
    const char *name; /* For messages. */
    int in_fd, out_fd;
    unsigned baud; /* 0 on a pipe, which loses nothing and has no deadlines. */
    unsigned pace; /* How much typing is slowed down; 0 for not at all. */
    bool closed;
    const atomic_bool *cut; /* If not NULL, another thread sets it to close the wire. */
    int64_t missed_deadline;
    unsigned late_reads; /* Since that deadline. */
    char last_line[120]; /* The last one that wasn't empty. */
    /* If not NULL, it gets every byte that is read. */
    void (*tap)(void *context, const char *bytes, size_t size);
    void *tap_context;
};

/* Set by a signal handler; every wait then ends at once. */
extern volatile sig_atomic_t wire_interrupted;

/* Milliseconds, on the clock of the deadlines. */
int64_t wire_now(void);
/* The next byte, or -1 if the wire is gone. After the deadline, only a limited number of bytes that
 * need no wait are read, and then it is -1 too. */
int wire_read(struct wire *wire, int64_t deadline);
/* Reads what has come, or comes first, for the tap alone. */
void wire_feed_tap(struct wire *wire, int64_t deadline);
/* Appends to `line`, and is true at the line's end, which is left out. After false, another call
 * goes on with the same line. */
bool wire_read_line(struct wire *wire, struct buffer *line, int64_t deadline);
/* Returns when the last byte should have reached the board. */
int64_t wire_write(struct wire *wire, const char *text);
/* For a console that overruns: types with longer or shorter pauses from now on. */
void wire_slow_down(struct wire *wire);
void wire_speed_up(struct wire *wire);
/* False, with the cause, once the wire is closed or the user has interrupted. */
bool wire_check(const struct wire *wire, struct error *error);
