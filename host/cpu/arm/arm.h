/* 32-bit ARM, with its two instruction sets: ARM and Thumb. To follow how its code is unwound, read
 * host/unwind/code_analysis/code_analysis.h first, and then:
 *
 *   unwind.c          The calling convention, signal frames, and the hooks below.
 *   decode*.c         The decoders of ARM, 16-bit Thumb and 32-bit Thumb instructions.
 *   mode.c            Which of ARM and Thumb some code is.
 *   thumb_switch.c    Thumb-1's switches, and
 *   thumb_far_jump.c  its long jumps. Both look like calls.
 *   exidx.c           ARM's own unwind tables.
 *   kuser.c           The kernel's helper routines in user space.
 *   fpu_trap.c        Samples in the FPU trap, whose saved PC is too far on.
 *
 * Apart from unwinding, arm.c describes the CPU to the rest of phost, and plt.c reads PLT stubs. */
#pragma once

#include "host/unwind/code_analysis/instruction.h"

enum { ARM_SP = 13, ARM_LR, ARM_PC, ARM_REGISTERS };

extern const struct kuser_helpers arm_kuser;
extern const struct cpu cpu_arm;
extern const struct plt_format arm_plt;
extern const struct uprobe_rules arm_uprobes;
extern const struct unwind_cpu arm_unwind, arm_unwind_on_aarch64;

/* These fill fields of `struct cpu` and `struct unwind_cpu`, and are described there. */
const struct cpu *arm_from_register_mask(uint64_t mask);
bool arm_decode(const struct code *code, uint64_t address, struct instruction *out);
uint8_t thumb_apply_it_state(uint8_t state, struct instruction *instruction);
bool arm_mode_at(struct code *code, uint64_t address);
bool arm_sweep_mode(const struct code *code, const struct sweep_point *point);
bool arm_exidx_rule(const struct code *code, uint64_t address, struct unwind_rule *rule);
bool arm_ends_switch_helper(const struct code *code, uint64_t address);
bool arm_leave_kuser(struct stack_walk *walk);
bool arm_is_fpu_trap(const char *function);
unsigned arm_fpu_trap_overshoot(struct code *code, uint64_t address, bool is_certain);
