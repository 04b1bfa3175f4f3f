/* What the unwinder knows of a CPU. Each fills this in, in host/cpu/NAME/unwind.c. */
#pragma once

#include "host/base/cpu.h"
#include "host/unwind/core/rule.h"

#define BIT(number) ((uint64_t)1 << (number))
/* Both ends included. */
#define BIT_RANGE(low, high) ((BIT(high) << 1) - BIT(low))

struct code;
struct instruction;
struct stack_walk;
struct sweep_point;
struct symbolic_state;

/* The code that a signal handler returns to, and where the kernel saved the registers. */
struct signal_trampoline {
    unsigned word_size;
    uint32_t code[2], ignored; /* `ignored` masks out bits of the second word. */
    unsigned first_size;       /* Of its first instruction. */
    int registers, pc, status; /* Offsets from SP. `status` is 0 if unused. */
    unsigned stride;           /* From one saved register to the next. */
    const uint8_t *order;      /* Which register each slot holds; NULL if they count up. */
    unsigned count;
};

/* A frame record: where a frame pointer convention saves things. Offsets count words. */
struct frame_layout {
    uint8_t pointer; /* The register that points to it. */
    int8_t cfa, return_address, saved_pointer;
    bool cfa_is_lower_bound; /* The frame may go on above the record. */
    bool back_chain;         /* The pointer leads to the CFA, which the other offsets count from. */
};

struct unwind_cpu {
    /* The calling convention. Registers go by their DWARF numbers. */
    uint8_t sp;
    uint8_t link;          /* REGISTER_NONE where a call pushes its return address. */
    uint64_t link_copies;  /* If the link register can't be stored: those that it goes through. */
    uint8_t dwarf_special; /* DWARF's number for REGISTER_SPECIAL, or 0. */
    uint8_t dwarf_pc;      /* Or 0. */
    uint64_t preserved;    /* The callee-saved registers. */
    /* With two, code with the mode bit prefers the lower one, and other code the higher. */
    uint64_t frame_pointers;
    uint64_t mode_bit_frame_pointers; /* Where code with the mode bit has its own. Else 0. */
    uint8_t link_area;   /* How far above the CFA a function may save its return address. */
    bool callee_may_pop; /* A function may pop arguments as it returns. */
    bool has_mode_bit;   /* See host/base/cpu.h. */
    /* Where the top bits of a return address may hold a signature: the fewest bits that a kernel
     * gives to addresses. Else 0. */
    uint8_t signed_address_bits;
    const struct frame_layout *layouts;
    unsigned layout_count;

    /* The kernel. */
    uint8_t perf_pc;       /* The PC's PERF_REG_* number. */
    bool samples_mode_bit; /* An interrupted PC has it. */
    /* The register that has a PERF_REG_* number, or REGISTER_NONE. */
    unsigned (*from_perf)(unsigned number);
    uint8_t syscall_register; /* Holds the system call's number. */
    uint16_t exit_syscall;
    uint64_t stale_in_syscall; /* The kernel doesn't save these, so a sample has older values. */
    const struct signal_trampoline *trampolines;
    unsigned trampoline_count;
    const struct frame_layout *kernel_layout; /* The one that its callchains follow, or NULL. */

    /* Instructions. `address` has its mode bit. False if there is no valid instruction. */
    bool (*decode)(const struct code *code, uint64_t address, struct instruction *instruction);
    uint8_t alignment;    /* The least, over the instruction sets that `decode` knows. */
    uint8_t longest_call; /* In bytes, with its delay slot. */

    /* All the rest is optional. */
    bool has_delay_slots;  /* A branch and its delay slot decode as one instruction. */
    bool pc_is_operand;    /* Ordinary instructions can read the PC, as register `dwarf_pc`. */
    bool fiber_stub_calls; /* makecontext()'s stub calls the fiber, instead of being returned to. */
    /* For a decoder that sets `predication`, as Thumb's does at an IT: gives an instruction its
     * condition from that state, and returns the state for the next one. */
    uint8_t (*apply_predication)(uint8_t state, struct instruction *instruction);
    /* Whether an address is in an instruction set that `decode` doesn't know. */
    bool (*lacks_decoder)(const struct code *code, uint64_t address);
    /* Whether straight code, which has just run an instruction, has shown itself to be a prologue.
     */
    bool (*ends_prologue)(const struct symbolic_state *state,
                          const struct instruction *instruction);
    /* Whether the code at an address is of a kind that only starts a function. */
    bool (*is_function_entry)(const struct code *code, uint64_t address);
    /* Whether an interrupted PC is where a switch helper has set its link register to a case. */
    bool (*ends_switch_helper)(const struct code *code, uint64_t address);

    /* For a CPU with two instruction sets that `decode` knows. */
    uint8_t size_without_mode_bit; /* Of every instruction in the first set. */
    /* The mode bit of the code at an address. */
    bool (*mode_at)(struct code *code, uint64_t address);
    /* The mode in which a linear sweep should go on. */
    bool (*sweep_mode)(const struct code *code, const struct sweep_point *point);
    /* The mode in the status register that a signal frame holds. False if that isn't valid. */
    bool (*mode_from_status)(uint64_t status, bool *mode);

    /* A rule from unwind tables of the CPU's own, which hold only in a function's body. */
    bool (*table_rule)(const struct code *code, uint64_t address, struct unwind_rule *rule);
    /* Corrects the CFI's rule for an interrupted PC, where compilers are known to get it wrong. */
    void (*fix_cfi)(struct code *code, uint64_t address, struct unwind_rule *rule);
    /* For a sample in the FPU trap: how many bytes the saved PC, `address`, is too far on.
     * Unless the trap is certain, the code itself must show the signs of one. */
    unsigned (*fpu_trap_overshoot)(struct code *code, uint64_t address, bool is_certain);
    struct {
        uint8_t push_size; /* What the runtime takes to push one register, if more than a word. */
        /* Its signal handler returns to a page of the kernel's that no file holds. */
        bool handler_is_root;
    } go;
    const struct kuser_helpers *kuser;
    /* Moves from one of those to its caller. False if no plausible one is found. */
    bool (*leave_kuser)(struct stack_walk *walk);
};

/* For a process or a file with words of `word_size`. NULL if it can't be unwound. */
static inline const struct unwind_cpu *unwind_cpu_find(const struct cpu *cpu, unsigned word_size)
{
    return word_size == 8 ? cpu->unwind64 : cpu->unwind32;
}

/* The registers that may be a frame pointer in code with or without the mode bit. */
static inline uint64_t unwind_cpu_frame_pointers(const struct unwind_cpu *cpu, bool mode)
{
    return mode && cpu->mode_bit_frame_pointers ? cpu->mode_bit_frame_pointers
                                                : cpu->frame_pointers;
}

/* The register that has a DWARF number, or REGISTER_NONE. */
static inline unsigned unwind_cpu_register(const struct unwind_cpu *cpu, uint64_t dwarf)
{
    if (dwarf < REGISTER_SPECIAL)
        return dwarf;
    return dwarf == cpu->dwarf_special ? REGISTER_SPECIAL : REGISTER_NONE;
}
