/* The table of CPUs, which host/base/cpu.h declares. Nothing else leads into their folders. */
#include <fnmatch.h>

#include "host/base/memory.h"
#include "host/cpu/aarch64/aarch64.h"
#include "host/cpu/arm/arm.h"
#include "host/cpu/mips/mips.h"
#include "host/cpu/powerpc/powerpc.h"
#include "host/cpu/riscv/riscv.h"
#include "host/cpu/x86/x86.h"

const struct cpu cpu_unknown = {
    .name = "this CPU",
    .register_names = "",
    .objdump = {.package = "binutils-multiarch", .program = ""},
};

/* The first row that matches counts, so "arm64" must come before "arm*". */
const struct cpu *const cpu_table[] = {
    &cpu_unknown, &cpu_aarch64, &cpu_arm,  &cpu_mips,
    &cpu_powerpc, &cpu_riscv,   &cpu_i386, &cpu_x86_64,
};
const size_t cpu_table_count = COUNT_OF(cpu_table);

const struct cpu *cpu_from_uname(const char *machine)
{
    for (size_t i = 0; i < cpu_table_count; i++)
        for (size_t k = 0; k < CPU_ALTERNATIVES_MAX && cpu_table[i]->unames[k]; k++)
            if (fnmatch(cpu_table[i]->unames[k], machine, 0) == 0)
                return cpu_table[i];
    return &cpu_unknown;
}

const struct cpu *cpu_from_elf(unsigned machine)
{
    for (size_t i = 0; i < cpu_table_count; i++)
        for (size_t k = 0; k < CPU_ALTERNATIVES_MAX && cpu_table[i]->elf_machines[k]; k++)
            if (cpu_table[i]->elf_machines[k] == machine)
                return cpu_table[i];
    return &cpu_unknown;
}
