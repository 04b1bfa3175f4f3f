/* Tells MIPS32 code from MIPS16e code. Sampled PCs and return addresses say which by their bit 0,
 * but the bounds of a function depend on all the code around it. In order of trust, we go by
 *
 * - the file's header, which says whether it has any MIPS16e code;
 * - the address, since MIPS32 instructions are aligned to 4 bytes;
 * - the function's symbol;
 * - in a stripped file, the JAL or JALX that calls the code, or else how its bytes look. */
#include <elf.h>

#include "host/cpu/mips/mips.h"
#include "host/unwind/code_analysis/decoder.h"
#include "host/unwind/code_analysis/linear_sweep.h"

enum { COMPRESSED = MIPS_HAS_MIPS16 | MIPS_HAS_MICROMIPS, K0 = 26, WORDS_TO_SCORE = 12 };
/* What one word says for MIPS32. */
enum { IMPOSSIBLE = -8, RARE = -2, POSSIBLE = 0, COMMON = 1, TYPICAL = 3 };

bool mips_has_mips16(const struct code *code)
{
    return (code->image->flags & (COMPRESSED | EF_MIPS_ABI2)) == MIPS_HAS_MIPS16 &&
           code->word_size == 4;
}

bool mips_lacks_decoder(const struct code *code, uint64_t address)
{
    return address & 3 && code->image->flags & COMPRESSED && !mips_has_mips16(code);
}

/* Nearly any halfword is a MIPS16e instruction, so the evidence is in how a word reads as MIPS32.
 * Most of MIPS16e's frequent instructions fall on opcodes that are for 64-bit programs or for
 * coprocessors, and few of the others name SP, GP or RA. */
static int mips32_likeness(uint32_t word)
{
    /* By the top six bits. c: common. p: possible. r: rare. z: common if the second register is
     * zero, and else impossible. A dot: impossible. */
    static const char opcodes[] = "cpppcczz"
                                  "rcpcccpc"
                                  ".p.rppzz"
                                  "....cprp"
                                  "pppcppp."
                                  "pppc..p."
                                  "pp.r.p.."
                                  "pp...p..";
    unsigned opcode = bits(word, 31, 26), a = bits(word, 25, 21), b = bits(word, 20, 16);
    /* k0 and k1 are the kernel's. J and JAL have an address there. */
    bool names_kernel_register = opcode >> 1 != 1 && (a >> 1 == K0 >> 1 || b >> 1 == K0 >> 1);

    if (opcodes[opcode] == '.' || (opcodes[opcode] == 'z' && b))
        return IMPOSSIBLE;
    if (opcodes[opcode] == 'r' || names_kernel_register)
        return RARE;
    if (opcodes[opcode] == 'p')
        return POSSIBLE;
    if (opcode == 0) /* Only shifts by a constant have one, and they have no first register. */
        return (bits(word, 5, 2) ? bits(word, 10, 6) : a) ? POSSIBLE : TYPICAL;
    return a >= MIPS_GP || b >= MIPS_GP ? TYPICAL : COMMON;
}

/* Reads the code as MIPS32 up to its first jump, and scores each word. */
static bool looks_like_mips16(const struct code *code, const struct sweep_point *point)
{
    struct code_position position = {.address = point->address};
    struct instruction instruction;
    /* Neighbours are mostly of one mode. After a call it changes only if that never returns. */
    int score = (point->mode ? -1 : 1) * (point->marks & MARK_AFTER_JUMP ? 2 : 7);
    uint32_t word;

    for (unsigned i = 0; i < WORDS_TO_SCORE && score > IMPOSSIBLE; i++) {
        uint64_t at = position.address;

        if (!instruction_next(code, &position, &instruction))
            return true;
        for (; at < position.address && code_fetch32(code, at, &word); at += 4)
            score += word ? mips32_likeness(word) : POSSIBLE;
        /* A call may never return, and then the next function may be in the other mode. */
        if (!instruction_falls_through(&instruction) ||
            (instruction.flow == FLOW_CALL && score > 0))
            break;
    }
    return score <= 0;
}

bool mips_sweep_mode(const struct code *code, const struct sweep_point *point)
{
    if (!mips_has_mips16(code))
        return false;
    if (point->address & 2)
        return true;
    if (point->marks & MARK_CALLED)
        return point->marks & MARK_MODE_BIT;
    if (point->is_spanned && point->mode)
        return true;
    return looks_like_mips16(code, point);
}

bool mips_mode_at(struct code *code, uint64_t address)
{
    if (!mips_has_mips16(code))
        return false;

    const struct symbol *symbol = object_symbol(code->object, address);

    return address & 2 || (symbol ? symbol->mode_bit : linear_sweep_mode_at(code, address));
}
