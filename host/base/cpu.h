/* What phost knows of a CPU. Each has a folder under host/cpu/ that fills in a `struct cpu`, and a
 * row in host/cpu/table.c. All other code reads these fields, and never asks which CPU it has.
 *
 * The "mode bit" is bit 0 of a code address, on a CPU where that selects one of two instruction
 * sets: Thumb on ARM, MIPS16e or microMIPS on MIPS. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct plt_format;
struct unwind_cpu;
struct uprobe_rules;

enum { CPU_ALTERNATIVES_MAX = 3 };

/* Routines that the kernel puts at fixed addresses in every process. No file holds them. */
struct kuser_helpers {
    const char *path; /* Of their mapping, as /proc/PID/maps shows it. */
    uint64_t page, start, end;
    const struct kuser_helper {
        uint64_t start; /* It ends where the next one starts. */
        const char *name;
    } * helpers;
    size_t count;
};

/* An ELF section of build attributes, which tells objdump what instructions to accept. */
struct cpu_attributes {
    const char *section_name, *vendor;
    uint32_t section_type;
    const uint8_t *tags;
    size_t tags_size;
};

struct cpu_objdump {
    const char *package; /* Debian's. */
    const char *program; /* Matches a cross toolchain's objdump, by fnmatch(FNM_EXTMATCH). */
    bool reads_compat;   /* On a desk with this CPU, plain objdump knows the compat CPU too. */
                         /* Extended regular expressions for an instruction as objdump prints it. */
    const char *jumps, *calls, *returns;
    const struct cpu_attributes *attributes; /* Or NULL. */
    /* In a file with this flag in e_flags, code with the mode bit is of an instruction set that
     * LLVM's objdump doesn't know. It lists that as the other set. */
    struct {
        const char *name;
        uint32_t flag;
    } llvm_lacks;
};

/* Parts of the advice on stacks that stop early. Each is NULL where it doesn't apply. */
struct cpu_stack_advice {
    /* Why the kernel's callchains have no user frames. */
    const char *no_kernel_walk;    /* Whatever the code is. */
    const char *mode_bit_frames;   /* For code with the mode bit. */
    const char *unwalkable_frames; /* For other code, even with frame pointers. */
    const char *frame_flags;       /* The compiler's options that fix the last two. */
    /* Why our own unwinder stops. */
    const char *no_jit_frames, *needs_tables, *no_frame_pointer;
};

/* A build of ptarget, and the boards that run it. */
struct cpu_agent {
    const char *name;  /* As in toolchains/cpus/. */
    const char *uname; /* Matches `uname -m`, by fnmatch(). */
    bool big_endian, needs_fpu;
};

struct cpu {
    const char *name;
    const char *unames[CPU_ALTERNATIVES_MAX];      /* Match `uname -m`, by fnmatch(). */
    const struct cpu *compat;                      /* The 32-bit CPU whose programs it runs. */
    struct cpu_agent agents[CPU_ALTERNATIVES_MAX]; /* The first that fits is used. */

    /* ELF files. */
    uint16_t elf_machines[CPU_ALTERNATIVES_MAX];
    bool has_mode_bit; /* Symbols and DWARF may have it set. */
    /* The letters of the mapping symbols, such as $t, for code without and with the mode bit.
     * NULL where there are none. */
    const char *mapping_symbols;
    uint8_t mode_bit_in_st_other; /* A flag that a symbol may have instead of the bit, or 0. */
    /* Code is little-endian among big-endian data: always, or if e_flags has this flag. */
    bool little_endian_code;
    uint32_t little_endian_code_flag;
    uint64_t symbol_count_tag;    /* The DT_* entry with the number of dynamic symbols, or 0. */
    const struct plt_format *plt; /* See host/symbols/plt.h. */

    /* Recordings. */
    const char *register_names; /* By PERF_REG_* number, with spaces between. */
    uint8_t perf_sp;            /* The stack pointer's PERF_REG_* number. */
    bool call_pushes_return;    /* And so a return leaves the stack pointer a word higher. */
    bool records_mode_bit;      /* Callchains and embedded symbols may have it set. */
    struct {
        unsigned major, minor;
    } stack_copies_since;              /* The first Linux with PERF_SAMPLE_STACK_USER. */
    const struct kuser_helpers *kuser; /* Or NULL. */
    /* Optional: the kernel's real CPU, by an event's sample_regs_user, where uname can mislead. */
    const struct cpu *(*from_register_mask)(uint64_t mask);
    /* Optional: whether a kernel function is part of a trap that leaves the saved user PC too far
     * on. The unwinder's `fpu_trap_overshoot` then says by how much. */
    bool (*is_fpu_trap)(const char *function);

    /* For 32-bit and 64-bit processes; either may be NULL. See host/unwind/core/unwind_cpu.h. */
    const struct unwind_cpu *unwind32, *unwind64;
    const struct uprobe_rules *uprobes; /* See host/unwind/code_analysis/uprobe_rules.h. */
    struct cpu_stack_advice advice;
    struct cpu_objdump objdump;
};

/* Stands for any CPU without a row, so that a pointer to a CPU is never NULL. */
extern const struct cpu cpu_unknown;
extern const struct cpu *const cpu_table[];
extern const size_t cpu_table_count;

/* From the output of `uname -m`. */
const struct cpu *cpu_from_uname(const char *machine);
/* From an ELF header's e_machine. */
const struct cpu *cpu_from_elf(unsigned machine);

/* The same for a 64-bit CPU and the 32-bit one whose programs it runs. */
static inline const struct cpu *cpu_family(const struct cpu *cpu)
{
    return cpu->compat ? cpu->compat : cpu;
}
