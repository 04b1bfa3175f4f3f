/* What the files on MIPS16e share. */
#pragma once

#include "host/cpu/mips/mips.h"
#include "host/unwind/code_analysis/decoder.h"

/* The top five bits of an instruction. Those left out are for 64-bit programs. */
enum {
    ADDIU_SP,
    ADDIU_PC,
    B,
    JAL,
    BEQZ,
    BNEZ,
    SHIFT,
    ADDIU_PAIR = 8,
    ADDIU,
    SLTI,
    SLTIU,
    I8,
    LI,
    CMPI,
    LB = 16,
    LH,
    LW_SP,
    LW,
    LBU,
    LHU,
    LW_PC,
    SB = 24,
    SH,
    SW_SP,
    SW,
    RRR,
    RR,
    EXTEND,
};

/* The next three bits after I8. */
enum {
    I8_BTEQZ,
    I8_BTNEZ,
    I8_SW_RA,
    I8_ADJUST_SP,
    I8_SAVE_RESTORE,
    I8_MOVE_TO_ANY,
    I8_MOVE_FROM_ANY = 7,
};

/* Makes the jump through a register at `pc` a FLOW_TABLE, if it ends a switch. */
void mips16_find_table(const struct code *code, uint64_t pc, struct instruction *jump);
