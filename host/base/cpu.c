#include "host/base/cpu.h"

#include <elf.h>
#include <fnmatch.h>

#include "host/base/memory.h"

static const struct {
    const char *uname;
    unsigned elf;
    enum cpu_kind kind;
} cpus[] = {
    {"aarch64*", EM_AARCH64, CPU_AARCH64},
    {"arm64", EM_AARCH64, CPU_AARCH64},
    /* What a 64-bit kernel calls itself to a 32-bit system. */
    {"armv8[lb]", EM_AARCH64, CPU_AARCH64},
    {"arm*", EM_ARM, CPU_ARM},
    {"mips*", EM_MIPS, CPU_MIPS},
    {"ppc*", EM_PPC, CPU_POWERPC},
    {"powerpc*", EM_PPC64, CPU_POWERPC},
    {"riscv*", EM_RISCV, CPU_RISCV},
    {"x86_64", EM_X86_64, CPU_X86_64},
    {"i?86", EM_386, CPU_I386},
    {"x86", EM_386, CPU_I386},
};

enum cpu_kind cpu_from_uname(const char *machine)
{
    for (size_t i = 0; i < COUNT_OF(cpus); i++)
        if (fnmatch(cpus[i].uname, machine, 0) == 0)
            return cpus[i].kind;
    return CPU_UNKNOWN;
}

enum cpu_kind cpu_from_elf(unsigned machine)
{
    for (size_t i = 0; i < COUNT_OF(cpus); i++)
        if (cpus[i].elf == machine)
            return cpus[i].kind;
    return CPU_UNKNOWN;
}
