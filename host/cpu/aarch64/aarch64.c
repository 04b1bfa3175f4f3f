#include "host/cpu/aarch64/aarch64.h"

#include <elf.h>

#include "host/cpu/arm/arm.h"
#include "shared/perf_abi.h"

const struct cpu cpu_aarch64 = {
    .name = "AArch64",
    /* The last is what a 64-bit kernel calls itself to a 32-bit system. */
    .unames = {"aarch64*", "arm64", "armv8[lb]"},
    .compat = &cpu_arm,
    .agents = {{.name = "aarch64", .uname = "aarch64"}},
    .elf_machines = {EM_AARCH64},
    .little_endian_code = true,
    .plt = &aarch64_plt,
    .register_names = "x0 x1 x2 x3 x4 x5 x6 x7 x8 x9 x10 x11 x12 x13 x14 x15 x16 x17 x18 x19 x20 "
                      "x21 x22 x23 x24 x25 x26 x27 x28 x29 lr sp pc",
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
