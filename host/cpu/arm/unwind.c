/* 32-bit ARM, with Thumb. */
#include "host/base/memory.h"
#include "host/unwind/code_analysis/decoder.h"

enum { PERF_AARCH64_LR = 30, PERF_AARCH64_SP, PERF_AARCH64_PC };

static unsigned from_perf(unsigned number)
{
    return number < 15 ? number : REGISTER_NONE;
}

static unsigned from_aarch64_perf(unsigned number)
{
    if (number == PERF_AARCH64_SP)
        return 13;
    return number == PERF_AARCH64_LR ? 14 : from_perf(number);
}

/* A frame holds a ucontext, whose r0 is 32 bytes in; an rt frame has a siginfo before that. */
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

#define ARM_FACTS                                                                              \
    .sp = 13, .link = 14, .dwarf_pc = 15, .preserved = BIT_RANGE(4, 11),                       \
    .frame_pointers = BIT(7) | BIT(11), .has_mode_bit = true, .decode = decode_arm,            \
    .alignment = 2, .longest_call = 4, .syscall_register = 7, .exit_syscall = 1,               \
    .trampolines = trampolines, .trampoline_count = COUNT_OF(trampolines), .layouts = layouts, \
    .layout_count = COUNT_OF(layouts), .kernel_layout = &layouts[1], .has_kuser_helpers = true

const struct unwind_cpu unwind_arm = {ARM_FACTS, .perf_pc = 15, .from_perf = from_perf};
const struct unwind_cpu unwind_arm_on_aarch64 = {ARM_FACTS, .perf_pc = PERF_AARCH64_PC,
                                                 .from_perf = from_aarch64_perf};
