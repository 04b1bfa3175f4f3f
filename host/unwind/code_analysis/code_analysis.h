/* Finds an unwind rule from the instructions alone, for code that has no unwind tables. Most ARM
 * and MIPS code on a board has none. A rule is like a row of CFI. The "mode bit" is bit 0 of a code
 * address, where that selects the instruction set, as for Thumb. The parts, from the bottom up:
 *
 *   instruction      A CPU's decoder reduces each instruction to its control flow and to a few
 *                    operations on words. Nothing here reads an instruction's bits.
 *   interpreter      Runs those operations on symbolic values, such as "the first SP, plus 8".
 *   explorer         Takes the interpreter down every path from one address.
 *   callee_pop       Finds the arguments that an i386 function pops, for paths that cross a call.
 *   noreturn         Knows by name the library functions that never return.
 *   epilogue         Explores from the PC to a return, which shows where everything was saved.
 *   linear_sweep     Decodes a stripped file from end to end, to tell code from data.
 *   function_bounds  Finds the function around an address, from the sweep if need be.
 *   prologue         Explores from the function's start to the PC, and sees everything saved.
 *   fiber            Recognises a fiber's outermost frame. The unwinder asks it directly.
 *
 * Take this ARM function, sampled at the ADD:
 *
 *     push {r4, lr}
 *     sub  sp, sp, #8
 *     bl   work
 *     add  sp, sp, #8
 *     pop  {r4, pc}
 *
 * Epilogue analysis calls the sampled stack pointer S, and runs the last two instructions. They
 * leave SP = S + 16, r4 = [S + 8] and PC = [S + 12]. That is the rule: the CFA is SP + 16, and the
 * return address is at SP + 12. For a sample at the BL it would have to trust work() to return, so
 * prologue analysis is asked first. It runs the first two instructions, and finds the same. */
#pragma once

#include "host/unwind/core/code.h"

enum confidence { CONFIDENCE_NONE, CONFIDENCE_LOW, CONFIDENCE_HIGH };

/* `address` has its mode bit. It is a return address if `is_return`, and else an interrupted PC.
 * The caller is host/unwind/site.c, which finds a sampled PC's bit, and ranks this after CFI and
 * against ARM's tables. */
enum confidence code_analysis_rule(struct code *code, uint64_t address, bool is_return,
                                   struct unwind_rule *rule);
