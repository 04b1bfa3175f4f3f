/* The families of CPU that phost can unwind and annotate. */
#pragma once

enum cpu_kind {
    CPU_UNKNOWN,
    CPU_ARM,
    CPU_AARCH64,
    CPU_MIPS,
    CPU_POWERPC,
    CPU_RISCV,
    CPU_I386,
    CPU_X86_64,
    CPU_KINDS,
};

/* From the output of `uname -m`. */
enum cpu_kind cpu_from_uname(const char *machine);
/* From an ELF header's e_machine. */
enum cpu_kind cpu_from_elf(unsigned machine);
