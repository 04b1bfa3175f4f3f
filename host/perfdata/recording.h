/* What a recording says of itself, apart from its records. Everything is in the desk's byte order,
 * names are cleaned for display, and strings are never NULL. The arena owns what is pointed to. */
#pragma once

#include "host/base/arena.h"
#include "host/base/buffer.h"
#include "host/base/cpu.h"
#include "host/perfdata/event.h"
#include "host/perfdata/topology.h"
#include "shared/file_identity.h"
#include "shared/kernel_symbol.h"

struct recorded_file {
    const char *path; /* As in the mapping records, or "[kernel.kallsyms]", "[vdso]". */
    struct build_id build_id;
    bool kernel;
};

/* The file of each mapping that has this path and stamp. */
struct stamped_file {
    const char *path;
    uint32_t stamp;
    struct file_identity identity;
    /* What the agent wants to be shown for --fetch. perf.data doesn't hold it. */
    const uint8_t *request;
    size_t request_size;
};

/* The functions that were hit in a file, as simpleperf and hiperf store them. */
struct embedded_file {
    const char *path;
    enum {
        EMBEDDED_AT_OFFSET, /* `address` lies at `offset` in the file, */
        EMBEDDED_AT_START,  /* or at the start of the mapping; */
        EMBEDDED_IN_MEMORY, /* or the symbols have the process's own addresses. */
    } layout;
    uint64_t address, offset;
    size_t first_symbol, symbol_count; /* In recording.embedded_symbols. */
};

/* What the agent and the link know of samples that aren't in the recording. */
struct losses {
    bool known;            /* False in a recording that our agent didn't make. */
    bool at_least;         /* The kernel can't count exactly, or the recording was cut. */
    bool cut;              /* The stream stopped before its end. */
    uint64_t kernel;       /* Includes what the LOST records say. */
    uint64_t thinned;      /* Dropped in the agent, their weight carried by other samples. */
    uint64_t agent;        /* Dropped in the agent, with their weight. */
    uint64_t link;         /* Sent, but damaged. */
    uint64_t mapping_gaps; /* Times that mapping records may have been lost. */
    bool took_over; /* Another receiver had the stream's start, which the counts leave out. */
    bool has_earlier_file, has_later_file; /* Of the same run, under --switch-output. */
};

/* How a perf.data that was read is stored. The writer ignores it. */
struct storage {
    bool pipe_mode, compressed;
    bool incomplete; /* It is cut or damaged, so that not all of it could be read. */
    uint64_t data_offset, data_size;
    int64_t modified;     /* Seconds since 1970; 0 on a pipe. */
    uint64_t features[4]; /* A bit for each FEATURE_* section that it has. */
};

struct recording {
    struct arena arena;
    bool big_endian;
    const struct cpu *cpu;
    unsigned word_size, page_size, cpus_online, cpus_available; /* 0 where unknown. */
    const char *arch, *hostname, *os_release, *cpu_description, *recorder_version;
    const char *cpu_id;
    uint64_t memory_kb, first_sample_time, last_sample_time; /* 0 where unknown. */
    VEC(const char *) command_line;
    VEC(struct event *) events;
    struct table events_by_id;
    VEC(struct recorded_file) files;
    bool has_stamps; /* Its MMAP2 records have them: see shared/file_identity.h. */
    bool is_live;    /* It is still arriving, and so may be what it lacks. */
    VEC(struct stamped_file) stamped_files;
    VEC(struct kernel_symbol) kernel_symbols;
    VEC(struct embedded_file) embedded_files;
    VEC(struct kernel_symbol) embedded_symbols; /* Their `module` is unused. */
    struct buffer vdso;                         /* The ELF image, or empty. */
    struct buffer compat_vdso;                  /* That of 32-bit processes, from a 64-bit agent. */
    /* One after another, as jit_function_take() reads them. A live view drops those that it has
     * taken in, and counts their bytes. */
    struct buffer jit_functions;
    uint64_t jit_bytes_dropped;
    VEC(const char *) tracepoint_systems; /* "sched", */
    VEC(const char *) tracepoint_formats; /* and the text of an event's `format` file. */
    VEC(const char *) notices;            /* What the agent told its user. */
    struct topology topology;
    struct losses losses;
    struct storage storage;
};

void recording_init(struct recording *recording);
void recording_deinit(struct recording *recording);

/* `raw_attr` is in the recording's byte order. A NULL name is made from the attributes. */
struct event *recording_add_event(struct recording *recording, const void *raw_attr, size_t size,
                                  const char *name, struct error *error);
void recording_add_id(struct recording *recording, struct event *event, uint64_t id);
/* Adds an event whose samples an analysis makes. They have the sample_type of `source`. */
struct event *recording_derive_event(struct recording *recording, const struct event *source,
                                     const char *name, struct event_traits traits);
/* Adds a part of a derived event, with the same traits. A whole's parts are added right after it.
 */
struct event *recording_derive_part(struct recording *recording, const struct event *whole,
                                    const char *name);
void recording_name_event(struct recording *recording, struct event *event, const char *name);
/* Names the tracepoint events that have no recorded name, from the formats known so far. */
void recording_name_tracepoints(struct recording *recording);

/* The PERF_SAMPLE_* bits that any of its events has. */
uint64_t recording_sample_fields(const struct recording *recording);

/* Also sets `cpu`, and `word_size` if that is unknown. */
void recording_set_arch(struct recording *recording, const char *arch);
/* A cleaned copy of at most `size` bytes, up to the first NUL. */
const char *recording_text(struct recording *recording, const void *bytes, size_t size);
