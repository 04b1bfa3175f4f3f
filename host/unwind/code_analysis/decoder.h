/* What a CPU's decoder builds a `struct instruction` with.
 *
 * A decoder must get right the length, the flow, and whatever can move the stack pointer or save
 * and restore a register. Of other instructions it need only say which register they overwrite. */
#pragma once

#include "host/unwind/code_analysis/instruction.h"

/* Bits `high` down to `low`, as the manuals write them. */
static inline uint32_t bits(uint32_t word, unsigned high, unsigned low)
{
    return word >> low & (UINT32_MAX >> (31 - high + low));
}

static inline bool bit(uint32_t word, unsigned number)
{
    return word >> number & 1;
}

static inline int64_t sign_extend(uint64_t value, unsigned width)
{
    return (int64_t)(value << (64 - width)) >> (64 - width);
}

/* A five-bit field that names a register, on a CPU whose register 0 is always zero. */
static inline unsigned register_at(uint32_t word, unsigned low)
{
    unsigned number = bits(word, low + 4, low);

    return number ? number : REGISTER_NONE;
}

static inline void emit(struct instruction *out, enum operation_kind kind, unsigned target,
                        unsigned a, unsigned b, int64_t number)
{
    if (target != REGISTER_NONE)
        out->operations[out->operation_count++] = (struct operation){kind, target, a, b, number};
}

static inline void emit_number(struct instruction *out, enum operation_kind kind, unsigned target,
                               unsigned a, int64_t number)
{
    emit(out, kind, target, a, REGISTER_NONE, number);
}

static inline void emit_add(struct instruction *out, unsigned target, unsigned a, int64_t number)
{
    emit_number(out, OPERATION_ADD, target, a, number);
}

static inline void emit_set(struct instruction *out, unsigned target, int64_t number)
{
    emit_add(out, target, REGISTER_NONE, number);
}

static inline void emit_clobber(struct instruction *out, unsigned target)
{
    emit_number(out, OPERATION_CLOBBER, target, REGISTER_NONE, 0);
}

/* A load or a store of a whole word. */
static inline void emit_transfer(struct instruction *out, bool is_load, unsigned number,
                                 unsigned base, int64_t offset)
{
    if (is_load)
        emit_number(out, OPERATION_LOAD, number, base, offset);
    else
        emit(out, OPERATION_STORE, 0, base, number, offset);
}

/* Replaces 16 bits of a register. */
static inline void emit_insert(struct instruction *out, unsigned target, uint64_t half,
                               unsigned shift)
{
    emit_number(out, OPERATION_AND, target, target, (int64_t) ~((uint64_t)0xffff << shift));
    emit_number(out, OPERATION_OR, target, target, (int64_t)(half << shift));
}

static inline void emit_flow(struct instruction *out, enum flow flow, uint64_t target)
{
    out->flow = flow;
    out->target = target;
}

/* A flow that goes where a register points. */
static inline void emit_jump_to(struct instruction *out, enum flow flow, unsigned number)
{
    out->flow = flow;
    emit_add(out, REGISTER_DESTINATION, number, 0);
}
