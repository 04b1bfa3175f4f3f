/* What a recording says of itself, apart from its records. Everything is in the desk's byte order,
 * names are cleaned for display, and strings are never NULL. The arena owns what is pointed to. */
#pragma once

#include <linux/perf_event.h>

#include "host/base/arena.h"
#include "host/base/buffer.h"
#include "host/base/cpu.h"
#include "shared/build_id.h"
#include "shared/kernel_symbol.h"

struct event {
    unsigned index;  /* In recording.events. */
    unsigned leader; /* Its own index unless it is a member of a group. */
    const char *name;
    struct perf_event_attr attr;
    const uint8_t *raw_attr; /* As the target wrote it. */
    size_t raw_attr_size;
    VEC(uint64_t) ids;
    bool lean;    /* Its samples have lean stacks, kept apart from the records. */
    bool derived; /* Not recorded, but worked out by the pipeline, as off-CPU time is. */
};

struct recorded_file {
    const char *path; /* As in the mapping records, or "[kernel.kallsyms]", "[vdso]". */
    struct build_id build_id;
    bool kernel;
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
};

struct recording {
    struct arena arena;
    bool big_endian;
    enum cpu_kind cpu;
    unsigned word_size, page_size, cpus_online, cpus_available; /* 0 where unknown. */
    const char *arch, *hostname, *os_release, *cpu_description, *recorder_version;
    VEC(const char *) command_line;
    VEC(struct event *) events;
    struct table events_by_id;
    VEC(struct recorded_file) files;
    VEC(struct kernel_symbol) kernel_symbols;
    struct buffer vdso;                   /* The ELF image, or empty. */
    VEC(const char *) tracepoint_systems; /* "sched", */
    VEC(const char *) tracepoint_formats; /* and the text of an event's `format` file. */
    VEC(const char *) notices;            /* What the agent told its user. */
    struct losses losses;
};

void recording_init(struct recording *recording);
void recording_deinit(struct recording *recording);

/* `raw_attr` is in the recording's byte order. A NULL name is made from the attributes. */
struct event *recording_add_event(struct recording *recording, const void *raw_attr, size_t size,
                                  const char *name, struct error *error);
void recording_add_id(struct recording *recording, struct event *event, uint64_t id);
