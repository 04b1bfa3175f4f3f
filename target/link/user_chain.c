#include "target/link/user_chain.h"

#include "shared/thread_time.h"
#include "target/native_cpu.h"

static uint64_t word_of(struct sample_span span, uint64_t offset)
{
    return bytes_u64(span.bytes + offset, NATIVE_BIG_ENDIAN);
}

/* `at` is the offset in the chain of the first return address. */
static bool goes_beyond_copy(const struct sample_layout *layout, const struct lean_filter *filter,
                             const struct sample_parts *parts, uint32_t at)
{
    uint64_t sp = sample_register(layout, parts, layout->sp_register, NATIVE_BIG_ENDIAN);
    uint64_t frame = sample_register(layout, parts, native_cpu.chain_pointer, NATIVE_BIG_ENDIAN);

    for (; at < parts->chain.size && frame - sp < parts->stack.size &&
           parts->stack.size - (frame - sp) >= 2 * sizeof frame;
         at += sizeof frame)
        frame = word_of(parts->stack, frame - sp);
    /* In code without frame pointers the kernel follows junk, which seldom leads to code. */
    return at < parts->chain.size && lean_knows_code(filter, word_of(parts->chain, at));
}

void user_chain_trim(const struct sample_layout *layout, const struct lean_filter *filter,
                     struct sample_parts *parts)
{
    uint32_t mark = 0;

    while (mark < parts->chain.size && word_of(parts->chain, mark) != (uint64_t)PERF_CONTEXT_USER)
        mark += sizeof(uint64_t);
    /* The sampled address follows the mark. */
    if (parts->abi != PERF_SAMPLE_REGS_ABI_64 ||
        !goes_beyond_copy(layout, filter, parts, mark + 2 * sizeof(uint64_t)))
        parts->chain.size = mark;
    else
        parts->misc |= MISC_FRAME_CHAIN;
}
