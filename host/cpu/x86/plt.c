/* The PLT stubs of i386 and x86-64. */
#include <elf.h>

#include "host/cpu/x86/x86.h"
#include "host/symbols/plt.h"

/* [endbr] [mov $index, %r11d] [bnd] jmp *slot [push $index; jmp] */
static bool decode_stub(const struct image *image, struct cursor code, uint64_t address,
                        struct plt_code *stub)
{
    bool guarded = plt_skip(&code, "\xf3\x0f\x1e\xfa", 4) || plt_skip(&code, "\xf3\x0f\x1e\xfb", 4);

    if (plt_skip(&code, "\x41\xbb", 2))
        cursor_u32(&code);
    plt_skip(&code, "\xf2", 1);

    bool from_table = image->cpu == &cpu_i386 && plt_skip(&code, "\xff\xa3", 2);

    if (!from_table && !plt_skip(&code, "\xff\x25", 2))
        return false;
    stub->slot = (int32_t)cursor_u32(&code);
    if (from_table)
        stub->slot += image_dynamic(image, DT_PLTGOT);
    else if (image->cpu == &cpu_x86_64)
        stub->slot += address + cursor_offset(&code);
    stub->size = guarded || plt_skip(&code, "\x68", 1) ? 16 : 8;
    return !code.failed;
}

const struct plt_format x86_plt = {.alignment = 8, .decode = decode_stub, .has_own_sections = true};
