/* PowerPC. */
#include "host/base/memory.h"
#include "host/cpu/powerpc/powerpc.h"
#include "host/symbols/image_parts.h"
#include "shared/perf_abi.h"

enum { DWARF_LINK = 65 };

static unsigned from_perf(unsigned number)
{
    if (number == PERF_REG_POWERPC_LINK)
        return REGISTER_SPECIAL;
    return number < 32 ? number : REGISTER_NONE;
}

/* The linker puts the PLT's stubs straight after the last function, or among the functions. */
static bool is_call_stub(const struct code *code, uint64_t address)
{
    return powerpc_is_call_stub(image_cursor(code->image, image_bytes_at(code->image, address)));
}

static const struct frame_layout layouts[] = {
    {.pointer = 1, .back_chain = true, .return_address = 1},
};

/* Its trampolines are in the vDSO, whose CFI describes them. */
const struct unwind_cpu powerpc_unwind = {
    .sp = POWERPC_SP,
    .link = REGISTER_SPECIAL,
    .link_copies = BIT(0) | BIT(12),
    .dwarf_special = DWARF_LINK,
    .preserved = BIT_RANGE(14, 31),
    .frame_pointers = BIT(31),
    .link_area = 24,
    .perf_pc = PERF_REG_POWERPC_NIP,
    .from_perf = from_perf,
    .decode = powerpc_decode,
    .is_function_entry = is_call_stub,
    .alignment = 4,
    .longest_call = 4,
    .syscall_register = 0,
    .exit_syscall = 1,
    .layouts = layouts,
    .layout_count = COUNT_OF(layouts),
    .kernel_layout = layouts,
};
