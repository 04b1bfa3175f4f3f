/* perf's names for each CPU's registers, by their PERF_REG_* numbers. */
#pragma once

#define ARM_REGISTER_NAMES "r0 r1 r2 r3 r4 r5 r6 r7 r8 r9 r10 fp ip sp lr pc"
#define AARCH64_REGISTER_NAMES                                                   \
    "x0 x1 x2 x3 x4 x5 x6 x7 x8 x9 x10 x11 x12 x13 x14 x15 x16 x17 x18 x19 x20 " \
    "x21 x22 x23 x24 x25 x26 x27 x28 x29 lr sp pc"
#define MIPS_REGISTER_NAMES                                                      \
    "PC $1 $2 $3 $4 $5 $6 $7 $8 $9 $10 $11 $12 $13 $14 $15 $16 $17 $18 $19 $20 " \
    "$21 $22 $23 $24 $25 $26 $27 $28 $29 $30 $31"
#define POWERPC_REGISTER_NAMES                                                   \
    "r0 r1 r2 r3 r4 r5 r6 r7 r8 r9 r10 r11 r12 r13 r14 r15 r16 r17 r18 r19 r20 " \
    "r21 r22 r23 r24 r25 r26 r27 r28 r29 r30 r31 nip msr orig_r3 ctr link xer "  \
    "ccr softe trap dar dsisr sier mmcra"
#define RISCV_REGISTER_NAMES                                                      \
    "pc ra sp gp tp t0 t1 t2 s0 s1 a0 a1 a2 a3 a4 a5 a6 a7 s2 s3 s4 s5 s6 s7 s8 " \
    "s9 s10 s11 t3 t4 t5 t6"
#define I386_REGISTER_NAMES "AX BX CX DX SI DI BP SP IP FLAGS CS SS DS ES FS GS"
#define X86_64_REGISTER_NAMES I386_REGISTER_NAMES " R8 R9 R10 R11 R12 R13 R14 R15"
