/* The PLT stubs of MIPS. */
#include "host/symbols/plt.h"
#include "host/base/memory.h"
#include "host/cpu/mips/mips.h"

/* lw v0, 12(pc); lw v1, 0(v0); move t8, v0; jr v1; move t9, v1; nop; and the slot's address */
static bool decode_mips16_stub(struct cursor code, struct plt_code *stub)
{
    static const uint16_t halves[] = {0xb203, 0x9a60, 0x651a, 0xeb00, 0x653b, 0x6500};

    for (size_t i = 0; i < COUNT_OF(halves); i++)
        if (cursor_u16(&code) != halves[i])
            return false;
    *stub = (struct plt_code){.size = 16, .slot = cursor_u32(&code), .mode_bit = true};
    return true;
}

/* lui t7, high; lw t9, low(t7); jr t9; addiu t8, t7, low
 * or, in .MIPS.stubs: lw t9, -0x7ff0(gp); move t7, ra; jalr t9; li t8, symbol */
static bool decode_stub(const struct image *image, struct cursor code, uint64_t address,
                        struct plt_code *stub)
{
    uint32_t words[4];

    (void)image, (void)address;
    if (decode_mips16_stub(code, stub))
        return true;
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
