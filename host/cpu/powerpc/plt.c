/* The PLT stubs of PowerPC. */
#include <elf.h>

#include "host/cpu/powerpc/powerpc.h"
#include "host/symbols/plt.h"

/* Position-independent stubs count from r30, which only their callers know. */
static bool is_pic_stub(struct cursor code)
{
    uint32_t first = cursor_u32(&code);

    if (first >> 16 != 0x817e && (first >> 16 != 0x3d7e || cursor_u32(&code) >> 16 != 0x816b))
        return false;
    if (cursor_u32(&code) != 0x7d6903a6)
        return false;
    return cursor_u32(&code) == 0x4e800420;
}

/* lis r11, high; lwz r11, low(r11); mtctr r11 */
static bool is_absolute_stub(struct cursor code)
{
    uint32_t high = cursor_u32(&code);
    uint32_t low = cursor_u32(&code);

    return high >> 16 == 0x3d60 && low >> 16 == 0x816b && cursor_u32(&code) == 0x7d6903a6;
}

bool powerpc_is_call_stub(struct cursor code)
{
    return is_pic_stub(code) || is_absolute_stub(code);
}

/* They lie in the order of their slots, just before the code that the first slot starts out
 * pointing at. That names them unless some slot has several. */
static bool count_stub(const struct image *image, uint64_t address, struct plt_code *stub)
{
    uint64_t slots = image_dynamic(image, DT_PLTGOT);
    uint64_t count = image_dynamic(image, DT_PLTRELSZ) / sizeof(Elf32_Rela);
    struct cursor first_slot = image_cursor(image, image_bytes_at(image, slots));
    uint64_t first = cursor_u32(&first_slot) - count * 16;

    stub->slot = slots + (address - first) / 16 * 4;
    return address - first < count * 16 &&
           is_pic_stub(image_cursor(image, image_bytes_at(image, first))) &&
           !is_pic_stub(image_cursor(image, image_bytes_at(image, first - 16)));
}

static bool decode_stub(const struct image *image, struct cursor code, uint64_t address,
                        struct plt_code *stub)
{
    stub->size = 16;
    if (is_pic_stub(code))
        return count_stub(image, address, stub);
    if (!is_absolute_stub(code))
        return false;

    uint32_t high = cursor_u32(&code);
    uint32_t low = cursor_u32(&code);

    stub->slot = (high << 16) + (int16_t)low;
    return true;
}

const struct plt_format powerpc_plt = {.alignment = 4, .decode = decode_stub};
