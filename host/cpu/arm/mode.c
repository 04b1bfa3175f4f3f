/* Tells ARM code from Thumb code. A return address says which by its bit 0, but a sampled PC
 * doesn't: perf doesn't sample the status register. In order of trust, we go by
 *
 * - the address, since ARM instructions are aligned to 4 bytes;
 * - the mapping symbols $a and $t, or bit 0 of the function's symbol;
 * - in a stripped file, the BL or BLX that calls the code, or else how its bytes look. */
#include "host/cpu/arm/arm.h"
#include "host/unwind/code_analysis/linear_sweep.h"

enum { WORDS_TO_SCORE = 12 };
#define ARM_BX_LR 0xe12fff1eU

/* Scores a word: above zero if it looks like ARM code, and below if like Thumb. Nearly every ARM
 * instruction has the condition "always", 0xe, in its top four bits. In Thumb code only about one
 * word in ten has. */
static int arm_likeness(uint32_t word)
{
    unsigned top = word >> 24;

    if (top == 0xe7 || (word & 0xfe402000) == 0xe8002000)
        return 0; /* These are also Thumb's backward B, PUSH.W and POP.W. */
    /* Data processing, LDR and STR are the commonest, and count double. */
    if (top >> 4 == 0xe)
        return top == 0xe1 || top == 0xe2 || top == 0xe3 || top == 0xe5 ? 4 : 2;
    /* No evidence either way: ARM's conditional branches and moves, and its vector instructions. */
    if ((top < 0xe0 && ((top & 15) == 10 || (word & 0x0de00000) == 0x01a00000)) ||
        (top >= 0xf2 && top <= 0xf5))
        return 0;
    return -2;
}

/* Reads the code as ARM up to its first jump, and scores each word: above zero means ARM. */
static bool looks_like_thumb(const struct code *code, uint64_t address, bool was_thumb)
{
    struct code_position position = {.address = address};
    struct instruction instruction;
    int score = was_thumb ? -3 : 3; /* Neighbours are mostly of one mode. */
    uint32_t word;

    for (unsigned i = 0; i < WORDS_TO_SCORE; i++) {
        if (!code_fetch32(code, position.address, &word) ||
            !instruction_next(code, &position, &instruction))
            return true;
        score += arm_likeness(word);
        if (instruction_falls_through(&instruction))
            continue;
        /* Thumb code often reads as an ARM jump by chance, but hardly ever as a return. */
        if (instruction.flow != FLOW_JUMP)
            return score + (word == ARM_BX_LR ? 4 : 0) <= 0;
        /* After Thumb code, a jump in the first two words leaves too little evidence: read on. */
        if (!was_thumb || i >= 2)
            break;
    }
    return score <= 0;
}

/* Whether the bytes are the other instruction set's PUSH {..., lr}, which starts a function. */
static bool pushes_in_other_mode(const struct code *code, uint64_t address, bool is_thumb)
{
    uint32_t bits;

    if (is_thumb)
        return code_fetch32(code, address, &bits) && (bits & 0xffffe000) == 0xe92d4000;
    return code_fetch16(code, address, &bits) && bits >> 8 == 0xb5;
}

bool arm_sweep_mode(const struct code *code, const struct sweep_point *point)
{
    uint64_t address = point->address;

    /* After a call the mode stays, unless the call never returns and another function starts. */
    if (!(point->marks & (MARK_AFTER_JUMP | MARK_CALLED)) &&
        !pushes_in_other_mode(code, address, point->mode))
        return point->mode;

    char mapping_symbol = image_mapping_symbol(code->image, address);

    if (mapping_symbol == 'a' || mapping_symbol == 't')
        return mapping_symbol == 't';
    if (address & 2)
        return true;
    if (point->marks & MARK_CALLED)
        return point->marks & MARK_MODE_BIT;
    return point->is_spanned ? point->mode : looks_like_thumb(code, address, point->mode);
}

bool arm_mode_at(struct code *code, uint64_t address)
{
    char mapping_symbol = image_mapping_symbol(code->image, address);

    if (address & 2)
        return true;
    if (mapping_symbol == 'a' || mapping_symbol == 't')
        return mapping_symbol == 't';

    const struct symbol *symbol = object_symbol(code->object, address);

    return symbol ? symbol->mode_bit : linear_sweep_mode_at(code, address);
}
