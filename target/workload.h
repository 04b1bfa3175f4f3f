/* The command that is run. It is forked first and then held, so that every failure of ours comes
 * before it starts, and so that it inherits none of our descriptors, limits or handlers. */
#pragma once

#include <stdbool.h>

enum { WORKLOAD_NO_STDIN = 1, WORKLOAD_NO_STDOUT = 2 };

/* With a `pid` of 0 there is no command, and the functions do nothing. */
struct workload {
    int pid;
    int gate; /* The pipe that it waits on. It leaves quietly if we close that, or die. */
    bool has_ended;
    int status; /* As from wait(). */
};

/* `words` may be empty. Says why if the command can't be run. */
bool workload_prepare(struct workload *workload, char **words);
/* `without` has the WORKLOAD_NO_ bits of the streams that we need for ourselves. */
void workload_start(struct workload *workload, unsigned char without);
bool workload_has_ended(struct workload *workload);
/* Ends it if it still runs. Returns its status as a shell would, but 0 if it was stopped on
 * purpose: by us, or by the Ctrl-C that also stopped us. */
int workload_finish(struct workload *workload);
