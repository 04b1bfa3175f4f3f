/* The PLT stubs of MIPS. */
#include "host/symbols/plt.h"
#include "host/cpu/mips/mips.h"

/* lui t7, high; lw t9, low(t7); jr t9; addiu t8, t7, low
 * or, in .MIPS.stubs: lw t9, -0x7ff0(gp); move t7, ra; jalr t9; li t8, symbol */
static bool decode_stub(const struct image *image, struct cursor code, uint64_t address,
                        struct plt_code *stub)
{
    uint32_t words[4];

    (void)image, (void)address;
    for (unsigned i = 0; i < 4; i++)
        words[i] = cursor_u32(&code);
    stub->size = 16;
    if (words[0] == 0x8f998010 && words[2] == 0x0320f809 && (words[3] >> 16 | 0x1000) == 0x3418) {
        stub->symbol = words[3] & 0xffff;
        return true;
    }
    stub->slot = (words[0] << 16) + (int16_t)words[1];
    return words[0] >> 16 == 0x3c0f && words[1] >> 16 == 0x8df9;
}

const struct plt_format mips_plt = {.alignment = 4, .decode = decode_stub};
