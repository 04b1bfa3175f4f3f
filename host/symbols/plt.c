/* Names PLT stubs from their instructions: a stub loads a slot, and the slot's relocation has the
 * name. Counting entries instead would need section headers, and differs with every linker. */
#include <elf.h>

#include "host/symbols/elf_symbols.h"

enum { STUB_MAX = 24 };

/* A stub gives its slot's address or, on MIPS, its symbol's index. */
struct decoded {
    uint64_t size, slot, symbol;
};

/* `code` starts at `address`. */
typedef bool decode_fn(const struct image *image, struct cursor code, uint64_t address,
                       struct decoded *stub);

static bool skip(struct cursor *code, const char *bytes, size_t size)
{
    return cursor_left(code) >= size && memcmp(code->at, bytes, size) == 0 &&
           cursor_take(code, size);
}

/* [endbr] [mov $index, %r11d] [bnd] jmp *slot [push $index; jmp] */
static bool decode_x86(const struct image *image, struct cursor code, uint64_t address,
                       struct decoded *stub)
{
    bool guarded = skip(&code, "\xf3\x0f\x1e\xfa", 4) || skip(&code, "\xf3\x0f\x1e\xfb", 4);

    if (skip(&code, "\x41\xbb", 2))
        cursor_u32(&code);
    skip(&code, "\xf2", 1);

    bool from_table = image->cpu == CPU_I386 && skip(&code, "\xff\xa3", 2);

    if (!from_table && !skip(&code, "\xff\x25", 2))
        return false;
    stub->slot = (int32_t)cursor_u32(&code);
    if (from_table)
        stub->slot += image_dynamic(image, DT_PLTGOT);
    else if (image->cpu == CPU_X86_64)
        stub->slot += address + cursor_offset(&code);
    stub->size = guarded || skip(&code, "\x68", 1) ? 16 : 8;
    return !code.failed;
}

/* [bx pc; nop] add ip, pc, #n; add ip, ip, #n; ... ldr pc, [ip, #n]!
 * or, from lld: ldr ip, 1f; add ip, ip, pc; ldr pc, [ip]; 1: .word */
static bool decode_arm(const struct image *image, struct cursor code, uint64_t address,
                       struct decoded *stub)
{
    code.big_endian = image->big_endian && !(image->flags & EF_ARM_BE8);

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

/* [bti c] adrp x16, page; ldr x17, [x16, #n]; add x16, x16, #n; [autia1716] br x17 */
static bool decode_aarch64(const struct image *image, struct cursor code, uint64_t address,
                           struct decoded *stub)
{
    (void)image;
    code.big_endian = false;
    skip(&code, "\x5f\x24\x03\xd5", 4);

    uint64_t page = (address + cursor_offset(&code)) & ~0xfffULL;
    uint32_t adrp = cursor_u32(&code);
    uint32_t load = cursor_u32(&code);
    int32_t pages = (int32_t)(((adrp >> 5 & 0x7ffff) << 2 | (adrp >> 29 & 3)) << 11) >> 11;

    if ((adrp & 0x9f00001f) != 0x90000010 || (load & 0xffc003ff) != 0xf9400211)
        return false;
    cursor_u32(&code);
    skip(&code, "\x9f\x21\x03\xd5", 4);
    stub->slot = page + (uint64_t)pages * 4096 + (load >> 10 & 0xfff) * 8;
    stub->size = cursor_offset(&code) + 4;
    return cursor_u32(&code) == 0xd61f0220;
}

/* auipc t3, high; l[wd] t3, low(t3); jalr t1, t3; nop */
static bool decode_riscv(const struct image *image, struct cursor code, uint64_t address,
                         struct decoded *stub)
{
    uint32_t auipc = cursor_u32(&code);
    uint32_t load = cursor_u32(&code);

    (void)image;
    stub->slot = address + (int32_t)(auipc & 0xfffff000) + ((int32_t)load >> 20);
    stub->size = 16;
    return (auipc & 0xfff) == 0xe17 && (load & 0xfefff) == 0xe2e03 && cursor_u32(&code) == 0xe0367;
}

/* lui t7, high; lw t9, low(t7); jr t9; addiu t8, t7, low
 * or, in .MIPS.stubs: lw t9, -0x7ff0(gp); move t7, ra; jalr t9; li t8, symbol */
static bool decode_mips(const struct image *image, struct cursor code, uint64_t address,
                        struct decoded *stub)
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

/* Position-independent stubs count from r30, which only their callers know. */
static bool is_powerpc_pic_stub(struct cursor code)
{
    uint32_t first = cursor_u32(&code);

    if (first >> 16 != 0x817e && (first >> 16 != 0x3d7e || cursor_u32(&code) >> 16 != 0x816b))
        return false;
    if (cursor_u32(&code) != 0x7d6903a6)
        return false;
    return cursor_u32(&code) == 0x4e800420;
}

/* They lie in the order of their slots, just before the code that the first slot starts out
 * pointing at. That names them unless some slot has several. */
static bool count_powerpc_stub(const struct image *image, uint64_t address, struct decoded *stub)
{
    uint64_t slots = image_dynamic(image, DT_PLTGOT);
    uint64_t count = image_dynamic(image, DT_PLTRELSZ) / sizeof(Elf32_Rela);
    struct cursor first_slot = image_cursor(image, image_bytes_at(image, slots));
    uint64_t first = cursor_u32(&first_slot) - count * 16;

    stub->slot = slots + (address - first) / 16 * 4;
    return address - first < count * 16 &&
           is_powerpc_pic_stub(image_cursor(image, image_bytes_at(image, first))) &&
           !is_powerpc_pic_stub(image_cursor(image, image_bytes_at(image, first - 16)));
}

/* lis r11, high; lwz r11, low(r11); mtctr r11; bctr */
static bool decode_powerpc(const struct image *image, struct cursor code, uint64_t address,
                           struct decoded *stub)
{
    stub->size = 16;
    if (is_powerpc_pic_stub(code))
        return count_powerpc_stub(image, address, stub);

