/* The files of a rotated recording on the disk. OUTPUT.part is the journal that is being written.
 * Closed, it becomes OUTPUT.part.TIME, and a thread then turns it into the perf.data OUTPUT.TIME.
 * That appears whole or not at all, and until then its journal stays. */
#pragma once

#include <pthread.h>

#include "host/link/store.h"
#include "host/symbols/resolver.h"

/* UTC, to a hundredth of a second, as in 2026123123595999. */
struct file_time {
    char text[sizeof "YYYYMMDDhhmmsscc"];
};

struct file_conversion {
    struct file_time time;
    bool is_leftover; /* An earlier run closed it, or was killed while writing it. */
    struct capture_totals totals;
    bool ok;
    struct error error;
};

struct rotated_files {
    const char *output;
    const struct resolver_options *symbols;
    uint64_t max_files; /* 0 for no limit. */
    struct store store; /* For its lock, and the name of OUTPUT.part. */
    uint64_t last_hundredths;

    VEC(struct file_conversion) queue;
    bool is_converting;
    pthread_t converter;
    struct file_conversion current; /* The converter's while it runs. */

    VEC(struct file_time) kept; /* Oldest first; only with `max_files`. */
    uint64_t written, removed;
};

/* Queues what an earlier run has left. Deinit it even if this fails. */
bool rotated_files_init(struct rotated_files *files, const char *output, uint64_t max_files,
                        const struct resolver_options *symbols, struct error *error);
void rotated_files_deinit(struct rotated_files *files);

/* Gives OUTPUT.part the name of a closed journal. */
bool rotated_files_close_part(struct rotated_files *files, struct file_time *time,
                              struct error *error);
/* The caller frees it. */
char *rotated_files_journal_path(const struct rotated_files *files, struct file_time time);
void rotated_files_queue(struct rotated_files *files, struct file_time time);
/* Moves the queue on, and waits until it has at most `backlog` journals that aren't converted. */
bool rotated_files_work(struct rotated_files *files, size_t backlog, struct error *error);
