/* The desk's end of a link: takes packets, keeps them in a capture file, acknowledges them, and
 * derives perf.data at the end. It never blocks for longer than it is told to. */
#pragma once

#include "host/link/keeper.h"
#include "host/link/rule_feed.h"
#include "host/perfdata/recording.h"
#include "shared/stack_word.h"

struct receiver;

struct receiver_options {
    /* A LINK; or NULL to use the descriptors, which stay the caller's. `out_fd` is -1 on a link
     * with no way back. */
    const char *link;
    int in_fd, out_fd;
    const char *token;
    const char *output;       /* The perf.data to write; NULL keeps nothing. */
    uint64_t timeout_seconds; /* For an agent that falls silent; 0 means the default. */
    /* If not 0, the agent was started already. It may take this long to get ready, and its silence
     * counts from then. Otherwise a receiver that doesn't call waits for one without end. */
    uint64_t agent_start_ms;
    /* If not NULL, receiver_run() calls this when the recording is whole and the agent is still
     * there for receiver_fetch(). `capture` is the path of what arrived. */
    void (*fetch)(const void *settings, struct receiver *receiver, const char *capture);
    /* If not NULL, receiver_finish() calls this once it has written the perf.data. */
    void (*written)(const void *settings, const char *path);
    /* If not NULL, makes frame rules for an agent that has lean stacks and can hear us. */
    rule_server_fn *serve_rules;
    const void *settings;             /* For those three. */
    const struct keeper_type *keeper; /* If not NULL, it stands in for `output`. */
    const void *keeper_settings;
    /* Each of these may be NULL. */
    void (*record)(void *context, const void *bytes, size_t size, const struct lean_stack *lean);
    /* Bytes between the packets: the workload's output, kernel messages. Untrusted. Without this
     * function they go to receiver_show_text(). */
    void (*text)(void *context, const char *bytes, size_t size);
    /* Writes an acknowledgement, which holds no NUL, in the receiver's place. */
    void (*answer)(void *context, const char *packet);
    /* Called before each read of the link, which it may use meanwhile. */
    void (*before_read)(void *context);
    void *context;
};

enum receiver_state { RECEIVER_WAITING, RECEIVER_RUNNING, RECEIVER_ENDED, RECEIVER_FAILED };

struct receiver_status {
    uint64_t bytes; /* Of the link, damaged and repeated packets included. */
    uint64_t damaged_packets;
    uint64_t samples, lost;
    unsigned baud;   /* 0 unless it is a serial line that the receiver opened. */
    int exit_status; /* The agent's, once ended; else -1. */
};

struct receiver *receiver_create(const struct receiver_options *options, struct error *error);
/* Waits at most `timeout_ms`, and less after a signal or when `wake_fd` (or -1) is readable. */
enum receiver_state receiver_step(struct receiver *receiver, int timeout_ms, int wake_fd,
                                  struct error *error);
/* Asks the agent to end the recording. False if the link has no way back to one. */
bool receiver_stop_agent(struct receiver *receiver);
/* From this call on, SIGUSR2 asks the agent's flight recorder for its last moments. */
void receiver_catch_dump_signal(void);
/* For one who has caught SIGHUP itself. The agent is then told to leave its command running. */
void receiver_note_hang_up(void);
/* Steps to the end, with progress on a terminal. The first SIGINT or SIGTERM stops the agent, and
 * a second stops waiting for it. */
bool receiver_run(struct receiver *receiver, struct error *error);
/* In any state: derives perf.data from what arrived, and prints the closing line. */
bool receiver_finish(struct receiver *receiver, struct error *error);
void receiver_destroy(struct receiver *receiver);

/* Copies a file that the recording mapped from the board to `fd`, with progress on a terminal. */
bool receiver_fetch(struct receiver *receiver, const char *path,
                    const struct file_identity *identity, int fd, struct error *error);
/* On standard error, clear of the progress line, with control characters made harmless. */
void receiver_show_text(const char *bytes, size_t size);

/* Its events are complete by the first record, and the rest grows as the stream goes on. */
struct recording *receiver_recording(struct receiver *receiver);
const struct receiver_status *receiver_status(const struct receiver *receiver);
