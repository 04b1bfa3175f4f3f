/* What the agent must know of the CPU family that it is built for. A 32-bit agent may run on a
 * 64-bit kernel, so each family has the values of both.
 *
 * The register masks are for perf_event_attr.sample_regs_user: the general registers, the program
 * counter and the link register. Any of them can hold a frame's base or a return address. */
#pragma once

#include <stdbool.h>

#include "shared/perf_abi.h"
#include "shared/register_names.h"

struct native_cpu {
    uint64_t registers_32, registers_64;
    uint8_t sp, pc; /* PERF_REG_*. For ARM, those of a 32-bit kernel. */
    bool is_arm;    /* Or AArch64. */
    bool is_x86;
    /* What to sample beside a frame-pointer chain. A leaf has no frame, so the kernel's walk skips
     * its caller, which the link register names. */
    uint64_t leaf_caller_registers;
    /* The frame pointer, if the kernel's chain goes with lean stacks: see user_chain.h. Else 0. */
    uint8_t chain_pointer;
};

/* CHAINS_ADVICE is for a kernel that can't copy user stacks: what it takes to have callers there.
 */
#if defined __aarch64__
#define REGISTER_NAMES AARCH64_REGISTER_NAMES
static const struct native_cpu native_cpu = {.registers_32 = 0xffff,
                                             .registers_64 = 0x1ffffffff,
                                             .sp = PERF_REG_ARM_SP,
                                             .pc = PERF_REG_ARM_PC,
                                             .is_arm = true,
                                             .leaf_caller_registers = 1 << PERF_REG_ARM64_LR};
#elif defined __arm__
#define REGISTER_NAMES ARM_REGISTER_NAMES
static const struct native_cpu native_cpu = {.registers_32 = 0xffff,
                                             .registers_64 = 0x1ffffffff,
                                             .sp = PERF_REG_ARM_SP,
                                             .pc = PERF_REG_ARM_PC,
                                             .is_arm = true};
#define CHAINS_ADVICE "build with -marm -mapcs-frame -fno-omit-frame-pointer"
#elif defined __mips__
#define REGISTER_NAMES MIPS_REGISTER_NAMES
static const struct native_cpu native_cpu = {.registers_32 = 0xffffffff,
                                             .registers_64 = 0xffffffff,
                                             .sp = PERF_REG_MIPS_R29,
                                             .pc = PERF_REG_MIPS_PC};
#define CHAINS_ADVICE "on MIPS that gives only the kernel's frames, and the program's need ptrace"
#elif defined __powerpc__
#define REGISTER_NAMES POWERPC_REGISTER_NAMES
static const struct native_cpu native_cpu = {.registers_32 = 0x19ffffffff,
                                             .registers_64 = 0x19ffffffff,
                                             .sp = PERF_REG_POWERPC_R1,
                                             .pc = PERF_REG_POWERPC_NIP};
#elif defined __x86_64__ || defined __i386__
#define REGISTER_NAMES X86_64_REGISTER_NAMES
static const struct native_cpu native_cpu = {.registers_32 = 0x1ff,
                                             .registers_64 = 0xff01ff,
                                             .sp = PERF_REG_X86_SP,
                                             .pc = PERF_REG_X86_IP,
                                             .is_x86 = true,
                                             .chain_pointer = PERF_REG_X86_BP};
#elif defined __riscv
#define REGISTER_NAMES RISCV_REGISTER_NAMES
static const struct native_cpu native_cpu = {.registers_32 = 0xffffffff,
                                             .registers_64 = 0xffffffff,
                                             .sp = PERF_REG_RISCV_SP,
                                             .pc = PERF_REG_RISCV_PC};
#else
#define REGISTER_NAMES ""
/* An SDK may build us for any CPU. The desk can't unwind its stacks, so any numbers will do. */
static const struct native_cpu native_cpu = {.registers_32 = 0xffffffff,
                                             .registers_64 = 0xffffffff,
                                             .sp = PERF_REG_X86_SP,
                                             .pc = PERF_REG_X86_IP};
#endif

/* On PowerPC the weaker orders compile to lwsync, on which an e500 core traps. */
#ifdef __powerpc__
#define memory_barrier(order) __atomic_thread_fence(__ATOMIC_SEQ_CST)
#else
#define memory_barrier(order) __atomic_thread_fence(order)
#endif

#ifndef CHAINS_ADVICE
#define CHAINS_ADVICE "build with -fno-omit-frame-pointer"
#endif
