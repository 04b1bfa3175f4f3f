/* The options of `ptarget record`. The desk reads the same tables, to check a command line before
 * it forwards it. The first table is also what `ptarget stat` counts with. */
#pragma once

#include "shared/options.h"

enum call_graph_mode { CALL_GRAPH_NONE, CALL_GRAPH_FP, CALL_GRAPH_DWARF, CALL_GRAPH_LEAN };

enum sampler { SAMPLER_AUTO, SAMPLER_PERF, SAMPLER_PTRACE };

enum {
    HEAP_INTERVAL_DEFAULT = 16384,
    STACK_COPY_DEFAULT = 24576,
    STACK_COPY_OF_SCHED = 8192,
    STACK_COPY_MAX = 65528, /* A record's size has 16 bits. */
};

/* Beside Linux's clock ids: the scheduler's clock, which perf events have unless told otherwise. */
enum { CLOCK_OF_PERF = -1 };

#define CONTROL_PREFIX "fifo:"

/* As typed: what wasn't given is NULL, false or 0. */
struct record_options {
    struct option_list events, filters, probes, pids, tids;
    const char *cpus, *duration, *delay, *control;
    bool all_cpus, no_inherit, ignored;

    const char *frequency, *period, *call_graph, *ring_size, *clock, *priority, *sampler, *heap;
    bool kmem, lock, data_addresses, weights;
    bool stacks, thread_counts, sample_cpu, off_cpu, sched;
    const char *overwrite, *trigger;
    const char *interrupt_registers;
    const char *token;
    uint64_t link_timeout;

    const char *output;
    bool may_rejoin; /* From `phost record`, which then logs in again after a hang-up. */
};

/* What the texts mean. 0 stands for the default. */
struct record_settings {
    uint64_t frequency; /* UINT64_MAX for "max". */
    uint64_t period, duration_ms;
    int32_t delay_ms;                /* -1 to wait for --control. */
    uint64_t ring_pages, ring_bytes; /* One of them at most. */
    enum call_graph_mode call_graph;
    bool call_graph_named; /* Else -g or --off-cpu chose it, and another mode will do. */
    uint32_t stack_bytes, heap_interval;
    uint64_t interrupt_registers; /* A mask, which only the board can work out. */
    enum sampler sampler;
    bool sched;              /* It was given, or the trigger needs it. */
    uint32_t held_bytes;     /* By the flight recorder; 0 without one. */
    uint64_t late_ns;        /* Of --trigger late=. */
    const char *late_thread; /* The name after that, or NULL. */
    int clock;    /* The board's CLOCK_*, or CLOCK_OF_PERF. Never 0 by default, but monotonic. */
    int priority; /* Under SCHED_FIFO. */
};

/* All three tables fill a struct record_options. */
extern const struct option_spec record_target_specs[];   /* What to watch, and when. */
extern const struct option_spec record_sampling_specs[]; /* The rest, but for -o. */
extern const struct option_spec record_output_specs[];   /* -o */

/* Returns NULL, or a whole sentence on what is wrong, which makes it a usage error. Events aren't
 * checked: their names depend on the board. */
const char *record_options_check(const struct record_options *options,
                                 struct record_settings *settings);
/* Its part for -a, -p, -t, -F, -g, -m, --call-graph and --duration. `settings` has the defaults. */
const char *record_options_check_basics(const struct record_options *options,
                                        struct record_settings *settings);

/* The --filter that follows the first `count` of the -e and no more of them, or NULL. */
const char *record_options_filter(const struct record_options *options, unsigned count);

/* A whole number above 0. */
bool record_options_positive(const char *text, uint64_t *value);
/* With a unit, as in "512K", it goes to `bytes`, and otherwise to `plain`. */
bool record_options_size(const char *text, uint64_t *plain, uint64_t *bytes);
/* Steps through a list of numbers and ranges such as "0,2-5". Returns what follows the item at
 * `list`, which is "" after the last one, or NULL if the item is malformed. */
const char *record_options_range(const char *list, uint32_t *first, uint32_t *last);
/* The same for the lists of -p, whose items may also be names. `*pid` is 0 for a name, which ends
 * at a comma. */
const char *record_options_process(const char *list, uint32_t *pid);
