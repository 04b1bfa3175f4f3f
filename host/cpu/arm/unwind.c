/* 32-bit ARM, with Thumb. */
#include "host/base/memory.h"
#include "host/cpu/arm/arm.h"
#include "host/unwind/code_analysis/code_analysis.h"
#include "host/unwind/code_analysis/epilogue.h"
#include "shared/perf_abi.h"

/* Fields of the status register, CPSR. */
enum { STATUS_MODE = 0x1f, STATUS_USER = 0x10, STATUS_THUMB = 0x20 };

static unsigned from_perf(unsigned number)
{
    return number < ARM_PC ? number : REGISTER_NONE;
}

static unsigned from_aarch64_perf(unsigned number)
{
    if (number == PERF_REG_ARM64_SP)
        return ARM_SP;
    return number == PERF_REG_ARM64_LR ? ARM_LR : from_perf(number);
}

/* A signal frame holds a ucontext, whose r0 is 32 bytes in, followed by r1 to r15 and CPSR. An rt
 * frame has a siginfo of 128 bytes before that. */
#define SAVED_AT(r0)                                                                      \
    .word_size = 4, .registers = (r0), .pc = (r0) + 60, .status = (r0) + 64, .stride = 4, \
    .count = 15

/* mov r7, #sigreturn or #rt_sigreturn; svc. In ARM code, and with Thumb's two kinds of mov. */
static const struct signal_trampoline trampolines[] = {
    {.code = {0xe3a07077, 0xef000000}, .ignored = 0xffffff, .first_size = 4, SAVED_AT(32)},
    {.code = {0xe3a070ad, 0xef000000}, .ignored = 0xffffff, .first_size = 4, SAVED_AT(160)},
    {.code = {0x0777f04f, 0xdf00}, .ignored = 0xffff0000, .first_size = 4, SAVED_AT(32)},
    {.code = {0x07adf04f, 0xdf00}, .ignored = 0xffff0000, .first_size = 4, SAVED_AT(160)},
    {.code = {0xdf002777}, .ignored = 0xffffffff, .first_size = 2, SAVED_AT(32)},
    {.code = {0xdf0027ad}, .ignored = 0xffffffff, .first_size = 2, SAVED_AT(160)},
};

static const struct frame_layout layouts[] = {
    {.pointer = 11, .cfa = 1, .return_address = 0, .saved_pointer = -1},  /* GCC */
    {.pointer = 11, .cfa = 1, .return_address = -1, .saved_pointer = -3}, /* APCS */
    {.pointer = 11, .cfa = 2, .return_address = 1, .saved_pointer = 0},   /* Clang */
    {.pointer = 7, .cfa = 2, .return_address = 1, .saved_pointer = 0},    /* Clang's Thumb */
};

static bool mode_from_status(uint64_t status, bool *mode)
{
    *mode = status & STATUS_THUMB;
    return (status & STATUS_MODE) == STATUS_USER;
}

/* A Thumb-1 function may end in "pop {r3}; add sp, #n; bx r3". Past the pop, the code ahead looks
 * like a tail call, and only the code before shows that the register has the return address. */
static bool returns_by_low_register(struct code *code, uint64_t pc, struct unwind_rule *rule)
{
    enum { ADD_SP = 0xb000, ADD_SP_MASK = 0xff80, BX_LOW = 0x4700, BX_LOW_MASK = 0xffc7 };
    uint32_t half;

    if (!code_fetch16(code, pc, &half) ||
        ((half & ADD_SP_MASK) == ADD_SP && !code_fetch16(code, pc + 2, &half)) ||
        (half & BX_LOW_MASK) != BX_LOW)
        return false;

    struct register_location target = location_value(half >> 3 & 7, 0);

    return code_analysis_rule(code, pc | 1, false, rule) != CONFIDENCE_NONE &&
           location_equal(&rule->return_address, &target);
}

/* GCC's CFI for Thumb-1 goes on describing the whole frame while an epilogue pops it. So if the
 * code ahead returns with a smaller frame than the CFI says, the code is right. */
static void fix_thumb_epilogue(struct code *code, uint64_t address, struct unwind_rule *rule)
{
    uint64_t pc = code_strip_mode(code, address);
    struct unwind_rule analysed;

    if (arm_mode_at(code, pc) &&
        (epilogue_rule(code, pc | 1, false, REACH_NO_CALLS, &analysed) == EPILOGUE_EXACT ||
         returns_by_low_register(code, pc, &analysed)) &&
        analysed.cfa.kind == LOCATION_VALUE && analysed.cfa.base == ARM_SP &&
        (rule->cfa.base != ARM_SP || analysed.cfa.offset < rule->cfa.offset))
        *rule = analysed;
}

/* What both descriptions below have in common. */
#define ARM_FACTS                                                                          \
    .sp = ARM_SP, .link = ARM_LR, .dwarf_pc = ARM_PC, .preserved = BIT_RANGE(4, 11),       \
    .frame_pointers = BIT(7) | BIT(11), .has_mode_bit = true, .layouts = layouts,          \
    .layout_count = COUNT_OF(layouts), .syscall_register = 7, .exit_syscall = 1,           \
    .trampolines = trampolines, .trampoline_count = COUNT_OF(trampolines),                 \
    .kernel_layout = &layouts[1], .decode = arm_decode, .alignment = 2, .longest_call = 4, \
    .apply_predication = thumb_apply_it_state, .mode_from_status = mode_from_status,       \
    .kuser = &arm_kuser, .leave_kuser = arm_leave_kuser

const struct unwind_cpu arm_unwind = {
    ARM_FACTS,
    .perf_pc = ARM_PC,
    .from_perf = from_perf,
    .pc_is_operand = true,
    .mode_at = arm_mode_at,
    .sweep_mode = arm_sweep_mode,
    .size_without_mode_bit = 4,
    .ends_switch_helper = arm_ends_switch_helper,
    .table_rule = arm_exidx_rule,
    .fix_cfi = fix_thumb_epilogue,
    .go.handler_is_root = true,
    .fpu_trap_overshoot = arm_fpu_trap_overshoot,
};

/* For the samples of a 32-bit process on a 64-bit kernel. Its files are read by arm_unwind. */
const struct unwind_cpu arm_unwind_on_aarch64 = {
    ARM_FACTS,
    .perf_pc = PERF_REG_ARM64_PC,
    .from_perf = from_aarch64_perf,
};
