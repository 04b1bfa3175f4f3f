/* The bodies of the agent's messages and facts, as docs/stream.md specifies them.
 *
 * Each has a structure, a writer and a reader. A writer, NAME_put(), returns the end of what it
 * wrote, which is at most MESSAGE_FIELDS_MAX bytes. A reader, NAME_take(), leaves failure in its
 * cursor, and its texts point into the cursor's bytes. Where a body ends in a piece of bulk data,
 * the writer and the reader stop just before it. */
#pragma once

#include "shared/file_identity.h"
#include "shared/kernel_symbol.h"
#include "shared/stream/stream.h"

enum {
    MESSAGE_NAME_MAX = 256, /* With its NUL. A longer name is cut. */
    MESSAGE_PATH_MAX = FILE_REQUEST_MAX - TICKET_SIZE,
    MESSAGE_FIELDS_MAX = MESSAGE_PATH_MAX + 8 * VARINT_MAX,
};

struct system_fact {
    bool big_endian;
    uint8_t word_size;
    unsigned page_size, cpus_online, cpus_available;
    uint64_t memory_kb;
    const char *machine, *release, *hostname, *agent_version;
};

uint8_t *system_fact_put(uint8_t *at, const struct system_fact *system);
struct system_fact system_fact_take(struct cursor *in);

/* The perf_event_attr follows. */
struct event_fact {
    uint8_t leader, sp_register;
    bool is_lean, is_clock;
    const char *name;
};

uint8_t *event_fact_put(uint8_t *at, const struct event_fact *event);
struct event_fact event_fact_take(struct cursor *in);

/* An entry of FACT_IDS. Each is coded against the one before, which starts as zeros. */
struct id_fact {
    uint8_t event;
    uint64_t id;
};

uint8_t *id_fact_put(uint8_t *at, const struct id_fact *id, const struct id_fact *before);
struct id_fact id_fact_take(struct cursor *in, const struct id_fact *before);

/* MESSAGE_COUNTS. MESSAGE_DONE has the exit status too. */
struct counts_message {
    bool is_done;
    uint8_t exit_status;
    uint64_t counts[STREAM_COUNTS];
};

enum { COUNTS_MESSAGE_MAX = 1 + STREAM_COUNTS * VARINT_MAX };

uint8_t *counts_message_put(uint8_t *at, const struct counts_message *message);
struct counts_message counts_message_take(struct cursor *in, bool is_done);

struct build_id_message {
    bool is_kernel;
    struct build_id build_id;
    const char *path;
};

uint8_t *build_id_message_put(uint8_t *at, const struct build_id_message *message);
struct build_id_message build_id_message_take(struct cursor *in);

/* After a ticket follows the agent's own path to the file, if that differs. */
struct identity_message {
    uint32_t stamp;
    struct file_identity identity;
    const char *path;
    bool has_ticket;
    uint64_t ticket;
};

uint8_t *identity_message_put(uint8_t *at, const struct identity_message *message);
struct identity_message identity_message_take(struct cursor *in);

uint8_t *kernel_symbol_message_put(uint8_t *at, const struct kernel_symbol *symbol);
struct kernel_symbol kernel_symbol_message_take(struct cursor *in);

/* A piece of the vDSO's image follows. */
uint8_t *vdso_message_put(uint8_t *at, uint64_t offset);
uint64_t vdso_message_take(struct cursor *in);

/* A piece of a tracepoint's format follows. */
struct format_message {
    uint8_t event;
    uint64_t offset;
    const char *system;
};

uint8_t *format_message_put(uint8_t *at, const struct format_message *message);
struct format_message format_message_take(struct cursor *in);

/* A piece of a file follows, which is empty at its end; or, with `has_failed`, an error's text. */
struct file_message {
    uint64_t request, size, offset;
    bool has_failed;
};

uint8_t *file_message_put(uint8_t *at, const struct file_message *message);
struct file_message file_message_take(struct cursor *in);

/* MESSAGE_CHANGES is this, and then its entries. An age counts epochs back from `epoch`. */
struct changes_message {
    uint64_t epoch;        /* That begins. */
    uint64_t unlisted_age; /* Of the last epoch with a change that has no entry. */
};

struct change_entry {
    uint64_t subject; /* A task's id, shifted by CHANGE_KIND_BITS, and a change_kind. */
    uint64_t age;
};

uint8_t *changes_message_put(uint8_t *at, const struct changes_message *message);
struct changes_message changes_message_take(struct cursor *in);
uint8_t *change_entry_put(uint8_t *at, const struct change_entry *entry);
struct change_entry change_entry_take(struct cursor *in);
