#include "host/cpu/x86/x86.h"

#include <elf.h>

#include "shared/perf_abi.h"
#include "shared/register_names.h"

#define PREFIXES "^((rep[a-z]*|bnd|notrack|cs|ds|addr32|data16) +)*"

#define X86_FACTS                                                                       \
    .plt = &x86_plt, .uprobes = &x86_uprobes, .perf_sp = PERF_REG_X86_SP,               \
    .stack_copies_since = {3, 7}, .call_pushes_return = true, .unwind32 = &i386_unwind, \
    .unwind64 = &x86_64_unwind, .objdump.jumps = PREFIXES "(j|loop)",                   \
    .objdump.calls = PREFIXES "l?call", .objdump.returns = PREFIXES "[il]?ret"

const struct cpu cpu_i386 = {
    X86_FACTS,
    .name = "x86",
    .unames = {"i?86", "x86"},
    .agents = {{.name = "i386", .uname = "i686"}},
    .elf_machines = {EM_386},
    .register_names = I386_REGISTER_NAMES,
    .objdump.package = "binutils-i686-linux-gnu",
    .objdump.program = "@(i[3-6]86|x86_64)-?(*-)objdump",
};

const struct cpu cpu_x86_64 = {
    X86_FACTS,
    .name = "x86-64",
    .unames = {"x86_64"},
    .compat = &cpu_i386,
    .agents = {{.name = "x86_64", .uname = "x86_64"}},
    .elf_machines = {EM_X86_64},
    .register_names = X86_64_REGISTER_NAMES,
    .objdump.package = "binutils-x86-64-linux-gnu",
    .objdump.program = "x86_64-?(*-)objdump",
    .objdump.reads_compat = true,
};
