/* MIPS: what the files of this folder offer each other and the table of CPUs. */
#pragma once

#include "host/unwind/code_analysis/instruction.h"

/* The same numbers for DWARF and for perf. */
enum { MIPS_GP = 28, MIPS_SP, MIPS_RA = 31 };
/* In e_flags. */
enum { MIPS_HAS_MICROMIPS = 0x02000000, MIPS_HAS_MIPS16 = 0x04000000 };

extern const struct cpu cpu_mips;
extern const struct plt_format mips_plt;
extern const struct uprobe_rules mips_uprobes;
extern const struct unwind_cpu mips_unwind;

bool mips_decode(const struct code *code, uint64_t address, struct instruction *out);
bool mips16_decode(const struct code *code, uint64_t address, struct instruction *out);

/* mode.c */
/* Whether the file's code with the mode bit is MIPS16e of the kind that we decode. */
bool mips_has_mips16(const struct code *code);
bool mips_lacks_decoder(const struct code *code, uint64_t address);
bool mips_sweep_mode(const struct code *code, const struct sweep_point *point);
bool mips_mode_at(struct code *code, uint64_t address);
