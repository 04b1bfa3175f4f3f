/* One record, decoded. Scalars are in the desk's byte order; what is pointed to is as the target
 * wrote it, and lives as long as the raw record. */
#pragma once

#include "host/perfdata/recording.h"
#include "shared/stack_word.h"

enum { NO_CPU = -1 };

struct sample_fields {
    uint64_t ip, address, period;
    const uint8_t *read; /* Laid out by the event's read_format. */
    size_t read_size;
    const uint8_t *chain; /* 64-bit entries, with the PERF_CONTEXT_* markers. */
    size_t chain_length;
    const uint8_t *raw;
    size_t raw_size;
    uint8_t registers_abi;         /* PERF_SAMPLE_REGS_ABI_* */
    const uint8_t *registers;      /* 64 bits for each bit of attr.sample_regs_user, or NULL. */
    const uint8_t *stack;          /* From the stack pointer up, */
    size_t stack_size;             /* as far as the kernel could copy. */
    const struct lean_stack *lean; /* Or NULL. */
};

struct mmap_fields {
    uint64_t start, length, offset;
    bool executable;
    struct build_id build_id;
    const char *path;
};

struct record {
    uint32_t type;
    uint16_t misc;
    const uint8_t *bytes; /* The whole record, with its header. */
    size_t size;
    uint64_t file_offset;
    const struct event *event; /* NULL if its id isn't in the header. */
    uint64_t time, id;
    int32_t pid, tid, cpu;
    union {
        struct sample_fields sample;
        struct mmap_fields mmap; /* MMAP and MMAP2 */
        const char *comm;
        struct {
            int32_t parent_pid, parent_tid;
        } task;        /* FORK and EXIT */
        uint64_t lost; /* LOST and LOST_SAMPLES */
    };
};

/* Returns false if the record is too short for what it claims to hold. */
bool record_decode(const struct recording *recording, const void *bytes, size_t size,
                   struct record *record);
