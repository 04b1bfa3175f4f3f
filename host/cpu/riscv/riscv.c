#include "host/cpu/riscv/riscv.h"

#include <elf.h>

#include "shared/perf_abi.h"
#include "shared/register_names.h"

const struct cpu cpu_riscv = {
    .name = "RISC-V",
    .unames = {"riscv*"},
    .agents = {{.name = "riscv64", .uname = "riscv64"}},
    .elf_machines = {EM_RISCV},
    .little_endian_code = true,
    .plt = &riscv_plt,
    .uprobes = &riscv_uprobes,
    .register_names = RISCV_REGISTER_NAMES,
    .perf_sp = PERF_REG_RISCV_SP,
    .stack_copies_since = {5, 10},
    .unwind32 = &riscv_unwind,
    .unwind64 = &riscv_unwind,
    .objdump.package = "binutils-riscv64-linux-gnu",
    .objdump.program = "riscv*-objdump",
    .objdump.jumps = "^(c\\.)?(jr?|tail|b(eq|ne|l[et]|g[et])[uz]?) ",
    .objdump.calls = "^(c\\.)?(jalr?|call) ",
    .objdump.returns = "^(c\\.)?([ms]?ret|jr +ra)",
};
