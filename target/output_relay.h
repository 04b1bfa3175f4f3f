/* Keeps the command apart from a link that its output shares, as on a console or under ssh.
 *
 * The command gets a session of its own, and a pty or a pipe to write to. A small process leads
 * that session and copies the output to the link. So the command can't read the desk's answers or
 * change the line's modes, and a link that stalls or dies can't block it or send it SIGHUP or
 * SIGPIPE. The relay outlives the agent for as long as something can write to it. */
#pragma once

#include <stdbool.h>

/* The agent's pipes to the relay. A kernel for a board with no network may lack socketpair(). */
struct output_relay {
    int request; /* Closed to ask for a flush. */
    int answer;  /* Brings the command's pid, and is closed when the flush is done. */
};

/* Whether this LINK, which may be NULL, is on our own terminal or standard streams. */
bool output_relay_is_needed(const char *link);
/* Returns as fork() does, and the child is the caller's own. */
int output_relay_fork(struct output_relay *relay);
/* Once the command has ended: waits briefly, and is true when all that it wrote was passed on.
 * While the agent waits for another terminal (see rejoin.h), it stays false. */
bool output_relay_flush(struct output_relay *relay);
