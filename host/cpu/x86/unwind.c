/* i386 and x86-64, which DWARF numbers differently. */
#include "host/base/memory.h"
#include "host/cpu/x86/x86.h"
#include "shared/perf_abi.h"

enum { SKIP = REGISTER_NONE };

/* perf's order is ax, bx, cx, dx, si, di, bp, sp. */
static unsigned from_perf_32(unsigned number)
{
    static const uint8_t registers[] = {0, 3, 1, 2, 6, 7, 5, 4};

    return number < COUNT_OF(registers) ? registers[number] : REGISTER_NONE;
}

static unsigned from_perf_64(unsigned number)
{
    static const uint8_t registers[] = {0, 3, 2, 1, 4, 5, 6, 7};

    if (number >= PERF_REG_X86_R8 && number < PERF_REG_X86_R8 + 8)
        return number - PERF_REG_X86_R8 + 8;
    return number < COUNT_OF(registers) ? registers[number] : REGISTER_NONE;
}

static const uint8_t context_32[] = {SKIP, SKIP, SKIP, SKIP, 7, 6, 5, 4, 3, 2, 1, 0};
static const uint8_t context_64[] = {8, 9, 10, 11, 12, 13, 14, 15, 5, 4, 6, 3, 1, 0, 2, 7};

#define CONTEXT_32_AT(start)                                                                    \
    .word_size = 4, .registers = (start), .pc = (start) + 56, .stride = 4, .order = context_32, \
    .count = COUNT_OF(context_32)

static const struct signal_trampoline trampolines[] = {
    /* pop %eax; mov $sigreturn, %eax; int $0x80 */
    {.code = {0x0077b858, 0x80cd0000}, CONTEXT_32_AT(4)},
    {.code = {0x000077b8, 0x80cd00}, .ignored = 0xff000000, .first_size = 5, CONTEXT_32_AT(0)},
    /* mov $rt_sigreturn, %eax; int $0x80 */
    {.code = {0x0000adb8, 0x80cd00}, .ignored = 0xff000000, .first_size = 5, CONTEXT_32_AT(160)},
    /* mov $rt_sigreturn, %rax; syscall */
    {.word_size = 8,
     .code = {0x0fc0c748, 0x0f000000},
     .first_size = 7,
     .registers = 40,
     .pc = 40 + 16 * 8,
     .stride = 8,
     .order = context_64,
     .count = COUNT_OF(context_64)},
};

static const struct frame_layout layout_32 = {.pointer = 5, .cfa = 2, .return_address = 1};
static const struct frame_layout layout_64 = {.pointer = 6, .cfa = 2, .return_address = 1};

#define X86_FACTS                                                                            \
    .link = REGISTER_NONE, .perf_pc = PERF_REG_X86_IP, .decode = x86_decode, .alignment = 1, \
    .longest_call = 8, .syscall_register = 0, .trampolines = trampolines,                    \
    .trampoline_count = COUNT_OF(trampolines), .layout_count = 1

const struct unwind_cpu i386_unwind = {
    X86_FACTS,
    .sp = 4,
    .dwarf_pc = 8,
    .preserved = BIT(3) | BIT_RANGE(5, 7),
    .frame_pointers = BIT(5),
    .ends_prologue = i386_ends_prologue,
    .callee_may_pop = true,
    .from_perf = from_perf_32,
    .exit_syscall = 1,
    .layouts = &layout_32,
    .kernel_layout = &layout_32,
};

const struct unwind_cpu x86_64_unwind = {
    X86_FACTS,
    .sp = 7,
    .dwarf_pc = 16,
    .preserved = BIT(3) | BIT(6) | BIT_RANGE(12, 15),
    .frame_pointers = BIT(6),
    .from_perf = from_perf_64,
    .exit_syscall = 60,
    .layouts = &layout_64,
    .kernel_layout = &layout_64,
};
