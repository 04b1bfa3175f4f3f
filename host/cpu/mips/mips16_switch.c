/* GCC puts the jump table of a MIPS16e switch among the code, just after the jump:
 *
 *     sltiu  index, COUNT
 *     bteqz  default
 *     sll    entry, index, 1        or 2, and then lw for lh
 *     la     base, table
 *     addu   entry, base, entry
 *     lh     entry, 0(entry)
 *     addu   base, base, entry
 *     jrc    base
 *
 * The last six always come together. Other code may lie between them and the check. */
#include "host/cpu/mips/mips16.h"

enum { CHECK_DISTANCE_MAX = 24, ADDU_MASK = 0xf803, ADDU = RRR << 11 | 1 };

/* Zero outside the file, which matches nothing here. */
static uint32_t half_at(const struct code *code, uint64_t address)
{
    uint32_t half;

    code_fetch16(code, address, &half);
    return half;
}

/* The number of cases, from the bounds check before the shift; 0 if the check is elsewhere. */
static unsigned count_cases(const struct code *code, uint64_t shift_address)
{
    unsigned index = bits(half_at(code, shift_address), 7, 5);

    for (uint64_t at = shift_address - 2; shift_address - at <= CHECK_DISTANCE_MAX; at -= 2) {
        uint32_t half = half_at(code, at), before = half_at(code, at - 2);

        if (bits(half, 15, 11) == B || bits(half, 15, 8) == (I8 << 3 | I8_BTNEZ))
            return 0;
        if (bits(half, 15, 8) != (SLTIU << 3 | index))
            continue;
        if (bits(before, 15, 11) != EXTEND)
            return bits(half, 7, 0);
        return bits(before, 4, 0) ? 0 : bits(before, 10, 5) << 5 | bits(half, 4, 0);
    }
    return 0;
}

void mips16_find_table(const struct code *code, uint64_t pc, struct instruction *jump)
{
    uint32_t load = half_at(code, pc - 4);
    unsigned opcode = bits(load, 15, 11);
    uint64_t table = (pc + jump->size + 3) & ~(uint64_t)3;
    /* An assembler that doesn't yet know the table's distance extends the LA. */
    uint64_t shift_address = pc - (bits(half_at(code, pc - 10), 15, 11) == EXTEND ? 12 : 10);

    if ((half_at(code, pc - 2) & ADDU_MASK) != ADDU || (opcode != LH && opcode != LW) ||
        (half_at(code, pc - 6) & ADDU_MASK) != ADDU ||
        bits(half_at(code, pc - 8), 15, 11) != ADDIU_PC)
        return;
    jump->flow = FLOW_TABLE;
    jump->table = (struct jump_table){.start = table,
                                      .base = table,
                                      .entry_size = opcode == LH ? 2 : 4,
                                      .is_signed = true,
                                      .count = count_cases(code, shift_address),
                                      .has_mode_bits = true};
}
