/* The command that is run. It is forked first and then held, so that every failure of ours comes
 * before it starts, and so that it inherits none of our descriptors, limits or handlers. */
#pragma once

#include <limits.h>
#include <stdbool.h>

#include "target/output_relay.h"
#include "target/say.h"

enum { WORKLOAD_NO_STDIN = 1, WORKLOAD_NO_STDOUT = 2 };
enum { WORKLOAD_VARIABLES_MAX = 2 }; /* Calls of workload_set_variable(). */

/* With a `pid` of 0 there is no command, and the functions do nothing. */
struct workload {
    int pid;
    int gate; /* The pipe that it waits on. It leaves quietly if we close that, or die. */
    bool has_started, has_ended;
    bool
        is_traced; /* Set before the start, it lets our other children trace it in spite of Yama. */
    bool is_relayed;
    struct output_relay relay;
    int status; /* As from wait(). */
    char path[PATH_MAX];
    /* What goes through the gate, in one write: the WORKLOAD_NO_ bits, and then the variables. */
    char message[PIPE_BUF];
    unsigned variables_size;
};

/* `words` may be empty, and `link`, where the recording will go, NULL. Says why if the command
 * can't be run. */
bool workload_prepare(struct workload *workload, char **words, const char *link);
/* Sets "NAME=VALUE" in its environment. Says why if it can't. */
bool workload_set_variable(struct workload *workload, const char *format, ...) SAY_FORMAT(2);
/* `without` has the WORKLOAD_NO_ bits of the streams that we need for ourselves. */
void workload_start(struct workload *workload, unsigned char without);
bool workload_has_ended(struct workload *workload);
/* Ends it if it still runs, unless nobody asked for that: after a hang-up, or if the recording
 * ended by a failure. Returns its status as a shell would, but 0 if it runs on or was stopped on
 * purpose: by us, or by the Ctrl-C that also stopped us. */
int workload_finish(struct workload *workload, bool recording_failed);
/* After that: waits briefly, and is true if some of its output has yet to reach the link. */
bool workload_output_is_pending(struct workload *workload);
/* Last of all: tells of a command that runs on, and waits for it if our exit could take its
 * terminal or end its service. Returns its status if that is a failure, and else `status`. */
int workload_leave(struct workload *workload, int status);
