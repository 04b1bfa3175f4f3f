/* Starts an agent on a board through a console, ssh or adb, and hands back a two-way link to it.
 *
 *     launch = launch_start(&options, agent_words, &error);
 *     launch_connect(launch, &receiver_options);    then create, run and finish a receiver
 *     launch_finish(launch, &error);
 *
 * Nothing but a POSIX shell and busybox's usual tools is needed on the board. */
#pragma once

#include <stdio.h>

#include "host/base/buffer.h"
#include "host/link/receiver.h"

struct launch_options {
    /* Exactly one of these three. */
    const char *console; /* See console_address.h. */
    const char *ssh;     /* A destination. */
    const char *adb;     /* A serial number, or "" for the only device. */

    const char *login;      /* The user to give a login prompt, or NULL. */
    const char *client;     /* The ssh or adb command with options of its own, for /bin/sh. */
    const char *agent;      /* A ptarget to send, in place of the installed one for that CPU. */
    const char *remote_dir; /* Where to keep it, in place of the first usual folder that works. */
    bool needs_library;     /* That of --heap, which is sent too. */
    const char *output;     /* No agent is started unless this perf.data can be written; or NULL. */
    uint64_t
        link_timeout; /* For how many seconds a cut console is tried again; 0 is the default. */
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

/* In place of all the above, for a command of the agent that prints text: runs `ptarget ARGUMENTS`
 * to its end. Its standard output goes to `out`, and the rest to standard error. */
bool launch_run_job(const struct launch_options *options, char *const *arguments, FILE *out,
                    int *status, struct error *error);
