/* A lean stack: of a sample's user registers and stack copy, only what an unwinder can need. That
 * is every word that points into code or into the stack, and ARM's saved status in a signal frame.
 * Where the agent has frame rules, it is only those of them that the unwinder reads. Any other word
 * is unknown. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum { USER_REGISTERS_MAX = 64 };

struct stack_word {
    uint32_t offset; /* In bytes above the stack pointer. */
    uint64_t value;
};

struct lean_stack {
    uint8_t abi;    /* PERF_SAMPLE_REGS_ABI_*; NONE in a kernel thread. */
    uint64_t known; /* A bit for each valid register, by the kernel's PERF_REG_* numbers. */
    uint64_t registers[USER_REGISTERS_MAX];
    uint32_t size;       /* Of the copy that the words came from. */
    uint32_t word_count; /* By rising offset. */
    const struct stack_word *words;
    /* Only on a link: the agent's frame rules led through `ruled_frames`, and then no further. */
    bool lacks_rule;
    uint32_t ruled_frames;
};
