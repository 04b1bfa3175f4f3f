/* RISC-V. */
#include "host/base/memory.h"
#include "host/cpu/riscv/riscv.h"

static unsigned from_perf(unsigned number)
{
    return number >= 1 && number <= 31 ? number : REGISTER_NONE;
}

/* li a7, rt_sigreturn; ecall. The PC is saved in x0's slot. */
static const struct signal_trampoline trampolines[] = {
    {.word_size = 8,
     .code = {0x08b00893, 0x73},
     .first_size = 4,
     .registers = 304,
     .pc = 304,
     .stride = 8,
     .count = 32},
    {.word_size = 4,
     .code = {0x08b00893, 0x73},
     .first_size = 4,
     .registers = 288,
     .pc = 288,
     .stride = 4,
     .count = 32},
};

static const struct frame_layout layouts[] = {
    {.pointer = 8, .cfa = 0, .return_address = -1, .saved_pointer = -2},
};

const struct unwind_cpu riscv_unwind = {
    .sp = RISCV_SP,
    .link = 1,
    .preserved = BIT_RANGE(8, 9) | BIT_RANGE(18, 27),
    .frame_pointers = BIT(8),
    .perf_pc = 0,
    .from_perf = from_perf,
    .decode = riscv_decode,
    .alignment = 2,
    .longest_call = 4,
    .syscall_register = 17,
    .exit_syscall = 93,
    .fiber_stub_calls = true,
    .trampolines = trampolines,
    .trampoline_count = COUNT_OF(trampolines),
    .layouts = layouts,
    .layout_count = COUNT_OF(layouts),
    .kernel_layout = layouts,
};
