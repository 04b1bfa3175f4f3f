#include "host/cpu/aarch64/aarch64.h"

#include <elf.h>

#include "host/cpu/arm/arm.h"
#include "shared/perf_abi.h"
#include "shared/register_names.h"

const struct cpu cpu_aarch64 = {
    .name = "AArch64",
    /* The last is what a 64-bit kernel calls itself to a 32-bit system. */
    .unames = {"aarch64*", "arm64", "armv8[lb]"},
    .compat = &cpu_arm,
    .agents = {{.name = "aarch64", .uname = "aarch64"}},
    .elf_machines = {EM_AARCH64},
    .little_endian_code = true,
    .plt = &aarch64_plt,
    .uprobes = &aarch64_uprobes,
    .register_names = AARCH64_REGISTER_NAMES,
    .perf_sp = PERF_REG_ARM64_SP,
    .records_mode_bit = true, /* In the Thumb code of a 32-bit process. */
    .stack_copies_since = {3, 16},
    .kuser = &arm_kuser,
    .from_register_mask = arm_from_register_mask,
    .unwind32 = &arm_unwind_on_aarch64,
    .unwind64 = &aarch64_unwind,
    .objdump.package = "binutils-aarch64-linux-gnu",
    .objdump.program = "aarch64*-objdump",
    .objdump.jumps = "^(b|bc?\\.[a-z]+|br(a[ab]z?)?|[ct]bn?z) ",
    .objdump.calls = "^bl(r[a-z]*)? ",
    .objdump.returns = "^e?ret",
};
