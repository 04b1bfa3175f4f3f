#include "host/cpu/mips/mips.h"

#include <elf.h>

#include "shared/perf_abi.h"
#include "shared/register_names.h"

const struct cpu cpu_mips = {
    .name = "MIPS",
    .unames = {"mips*"},
    /* A 64-bit kernel runs the 32-bit agent. */
    .agents = {{"mips", "mips*", .big_endian = true}, {"mipsel", "mips*", .big_endian = false}},
    .elf_machines = {EM_MIPS},
    .has_mode_bit = true,
    .mode_bit_in_st_other = 0x80,
    .symbol_count_tag = DT_MIPS_SYMTABNO,
    .plt = &mips_plt,
    .uprobes = &mips_uprobes,
    .register_names = MIPS_REGISTER_NAMES,
    .perf_sp = PERF_REG_MIPS_R29,
    .stack_copies_since = {5, 13},
    .unwind32 = &mips_unwind,
    .unwind64 = &mips_unwind,
    .advice.no_kernel_walk = "the MIPS kernel can't walk user stacks",
    .advice.no_jit_frames = "code made at run time has no tables, and MIPS frames form no chain",
    .advice.needs_tables =
        "microMIPS code needs tables, as does MIPS16e outside o32; build it with "
        "-fasynchronous-unwind-tables, or with -g and give --symfs the unstripped file",
    .advice.no_frame_pointer = "alloca() hides the frame's size, and a MIPS kernel doesn't save "
                               "the frame pointer in a system call; give the array a fixed size",
    .objdump.package = "binutils-mips-linux-gnu",
    .objdump.program = "mips*-objdump",
    .objdump.llvm_lacks = {"MIPS16e", MIPS_HAS_MIPS16},
    .objdump.jumps = "^(j|jrc?|bc?|b(eq|ne|g[et]|l[et]|c[0-3]|t(eq|ne))[a-z]*) ",
    .objdump.calls = "^(j|b[a-z]*)al[a-z.]* ",
    .objdump.returns = "^jrc?(\\.hb)? +[$]?ra",
};
