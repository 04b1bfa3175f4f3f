/* A source of samples, such as perf events. Each is a folder here and a row in
 * target/commands/source_table.c.
 *
 * A source adds its events to the session's list, and gives the sender records with the kernel's
 * layout (target/records.h). So the codec, the link and the desk serve all sources alike. All
 * events of a recording have one clock, and the same sample fields up to the period. A source
 * brackets a sample with metadata_before_sample() and metadata_note_sample(), and gives records of
 * tasks and mappings to tracking_take(). It counts what it loses with sender_count_lost().
 *
 * No function may block, since the agent has one thread. */
#pragma once

#include <poll.h>

#include "target/records.h"
#include "target/sources/session.h"

/* As a source's next time: no record waits. As a limit: take them all. */
#define END_OF_TIME UINT64_MAX

enum {
    SOURCES_MAX = 4,
    /* For all sources together: a descriptor for every ring of perf events, and a few more. */
    SOURCES_POLL_FDS = CPUS_MAX * RING_KINDS + 16,
};

enum source_status {
    SOURCE_NOT_WANTED,
    SOURCE_OPEN,
    SOURCE_OPEN_ALONE, /* The later rows of the table aren't asked. */
    SOURCE_FAILED,     /* It has said why. */
};

/* In the order of use. Those that are marked optional may be NULL. */
struct source {
    /* Looks at the options, and adds its events if they ask for this source. */
    enum source_status (*open)(void);
    /* Tells the sender of those events and their ids. */
    void (*announce)(void);
    /* Optional. Starts to report tasks and mappings, just before they are read from /proc. */
    void (*track)(void);
    /* Starts to sample, just before the command is let go. */
    void (*start)(void);
    /* Optional. Some of its events were paused, or go on. It has just been drained. */
    void (*follow_pauses)(void);

    /* The time of the oldest record that waits. */
    uint64_t (*next_time)(void);
    /* Sends the records that wait, in order, up to and including that time. */
    void (*drain)(uint64_t until);
    /* The rest of its work, once a turn. Returns how many milliseconds may pass until the next. */
    int (*service)(void);
    /* Fills in the entries to poll, and returns how many. They stay in place until the next call,
     * and the source may read their `revents` in between. */
    unsigned (*watch)(struct pollfd *fds);
    /* Optional. After a poll: whether a drain is all that it needs, and service() can wait. */
    bool (*needs_only_drain)(void);
    /* Optional. Whether records will soon be lost unless it is drained. */
    bool (*is_half_full)(void);
    /* Optional. Whether a record of a task or a mapping waits. */
    bool (*has_task_records)(void);
    /* Optional. Whether one of those, or one that was lost, may give this process a new mapping or
     * name. It may be called during a drain. */
    bool (*may_change)(uint32_t process);
    /* Optional. Of the mapping being taken: whether a later record that waits maps the same file in
     * the same process. */
    bool (*is_mapped_again)(const struct mapping_record *mapping);
    /* Optional. Brings its count of lost samples up to date, before a dump and at the end. */
    void (*count_lost)(void);

    /* Stops sampling. What waits is still drained. */
    void (*stop)(void);
    /* Optional. Sends its last records. It is called until it is true, as the link gets room. */
    bool (*finish)(void);
    /* Optional. */
    void (*close)(void);
};
