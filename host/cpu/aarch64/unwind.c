/* AArch64. */
#include "host/base/memory.h"
#include "host/cpu/aarch64/aarch64.h"

static unsigned from_perf(unsigned number)
{
    return number < 32 ? number : REGISTER_NONE;
}

/* mov x8, #rt_sigreturn; svc 0. A siginfo, the start of a ucontext and the fault address come
 * before the registers. */
static const struct signal_trampoline trampolines[] = {
    {.word_size = 8,
     .code = {0xd2801168, 0xd4000001},
     .first_size = 4,
     .registers = 312,
     .pc = 312 + 32 * 8,
     .stride = 8,
     .count = 32},
};

static const struct frame_layout layouts[] = {
    {.pointer = 29, .cfa = 2, .return_address = 1, .saved_pointer = 0, .cfa_is_lower_bound = true},
};

const struct unwind_cpu aarch64_unwind = {
    .sp = AARCH64_SP,
    .link = 30,
    .dwarf_pc = 32,
    .preserved = BIT_RANGE(19, 29),
    .frame_pointers = BIT(29),
    .signed_address_bits = 36,
    .perf_pc = 32,
    .from_perf = from_perf,
    .decode = aarch64_decode,
    .alignment = 4,
    .longest_call = 4,
    .syscall_register = 8,
    .exit_syscall = 93,
    .trampolines = trampolines,
    .trampoline_count = COUNT_OF(trampolines),
    .layouts = layouts,
    .layout_count = COUNT_OF(layouts),
    .kernel_layout = layouts,
    .go.push_size = 16,
};
