/* What the unwinder knows of a CPU. Each has a file, cpu_NAME.c, and a row in cpu.c. */
#pragma once

#include "host/base/cpu.h"
#include "host/unwind/core/rule.h"

#define BIT(number) ((uint64_t)1 << (number))
/* Both ends included. */
#define BIT_RANGE(low, high) ((BIT(high) << 1) - BIT(low))

struct code;
struct instruction;

/* The code that a signal handler returns to, and where the kernel saved the registers. */
struct signal_trampoline {
    unsigned word_size;
    uint32_t code[2], ignored; /* `ignored` masks out bits of the second word. */
    unsigned first_size;       /* Of its first instruction. */
    int registers, pc, status; /* Offsets from the stack pointer; no status is 0. */
    unsigned stride;           /* From one saved register to the next. */
    const uint8_t *order;      /* Which register each slot holds; NULL if they count up. */
    unsigned count;
};

/* A frame as a convention lays it out. Offsets count words. */
struct frame_layout {
    uint8_t pointer; /* The register that points to it. */
    int8_t cfa, return_address, saved_pointer;
    bool cfa_is_lower_bound; /* The frame may go on above the record. */
    bool back_chain;         /* The pointer leads to the CFA, which the other offsets count from. */
};

struct unwind_cpu {
    uint8_t sp;
    uint8_t link;          /* REGISTER_NONE where a call pushes its return address. */
    uint8_t dwarf_special; /* DWARF's number for REGISTER_SPECIAL, or 0. */
    uint8_t dwarf_pc;      /* Or 0. */
    uint64_t preserved;    /* The registers that a call leaves alone. */
    uint64_t frame_pointers;
    uint8_t link_area; /* How far above the CFA a function may save its return address. */
    bool has_mode_bit; /* Bit 0 of a code address picks the instruction set. */
    bool signs_pointers;
    bool has_kuser_helpers;

    uint8_t perf_pc;
    /* The register that has a PERF_REG_* number, or REGISTER_NONE. */
    unsigned (*from_perf)(unsigned number);

    /* The mode is bit 0 of `address`. False if there is no valid instruction. */
    bool (*decode)(const struct code *code, uint64_t address, struct instruction *instruction);
    uint8_t alignment;    /* Of instructions. */
    uint8_t longest_call; /* In bytes, with its delay slot. */
    uint8_t syscall_register;
    uint16_t exit_syscall;
    uint64_t stale_in_syscall; /* The kernel doesn't save these, so a sample has older values. */

    const struct signal_trampoline *trampolines;
    unsigned trampoline_count;
    const struct frame_layout *layouts;
    unsigned layout_count;
    const struct frame_layout *kernel_layout; /* The one that the kernel walks by, or NULL. */
};

extern const struct unwind_cpu unwind_arm, unwind_arm_on_aarch64, unwind_aarch64, unwind_mips,
    unwind_powerpc, unwind_riscv, unwind_i386, unwind_x86_64;

/* For a process with words of `word_size` under a kernel of that kind. NULL if unknown. */
const struct unwind_cpu *unwind_cpu_find(enum cpu_kind kind, unsigned word_size);

/* The register that has a DWARF number, or REGISTER_NONE. */
static inline unsigned unwind_cpu_register(const struct unwind_cpu *cpu, uint64_t dwarf)
{
    if (dwarf < REGISTER_SPECIAL)
        return dwarf;
    return dwarf == cpu->dwarf_special ? REGISTER_SPECIAL : REGISTER_NONE;
}
