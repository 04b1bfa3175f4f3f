/* The PLT stubs of AArch64. */
#include "host/symbols/plt.h"
#include "host/cpu/aarch64/aarch64.h"

/* [bti c] adrp x16, page; ldr x17, [x16, #n]; add x16, x16, #n; [autia1716] br x17 */
static bool decode_stub(const struct image *image, struct cursor code, uint64_t address,
                        struct plt_code *stub)
{
    (void)image;
    code.big_endian = false;
    plt_skip(&code, "\x5f\x24\x03\xd5", 4);

    uint64_t page = (address + cursor_offset(&code)) & ~0xfffULL;
    uint32_t adrp = cursor_u32(&code);
    uint32_t load = cursor_u32(&code);
    int32_t pages = (int32_t)(((adrp >> 5 & 0x7ffff) << 2 | (adrp >> 29 & 3)) << 11) >> 11;

    if ((adrp & 0x9f00001f) != 0x90000010 || (load & 0xffc003ff) != 0xf9400211)
        return false;
    cursor_u32(&code);
    plt_skip(&code, "\x9f\x21\x03\xd5", 4);
    stub->slot = page + (uint64_t)pages * 4096 + (load >> 10 & 0xfff) * 8;
    stub->size = cursor_offset(&code) + 4;
    return cursor_u32(&code) == 0xd61f0220;
}

const struct plt_format aarch64_plt = {.alignment = 4, .decode = decode_stub};
