/* One record, decoded. Scalars are in the desk's byte order; what is pointed to is as the target
 * wrote it, and lives as long as the raw record. Outside this folder, read it through
 * sample_arrays.h and tracepoint.h. */
#pragma once

#include "host/perfdata/format.h"
#include "host/perfdata/recording.h"
#include "shared/stack_word.h"
#include "shared/thread_time.h"

enum { NO_CPU = -1 };

/* Flags in `misc` that the desk sets. shared/thread_time.h has the agent's. */
enum {
    MISC_STORED_CHAIN = 1 << 7, /* The user's part of the lean sample's chain is the desk's. */
    /* It repeats something from an earlier file of a long run. Such a sample is there only for the
     * analyses, and doesn't count. */
    MISC_CARRIED_OVER = 1 << 8,
};

struct sample_fields {
    uint64_t ip, address, period;
    const uint8_t *read; /* Laid out by the event's read_format. */
    size_t read_size;
    const uint8_t *chain; /* 64-bit entries, with the PERF_CONTEXT_* markers. */
    size_t chain_length;
    /* Entries after those: a lean sample's user part, which the desk stored for other readers. */
    size_t stored_chain_length;
    const uint8_t *branches; /* Three 64-bit words each: from, to and flags. */
    size_t branch_count;
    const uint8_t *raw;
    size_t raw_size;
    uint8_t registers_abi;         /* PERF_SAMPLE_REGS_ABI_* */
    const uint8_t *registers;      /* 64 bits for each bit of attr.sample_regs_user, or NULL. */
    const uint8_t *stack;          /* From the stack pointer up, */
    size_t stack_size;             /* as far as the kernel could copy. */
    const struct lean_stack *lean; /* Or NULL. */
};

/* The fields at a sample's end, which few commands need. What it doesn't have is 0, or
 * DATA_SOURCE_UNKNOWN. */
struct memory_fields {
    uint64_t weight, data_source, physical_address;
    uint16_t instruction_latency;
    unsigned interrupt_abi;             /* PERF_SAMPLE_REGS_ABI_* */
    const uint8_t *interrupt_registers; /* In the record: those of sample_regs_intr. */
};

struct mmap_fields {
    uint64_t start, length, offset;
    bool executable;
    struct build_id build_id;
    const char *path;
    uint32_t protection, flags, major, minor; /* These and the inode are in MMAP2 only. */
    uint64_t inode, inode_generation;
    int32_t maker; /* The record's pid, or if it was carried over, that of the original. */
};

/* One counter of a READ record, or of a sample with PERF_SAMPLE_READ. What the event's read_format
 * doesn't hold is 0. */
struct read_value {
    uint64_t value, time_enabled, time_running, id, lost;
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
            uint64_t birth; /* Of a FORK that was carried over. */
        } task;             /* FORK and EXIT */
        uint64_t lost;      /* LOST and LOST_SAMPLES */
        struct {
            const uint8_t *bytes;
            size_t size;
        } read; /* READ */
        struct {
            int32_t pid, tid;
        } other; /* SWITCH_CPU_WIDE: the thread that comes next, or that came before. */
        struct {
            bool is_given;
            struct thread_time time;
        } account; /* SWITCH: a thread's time as the agent summed it, sent instead of switches. */
        struct {
            uint64_t start, size;
            bool removed;
            const char *name;
        } code; /* KSYMBOL */
    };
};

/* Returns false if the record is too short for what it claims to hold. */
bool record_decode(const struct recording *recording, const void *bytes, size_t size,
                   struct record *record);
/* Only the type of a record, which has at least its header. */
uint32_t record_peek_type(const struct recording *recording, const void *bytes);
/* Only a record's time, which is cheaper; 0 if it has none. `event` is as in struct record. */
uint64_t record_peek_time(const struct recording *recording, const void *bytes, size_t size,
                          const struct event **event);

/* Of a sample that record_decode() took. */
struct memory_fields record_memory_fields(const struct recording *recording,
                                          const struct record *sample);

/* The index counts only those that were sampled. */
uint64_t record_interrupt_register(const struct recording *recording,
                                   const struct memory_fields *fields, size_t index);

/* The counters of a sample or a READ record: several if the event reads its whole group. */
size_t record_read_count(const struct recording *recording, const struct record *record);
struct read_value record_read_value(const struct recording *recording, const struct record *record,
                                    size_t index);
