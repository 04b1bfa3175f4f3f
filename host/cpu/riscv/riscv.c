#include "host/cpu/riscv/riscv.h"

#include <elf.h>

#include "shared/perf_abi.h"

const struct cpu cpu_riscv = {
    .name = "RISC-V",
    .unames = {"riscv*"},
    .agents = {{.name = "riscv64", .uname = "riscv64"}},
    .elf_machines = {EM_RISCV},
    .little_endian_code = true,
    .plt = &riscv_plt,
    .register_names = "pc ra sp gp tp t0 t1 t2 s0 s1 a0 a1 a2 a3 a4 a5 a6 a7 s2 s3 s4 s5 s6 s7 s8 "
                      "s9 s10 s11 t3 t4 t5 t6",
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