    uint32_t high = cursor_u32(&code);
    uint32_t low = cursor_u32(&code);

    stub->slot = (high << 16) + (int16_t)low;
    return high >> 16 == 0x3d60 && low >> 16 == 0x816b && cursor_u32(&code) == 0x7d6903a6;
}

static const struct {
    decode_fn *decode;
    unsigned alignment;
} decoders[CPU_KINDS] = {
    [CPU_ARM] = {decode_arm, 4},     [CPU_AARCH64] = {decode_aarch64, 4},
    [CPU_MIPS] = {decode_mips, 4},   [CPU_POWERPC] = {decode_powerpc, 4},
    [CPU_RISCV] = {decode_riscv, 4}, [CPU_I386] = {decode_x86, 8},
    [CPU_X86_64] = {decode_x86, 8},
};

static bool name_by_index(const struct image *image, uint64_t index, struct plt_stub *stub)
{
    stub->name = image_import_name(image, index);
    return stub->name[0];
}

static bool name_by_relocation(const struct image *image, struct image_range table, bool addends,
                               uint64_t slot, struct plt_stub *stub)
{
    struct cursor cursor = image_cursor(image, table);
    unsigned word = image->word_size;

    while (cursor_left(&cursor)) {
        uint64_t place = cursor_word(&cursor, word);
        uint64_t symbol = cursor_word(&cursor, word) >> (word == 8 ? 32 : 8);
        uint64_t addend = addends ? cursor_word(&cursor, word) : 0;

        if (place != slot || cursor.failed)
            continue;
        if (symbol)
            return name_by_index(image, symbol, stub);

        struct cursor contents = image_cursor(image, image_bytes_at(image, slot));

        stub->resolver = addends ? addend : cursor_word(&contents, word);
        return true;
    }
    return false;
}

static bool in_plt_section(const struct image *image, uint64_t address)
{
    const struct image_section *section = image_code_section_at(image, address);

    return section &&
           (strncmp(section->name, ".plt", 4) == 0 || strcmp(section->name, ".iplt") == 0);
}

static bool name_by_slot(const struct image *image, uint64_t slot, struct plt_stub *stub)
{
    const struct image_parts *parts = image_parts(image);
    struct image_range table = image_bytes_at(image, image_dynamic(image, DT_JMPREL));
    uint64_t size = image_dynamic(image, DT_PLTRELSZ);

    table.size = size < table.size ? size : table.size;
    if (name_by_relocation(image, table, image_dynamic(image, DT_PLTREL) == DT_RELA, slot, stub))
        return true;
    /* Ordinary code jumps through the other slots too. */
    if (!in_plt_section(image, stub->start))
        return false;
    for (size_t i = 0; i < parts->section_count; i++) {
        struct image_section *section = &parts->sections[i];

        if ((section->type == SHT_REL || section->type == SHT_RELA) &&
            (section->flags & SHF_ALLOC) &&
            name_by_relocation(image, image_contents(image, section), section->type == SHT_RELA,
                               slot, stub))
            return true;
    }
    return false;
}

bool plt_find(const struct image *image, uint64_t address, struct plt_stub *stub)
{
    decode_fn *decode = decoders[image->cpu].decode;
    uint64_t alignment = decoders[image->cpu].alignment;

    if (!decode)
        return false;
    /* The earliest start first, because a stub without its optional prefix is a stub too. */
    for (uint64_t start = (address & -alignment) + alignment - STUB_MAX;
         start != (address & -alignment) + alignment; start += alignment) {
        struct cursor code = image_cursor(image, image_bytes_at(image, start));
        struct decoded decoded = {0};

        if (!decode(image, code, start, &decoded) || address - start >= decoded.size)
            continue;
        *stub = (struct plt_stub){.start = start, .size = decoded.size};
        if (decoded.symbol)
            return name_by_index(image, decoded.symbol, stub);
        return name_by_slot(image, image->word_size == 4 ? (uint32_t)decoded.slot : decoded.slot,
                            stub);
    }
    return false;
}
