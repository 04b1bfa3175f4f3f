/* Starts an agent on a board through a console, ssh or adb, and hands back a two-way link to it.
 *
 *     launch = launch_start(&options, agent_words, &error);
 *     launch_connect(launch, &receiver_options);    then create, run and finish a receiver
 *     launch_finish(launch, &error);
 *
 * Nothing but a POSIX shell and busybox's usual tools is needed on the board. */
#pragma once

#include "host/base/buffer.h"
#include "host/link/receiver.h"

struct launch_options {
    /* Exactly one of these three. */
    const char *console; /* DEVICE[,BAUD] */
    const char *ssh;     /* A destination. */
    const char *adb;     /* A serial number, or "" for the only device. */

    const char *client;     /* The ssh or adb command with options of its own, for /bin/sh. */
    const char *agent;      /* A ptarget to send, in place of the installed one for that CPU. */
    const char *remote_dir; /* Where to keep it, in place of the first usual folder that works. */
    const char *output;     /* No agent is started unless this perf.data can be written; or NULL. */
};

struct launch;

/* `arguments` follow `ptarget record -o stdio:`, and end with NULL. Says what it does on standard
 * error. If it fails or is interrupted, it leaves the board's shell as it found it. */
struct launch *launch_start(const struct launch_options *options, char *const *arguments,
                            struct error *error);
/* Points the options, which must be complete otherwise, at the agent. Its standard error and the
 * workload's output then come to `text`, and the link ends when the agent exits. */
void launch_connect(struct launch *launch, struct receiver_options *receiver);
/* The agent's exit status if the receiver came across it, else -1. */
int launch_agent_status(const struct launch *launch);
/* After the receiver: gives the shell back, or ends the client, and frees the launch. */
bool launch_finish(struct launch *launch, struct error *error);
