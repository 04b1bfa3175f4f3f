/* MIPS. Its frame pointer points to the bottom of a frame, so there is no chain to follow. */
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

/* MIPS16e or microMIPS. A sampled PC lacks the mode bit, but may show it by its alignment. */
static bool is_compressed(uint64_t address)
{
    return address & 3;
}

/* A system call takes its fifth argument on the stack. C libraries make room for it in inline
 * assembly, which the CFI doesn't describe. */
static void fix_syscall_frame(struct code *code, uint64_t address, struct unwind_rule *rule)
{
    struct unwind_rule analysed;

    if (rule->cfa.base == MIPS_SP && !is_compressed(address) &&
        instruction_is_at_syscall(code, address) &&
        code_analysis_rule(code, address, false, &analysed) == CONFIDENCE_HIGH &&
        analysed.cfa.kind == LOCATION_VALUE && analysed.cfa.base == MIPS_SP &&
        analysed.cfa.offset > rule->cfa.offset)
        *rule = analysed;
}

const struct unwind_cpu mips_unwind = {
    .sp = MIPS_SP,
    .link = 31,
    .preserved = BIT_RANGE(16, 23) | BIT(30),
    .frame_pointers = BIT(30),
    .has_mode_bit = true,
    .perf_pc = 0,
    .from_perf = from_perf,
    .decode = mips_decode,
    .lacks_decoder = is_compressed,
    .has_delay_slots = true,
    .fix_cfi = fix_syscall_frame,
    .alignment = 4,
    .longest_call = 8,
    .syscall_register = 2,
    .exit_syscall = 4001,
    .stale_in_syscall = BIT_RANGE(16, 23) | BIT(30),
    .trampolines = trampolines,
    .trampoline_count = COUNT_OF(trampolines),
};
