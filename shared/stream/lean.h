/* The filter that makes a lean stack. Of a sample's user registers and stack copy it keeps only the
 * values that an unwinder could need: those that may point to code or into the stack.
 *
 * A value is tested against the process's own mappings if all of them are known. Otherwise it is
 * tested against one set of address ranges for all processes, which only grows, and so can only
 * keep too much. */
#pragma once

#include "shared/stream/code_maps.h"
#include "shared/stream/sample_parts.h"

enum { LEAN_RANGES = 192, LEAN_ZONES = 4096 };
enum { LEAN_LOOK_BACK = 12 }; /* Whether a word is kept depends on so many bytes below it. */

struct frame_rules;
struct lean_view;
struct walked_stack;

struct lean_cpu {
    uint8_t pc_register;   /* PERF_REG_* */
    bool is_arm;           /* Or AArch64, which signs pointers and runs ARM code. */
    uint8_t chain_pointer; /* The register that the kernel's call chains follow. */
    /* dead_words_drop() on x86, and else NULL. Other CPUs' agents so have none of its code. */
    unsigned (*drop_dead_words)(struct frame_rules *rules, const struct lean_view *view,
                                struct walked_stack *walked, uint32_t end, uint32_t trusted);
    /* The same for goroutine_frames_mark(). */
    bool (*mark_goroutine)(struct frame_rules *rules, const struct lean_view *view,
                           struct walked_stack *walked, uint32_t from);
};

/* Zeroed, it knows no code. */
struct lean_filter {
    struct lean_cpu cpu;
    unsigned count;
    uint32_t changes; /* How often the ranges or zones have changed. */
    struct lean_range {
        uint64_t start, end;
    } ranges[LEAN_RANGES + 1]; /* Sorted and disjoint. The spare one is for lean_add_code(). */
    /* By bits 16 to 27 of an address: whether it may be code. This rules out most words quickly. */
    bool zones[LEAN_ZONES];
};

/* When the set is full, its two closest ranges become one. */
void lean_add_code(struct lean_filter *filter, uint64_t start, uint64_t length);

bool lean_knows_code(const struct lean_filter *filter, uint64_t address);

/* A sample, as the filter reads it. */
struct lean_view {
    const struct lean_filter *filter;
    struct process_code *code;
    const struct sample_layout *layout;
    const struct sample_parts *parts;
    struct sample_span stack;
    uint64_t sp;
    unsigned word_size;
    bool big_endian;
};

struct lean_view lean_view_of(const struct lean_filter *filter, struct process_code *code,
                              const struct sample_layout *layout, const struct sample_parts *parts,
                              bool big_endian);

static inline __attribute__((always_inline)) uint64_t lean_word(const struct lean_view *view,
                                                                uint32_t position)
{
    return bytes_word(view->stack.bytes + (size_t)position * view->word_size, view->word_size,
                      view->big_endian);
}

static inline uint64_t lean_register(const struct lean_view *view, unsigned number)
{
    return sample_register(view->layout, view->parts, number, view->big_endian);
}

/* Equal stacks give equal kept words for as long as this is the same. Its low bit says whether the
 * process's own mappings decide, or the shared ranges. */
static inline uint32_t lean_version(const struct lean_view *view)
{
    return view->code->version ? view->code->version * 2 + 1 : view->filter->changes * 2;
}

/* The mapping of the sample's process that holds an address, or NULL. Strips an AArch64 pointer
 * authentication code (a "signature") from `*address`. */
const struct code_mapping *lean_find_code(const struct lean_view *view, uint64_t *address);

bool lean_keeps_register(const struct lean_view *view, unsigned number, uint64_t value);
/* Finds the first word to keep at or after `*position`, which counts words. */
bool lean_next_word(const struct lean_view *view, uint32_t *position, uint64_t *value);
/* The same, among the positions below `end`. */
bool lean_next_word_below(const struct lean_view *view, uint32_t *position, uint32_t end,
                          uint64_t *value);
