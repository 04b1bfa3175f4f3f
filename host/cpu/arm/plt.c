/* The PLT stubs of 32-bit ARM. */
#include "host/symbols/plt.h"
#include "host/cpu/arm/arm.h"

/* The instructions of the stubs below. Those with an #n are given without their low 12 bits. */
#define THUMB_BX_PC 0x4778
#define ADD_IP_PC 0xe28fc
#define ADD_IP_IP 0xe28cc
#define LDR_PC_IP_PLUS 0xe5bcf
#define LLD_LDR_IP 0xe59fc004
#define LLD_ADD_IP_PC 0xe08cc00f
#define LLD_LDR_PC 0xe59cf000

/* [bx pc; nop] add ip, pc, #n; add ip, ip, #n; ... ldr pc, [ip, #n]!
 * or, from lld: ldr ip, 1f; add ip, ip, pc; ldr pc, [ip]; 1: .word */
static bool decode_stub(const struct image *image, struct cursor code, uint64_t address,
                        struct plt_code *stub)
{
    code.big_endian = image_has_big_endian_code(image);

    struct cursor after_thumb = code;

    if (cursor_u16(&after_thumb) == THUMB_BX_PC && cursor_u16(&after_thumb))
        code = after_thumb;
    stub->slot = address + cursor_offset(&code) + 8;

    uint32_t word = cursor_u32(&code);

    if (word == LLD_LDR_IP && cursor_u32(&code) == LLD_ADD_IP_PC &&
        cursor_u32(&code) == LLD_LDR_PC) {
        code.big_endian = image->big_endian;
        stub->slot += 4 + cursor_u32(&code);
    } else {
        if (word >> 12 != ADD_IP_PC)
            return false;
        do {
            unsigned rotation = (word >> 8 & 15) * 2;

            stub->slot += (word & 255) >> rotation | (word & 255) << (-rotation & 31);
            word = cursor_u32(&code);
        } while (word >> 12 == ADD_IP_IP);
        if (word >> 12 != LDR_PC_IP_PLUS)
            return false;
        stub->slot += word & 0xfff;
    }
    stub->size = cursor_offset(&code);
    return !code.failed;
}

const struct plt_format arm_plt = {.alignment = 4, .decode = decode_stub};
