/* 32-bit ARM switches its FPU on lazily. A thread's first FPU instruction after a context switch
 * traps. Until the kernel has moved it back, the saved PC lies within or past that instruction,
 * although the instruction has not run. */
#include "host/base/memory.h"
#include "host/cpu/arm/arm.h"

bool arm_is_fpu_trap(const char *function)
{
    static const char *const prefixes[] = {
        "__und_usr",          "call_fpe",          "do_vfp",
        "vfp_entry",          "vfp_support_entry", "vfp_reload_hw",
        "vfp_hw_state_valid", "no_old_VFP_process"};

    for (size_t i = 0; i < COUNT_OF(prefixes); i++)
        if (strncmp(function, prefixes[i], strlen(prefixes[i])) == 0)
            return true;
    return false;
}

/* VPUSH or VPOP. Past any other whole instruction, the frame is the same as before it. */
static bool moves_stack(uint32_t word)
{
    return (word & 0x0fbf0e00) == 0x0d2d0a00 || (word & 0x0fbf0e00) == 0x0cbd0a00;
}

/* The first half of a VFP or NEON instruction. */
static bool is_thumb_fpu(uint32_t half)
{
    return (half & 0xec00) == 0xec00 || (half & 0xff10) == 0xf900;
}

unsigned arm_fpu_trap_overshoot(struct code *code, uint64_t address, bool is_certain)
{
    uint32_t first, second, next;

    if (!arm_mode_at(code, address))
        return code_fetch32(code, address - 4, &first) && moves_stack(first) ? 4 : 0;
    code_fetch16(code, address - 4, &first);
    code_fetch16(code, address - 2, &second);
    code_fetch16(code, address, &next);
    /* In Thumb code the PC may be past the whole instruction, or between its halves. */
    if (is_thumb_fpu(first) && moves_stack(first << 16 | second))
        return 4;
    if (!is_thumb_fpu(second))
        return 0;
    /* The halfword before the PC looks like the start of an FPU instruction. If one starts at the
     * PC too, the kernel has probably moved the PC back already. If the trap is in doubt, only a
     * VPUSH or VPOP is worth correcting for. */
    return (is_certain ? !is_thumb_fpu(next) : moves_stack(second << 16 | next)) ? 2 : 0;
}
