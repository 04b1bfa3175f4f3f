/* MIPS. Its frame pointer points to the bottom of a frame, so there is no chain to follow. */
#include "host/base/memory.h"
#include "host/unwind/code_analysis/decoder.h"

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

const struct unwind_cpu unwind_mips = {
    .sp = 29,
    .link = 31,
    .preserved = BIT_RANGE(16, 23) | BIT(30),
    .frame_pointers = BIT(30),
    .has_mode_bit = true,
    .perf_pc = 0,
    .from_perf = from_perf,
    .decode = decode_mips,
    .alignment = 4,
    .longest_call = 8,
    .syscall_register = 2,
    .exit_syscall = 4001,
    .stale_in_syscall = BIT_RANGE(16, 23) | BIT(30),
    .trampolines = trampolines,
    .trampoline_count = COUNT_OF(trampolines),
};
