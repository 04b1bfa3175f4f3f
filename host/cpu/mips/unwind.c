/* MIPS, with MIPS16e. Its frame pointer points to the bottom of a frame, so there is no chain to
 * follow. */
#include "host/base/memory.h"
#include "host/cpu/mips/mips.h"
#include "host/unwind/code_analysis/code_analysis.h"

static unsigned from_perf(unsigned number)
{
    return number > 0 && number < 32 ? number : REGISTER_NONE;
}

/* A sigcontext has two words, the PC and the registers, each of 64 bits on any CPU. */
#define CONTEXT_AT(start) \
    .first_size = 4, .pc = (start) + 8, .registers = (start) + 16, .stride = 8, .count = 32

/* li v0, sigreturn or rt_sigreturn; syscall */
static const struct signal_trampoline trampolines[] = {
    {.word_size = 4, .code = {0x24021017, 0xc}, CONTEXT_AT(24)},
    {.word_size = 4, .code = {0x24021061, 0xc}, CONTEXT_AT(24 + 128 + 24)},
};

/* A system call takes its fifth argument on the stack. C libraries make room for it in inline
 * assembly, which the CFI doesn't describe. */
static void fix_syscall_frame(struct code *code, uint64_t address, struct unwind_rule *rule)
{
    struct unwind_rule analysed;

    if (rule->cfa.base == MIPS_SP && !(address & 3) && instruction_is_at_syscall(code, address) &&
        code_analysis_rule(code, address, false, &analysed) == CONFIDENCE_HIGH &&
        analysed.cfa.kind == LOCATION_VALUE && analysed.cfa.base == MIPS_SP &&
        analysed.cfa.offset > rule->cfa.offset)
        *rule = analysed;
}

/* Position-independent code makes no direct calls. But it begins by setting gp from its own
 * address:
 *
 *     lui gp, high; addiu gp, gp, low; addu gp, gp, t9
 *     li v0, high; addiu v1, pc, low; sll v0, 16         in MIPS16e, all three extended */
static bool sets_gp(const struct code *code, uint64_t address)
{
    uint32_t first, second, third;

    if (address & 1)
        return code_fetch16(code, address + 1, &first) && (first & 0xffe0) == 0x6a00 &&
               code_fetch16(code, address + 5, &second) && (second & 0xffe0) == 0x0b00 &&
               code_fetch16(code, address + 9, &third) && third == 0x3240;
    return code_fetch32(code, address, &first) && first >> 16 == 0x3c1c &&
           code_fetch32(code, address + 4, &second) && second >> 16 == 0x279c &&
           code_fetch32(code, address + 8, &third) && third == 0x0399e021;
}

const struct unwind_cpu mips_unwind = {
    .sp = MIPS_SP,
    .link = MIPS_RA,
    .preserved = BIT_RANGE(16, 23) | BIT(30),
    .frame_pointers = BIT(30),
    .mode_bit_frame_pointers = BIT(17),
    .has_mode_bit = true,
    .samples_mode_bit = true,
    .perf_pc = 0,
    .from_perf = from_perf,
    .decode = mips_decode,
    .lacks_decoder = mips_lacks_decoder,
    .size_without_mode_bit = 4,
    .mode_at = mips_mode_at,
    .sweep_mode = mips_sweep_mode,
    .has_delay_slots = true,
    .is_function_entry = sets_gp,
    .fix_cfi = fix_syscall_frame,
    .alignment = 2,
    .longest_call = 8,
    .syscall_register = 2,
    .exit_syscall = 4001,
    .stale_in_syscall = BIT_RANGE(16, 23) | BIT(30),
    .trampolines = trampolines,
    .trampoline_count = COUNT_OF(trampolines),
};
