/* A sampled thread, as of the frame being unwound.
 *
 * What is unknown reads as zero: a register that a rule loses, and a word that a lean stack left
 * out. No rule makes use of a word that is not a pointer, so both kinds of stack unwind alike. */
#pragma once

#include "host/unwind/core/unwind_cpu.h"
#include "shared/bytes.h"

struct thread_state {
    const struct unwind_cpu *cpu;
    unsigned word_size;
    bool big_endian;
    uint64_t word_mask;
    uint64_t address_mask; /* Clears a return address's signature. */
    const uint8_t *stack;
    uint64_t stack_start, stack_size;
    uint64_t pc;
    uint64_t registers[REGISTERS + 1]; /* The last is REGISTER_CFA. */
};

static inline bool thread_read(const struct thread_state *thread, uint64_t address, uint64_t *word)
{
    uint64_t offset = (address & thread->word_mask) - thread->stack_start;

    if (offset >= thread->stack_size || thread->stack_size - offset < thread->word_size)
        return false;
    *word = bytes_word(thread->stack + offset, thread->word_size, thread->big_endian);
    return true;
}

/* Evaluates a location's DWARF expression. The CFA's starts with an empty stack, and any other with
 * the CFA. */
bool expression_evaluate(const struct thread_state *thread,
                         const struct register_location *location, bool is_cfa, uint64_t *result);
