/* The PLT stubs of RISC-V. */
#include "host/symbols/plt.h"
#include "host/cpu/riscv/riscv.h"

/* auipc t3, high; l[wd] t3, low(t3); jalr t1, t3; nop */
static bool decode_stub(const struct image *image, struct cursor code, uint64_t address,
                        struct plt_code *stub)
{
    uint32_t auipc = cursor_u32(&code);
    uint32_t load = cursor_u32(&code);

    (void)image;
    stub->slot = address + (int32_t)(auipc & 0xfffff000) + ((int32_t)load >> 20);
    stub->size = 16;
    return (auipc & 0xfff) == 0xe17 && (load & 0xfefff) == 0xe2e03 && cursor_u32(&code) == 0xe0367;
}

const struct plt_format riscv_plt = {.alignment = 4, .decode = decode_stub};
