#include "host/cpu/powerpc/powerpc.h"

#include <elf.h>

#include "shared/perf_abi.h"
#include "shared/register_names.h"

const struct cpu cpu_powerpc = {
    .name = "PowerPC",
    .unames = {"ppc*", "powerpc*"},
    /* A 64-bit kernel runs the 32-bit agent. */
    .agents = {{"powerpc", "ppc*", .big_endian = true}},
    .elf_machines = {EM_PPC, EM_PPC64},
    .plt = &powerpc_plt,
    .uprobes = &powerpc_uprobes,
    .register_names = POWERPC_REGISTER_NAMES,
    .perf_sp = PERF_REG_POWERPC_R1,
    .stack_copies_since = {4, 7},
    .unwind32 = &powerpc_unwind,
    .unwind64 = &powerpc_unwind,
    .objdump.package = "binutils-powerpc-linux-gnu",
    .objdump.program = "@(powerpc|ppc)*-objdump",
    .objdump.jumps = "^b",
    .objdump.calls = "^b(ctr|lr|c)?la?( |$)",
    .objdump.returns = "^b[a-z]*lr[+-]?( |$)",
};
