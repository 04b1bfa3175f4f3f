/* The agent's end of a link. It encodes what it is given into fixed buffers, thins the samples if
 * the link is too slow, and blocks only before and after the recording: in sender_open(),
 * sender_forget_held() and sender_finish(). There is one sender.
 *
 * The order is: open; system, events and their ids; start; then anything; finish. */
#pragma once

#include <poll.h>
#include <stdbool.h>
#include <stddef.h>
#include <sys/stat.h>

#include "shared/file_identity.h"
#include "shared/jit_function.h"
#include "shared/kernel_symbol.h"
#include "shared/perf_abi.h"
#include "shared/stream/sample_parts.h"
#include "shared/stream/stream.h"

enum { SENDER_POLL_FDS = 8, NOT_A_SAMPLE = -1 };

struct sender_options {
    const char *link;
    const char *token;        /* Or NULL. */
    uint64_t timeout_seconds; /* For a desk that doesn't answer; 0 means the default. */
    bool stacks;              /* Some event has stack copies, full or lean. */
    bool may_rejoin;          /* See rejoin.h. */
    uint32_t held_bytes;      /* Of a flight recorder, which sends nothing before sender_dump(). */
    /* Set by the caller's signal handler, to end a wait for the desk. */
    const volatile int *interrupts;
};

/* What the sender knows of one source's losses. It starts as zeros. */
struct lost_count {
    uint64_t samples;
    bool is_lower_bound;
};

struct sent_file {
    const char *path;     /* As in its mapping records. */
    const char *own_path; /* By which the agent can serve it for --fetch; or NULL. */
    uint32_t stamp;
    struct file_identity identity;
    struct stat status;
};

/* Waits for the desk where the link has one. Says why, and returns false, if it fails. */
bool sender_open(const struct sender_options *options);
/* True if the stream is on standard output and not a terminal: the workload's output must then go
 * to standard error, and its input come from /dev/null. */
bool sender_owns_stdout(void);
/* True if acknowledgements arrive on standard input, which the workload must then not read. */
bool sender_owns_stdin(void);

void sender_system(char *const *command_line, unsigned cpus_online, unsigned cpus_available);
/* Events count from 0 in the order given. `name` and `attr` must stay valid. The samples of a
 * `lean` one are given with full stack copies, and sent as lean stacks. */
void sender_event(const char *name, const struct perf_event_attr *attr, unsigned leader, bool lean);
/* The PCs of its samples are return addresses. */
void sender_event_is_at_calls(unsigned event);
void sender_event_id(unsigned event, uint64_t id);
void sender_start(void);

/* A whole record, aligned and in one piece, in order of time; synthesized or the kernel's. Samples
 * must have PERF_SAMPLE_PERIOD, and are given with their event. Returns false if it was dropped. */
bool sender_record(const struct perf_event_header *record, int event);
/* The same for a sample, which is sent with `period` unless that is 0. */
bool sender_sample(const struct perf_event_header *record, unsigned event, uint64_t period,
                   bool may_thin);
/* The same for a record of the scheduler's, which comes again and again but for its time. That lies
 * at `time_at`. It is never thinned. */
bool sender_repeat(const struct perf_event_header *record, unsigned time_at);
/* From now on `inspect` is shown each sample with less of a stack than was asked for. */
void sender_show_short_copies(void (*inspect)(const struct sample_layout *layout,
                                              const struct sample_parts *parts));
/* From now on `prepare` may send records ahead of each sample that is kept. */
void sender_call_before_samples(void (*prepare)(uint32_t process, uint64_t time));
/* Whether a console would take about a second for what is queued. */
bool sender_is_behind(void);
/* For those who thin samples themselves. About one in 2^level fits the link. */
unsigned sender_thinning_level(void);
bool sender_takes_samples(void);
void sender_count_thinned(int samples);
/* Samples that a source had no room for, and whose weight is gone with them. */
void sender_count_dropped(unsigned samples);
/* Sends the weight that waits for a next sample, as unknown. */
void sender_flush_weights(void);
/* In place of sender_record(), for a kernel's record of a task or a mapping. */
void sender_change(const struct perf_event_header *record);
/* After the records that say how. */
void sender_modules_changed(void);
/* Such records were lost here, so the desk must forget every task's mappings and name. */
void sender_gap(void);
/* True once for a process whose mappings the sender had no room to keep. Its samples take fewer
 * bytes if it is described again. */
bool sender_take_forgotten(uint32_t process);

/* Facts that can wait are given only while this is true, at most 4 KiB of them at a time. */
bool sender_has_room(void);
void sender_file(const struct sent_file *file);
/* Of "[kernel.kallsyms]" or "[vdso]", which have no stamps. */
void sender_build_id(const char *path, const struct build_id *build_id, bool kernel);
void sender_kernel_symbol(const struct kernel_symbol *symbol);
/* A runtime may have megabytes of names. While they wait for this, they don't crowd samples out. */
bool sender_has_room_for_jit(void);
void sender_jit_function(const struct jit_function *function);
/* Whether a sample may have an address in a vDSO. Once true, it stays so. */
bool sender_needs_vdso(void);
/* In pieces. */
void sender_vdso(enum message_type type, size_t offset, const void *bytes, size_t size);
void sender_tracepoint_format(unsigned event, const char *system, size_t offset, const char *text,
                              size_t size);
/* Also shown on the desk. */
void sender_notice(const char *text);
/* The running total of samples that one source has lost. The sources' totals add up. */
void sender_count_lost(struct lost_count *count, uint64_t samples, bool exact);

/* True once after each time that the desk may have missed mapping records or facts. The caller
 * then describes its tasks, their mappings and their files afresh, as it does on attaching. */
bool sender_take_gap(void);
/* The desk asked for the recording to end, or is gone for good. */
bool sender_should_stop(void);
bool sender_writes_file(void);

/* Fills in every entry (unused ones with -1), and returns the longest wait in milliseconds. Call
 * sender_service() after every poll, however it ended. */
int sender_poll(struct pollfd fds[SENDER_POLL_FDS]);
void sender_service(void);

/* Flight recorder: sends the moments held in memory. */
void sender_dump(void);
/* Waits until the dumps so far are delivered, and lets go of the moments held since. */
void sender_forget_held(void);
/* Delivers the rest, serves --fetch, restores the terminal and prints the closing line. False if
 * something wasn't delivered. */
bool sender_finish(int exit_status);
