#include "host/unwind/core/unwind_cpu.h"

static const struct {
    const struct unwind_cpu *narrow, *wide;
} cpus[CPU_KINDS] = {
    [CPU_ARM] = {&unwind_arm, NULL},
    [CPU_AARCH64] = {&unwind_arm_on_aarch64, &unwind_aarch64},
    [CPU_MIPS] = {&unwind_mips, &unwind_mips},
    [CPU_POWERPC] = {&unwind_powerpc, &unwind_powerpc},
    [CPU_RISCV] = {&unwind_riscv, &unwind_riscv},
    [CPU_I386] = {&unwind_i386, &unwind_x86_64},
    [CPU_X86_64] = {&unwind_i386, &unwind_x86_64},
};

const struct unwind_cpu *unwind_cpu_find(enum cpu_kind kind, unsigned word_size)
{
    return word_size == 8 ? cpus[kind].wide : cpus[kind].narrow;
}
