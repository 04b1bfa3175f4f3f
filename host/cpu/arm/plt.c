/* The PLT stubs of 32-bit ARM. */
#include "host/symbols/plt.h"
#include "host/cpu/arm/arm.h"

/* [bx pc; nop] add ip, pc, #n; add ip, ip, #n; ... ldr pc, [ip, #n]!
 * or, from lld: ldr ip, 1f; add ip, ip, pc; ldr pc, [ip]; 1: .word */
static bool decode_stub(const struct image *image, struct cursor code, uint64_t address,
                        struct plt_code *stub)
{
    code.big_endian = image_has_big_endian_code(image);

    struct cursor after_thumb = code;

    if (cursor_u16(&after_thumb) == 0x4778 && cursor_u16(&after_thumb))
        code = after_thumb;
    stub->slot = address + cursor_offset(&code) + 8;

    uint32_t word = cursor_u32(&code);

    if (word == 0xe59fc004 && cursor_u32(&code) == 0xe08cc00f && cursor_u32(&code) == 0xe59cf000) {
        code.big_endian = image->big_endian;
        stub->slot += 4 + cursor_u32(&code);
    } else {
        if (word >> 12 != 0xe28fc)
            return false;
        do {
            unsigned rotation = (word >> 8 & 15) * 2;

            stub->slot += (word & 255) >> rotation | (word & 255) << (-rotation & 31);
            word = cursor_u32(&code);
        } while (word >> 12 == 0xe28cc);
        if (word >> 12 != 0xe5bcf)
            return false;
        stub->slot += word & 0xfff;
    }
    stub->size = cursor_offset(&code);
    return !code.failed;
}

const struct plt_format arm_plt = {.alignment = 4, .decode = decode_stub};
