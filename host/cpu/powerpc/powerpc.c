#include "host/cpu/powerpc/powerpc.h"

#include <elf.h>

#include "shared/perf_abi.h"

const struct cpu cpu_powerpc = {
    .name = "PowerPC",
    .unames = {"ppc*", "powerpc*"},
    /* A 64-bit kernel runs the 32-bit agent. */
    .agents = {{"powerpc", "ppc*", .big_endian = true}},
    .elf_machines = {EM_PPC, EM_PPC64},
    .plt = &powerpc_plt,
    .register_names = "r0 r1 r2 r3 r4 r5 r6 r7 r8 r9 r10 r11 r12 r13 r14 r15 r16 r17 r18 r19 r20 "
                      "r21 r22 r23 r24 r25 r26 r27 r28 r29 r30 r31 nip msr orig_r3 ctr link xer "
                      "ccr softe trap dar dsisr sier mmcra",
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
