/* The instruction decoders and what follows their output. An input is a byte that chooses the CPU,
 * and then code, which gets the bare headers of a stripped file. */
#include <elf.h>

#include "host/base/buffer.h"
#include "tests/fuzz/walks.h"

enum { ADDRESS = 0x400000, HAS_MIPS16 = 0x04000000 };

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

/* code_analysis_seeds.sh counts on this order. */
static const struct fuzzed_cpu {
    uint16_t machine;
    uint8_t word_size;
    bool big_endian;
    uint32_t flags;
} targets[] = {
    {EM_ARM, 4, false, 0},   {EM_AARCH64, 8, false, 0}, {EM_MIPS, 4, true, HAS_MIPS16},
    {EM_RISCV, 8, false, 0}, {EM_PPC, 4, true, 0},      {EM_X86_64, 8, false, 0},
    {EM_386, 4, false, 0},   {EM_MIPS, 4, false, 0},
};

static void put(struct buffer *file, const struct fuzzed_cpu *target, uint64_t value, unsigned size)
{
    for (unsigned i = 0; i < size; i++)
        vec_push(file, (char)(value >> 8 * (target->big_endian ? size - 1 - i : i)));
}

static void put_headers(struct buffer *file, const struct fuzzed_cpu *target, size_t code_size)
{
    unsigned word = target->word_size;
    size_t header = word == 4 ? sizeof(Elf32_Ehdr) : sizeof(Elf64_Ehdr);
    size_t segment = word == 4 ? sizeof(Elf32_Phdr) : sizeof(Elf64_Phdr);
    size_t size = header + segment + code_size;
    const char identity[EI_NIDENT] = {
        ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, (char)(word / 4), 1 + target->big_endian, EV_CURRENT};
    /* clang-format off */
    const uint64_t fields[][2] = {
        {ET_DYN, 2}, {target->machine, 2}, {EV_CURRENT, 4}, {ADDRESS + header + segment, word},
        {header, word}, {0, word}, {target->flags, 4}, {header, 2}, {segment, 2}, {1, 2}, {0, 6},
        /* A segment has its flags in one of two places. */
        {PT_LOAD, 4}, {PF_R | PF_X, word - 4}, {0, word}, {ADDRESS, word}, {ADDRESS, word},
        {size, word}, {size, word}, {PF_R | PF_X, 8 - word}, {4, word},
    };
    /* clang-format on */

    buffer_add(file, identity, sizeof identity);
    for (size_t i = 0; i < sizeof fields / sizeof *fields; i++)
        put(file, target, fields[i][0], (unsigned)fields[i][1]);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    struct buffer file = {0};

    if (!size)
        return 0;
    put_headers(&file, &targets[bytes[0] % (sizeof targets / sizeof *targets)], size - 1);
    buffer_add(&file, bytes + 1, size - 1);
    walk_image((const uint8_t *)file.items, file.count);
    vec_deinit(&file);
    return 0;
}
