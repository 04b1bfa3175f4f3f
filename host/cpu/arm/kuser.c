/* ARM's kuser helpers: routines for atomics and thread pointers at fixed addresses in every 32-bit
 * process. Their code differs from kernel to kernel, and the desk has no copy of it. But only
 * cmpxchg64 has a frame: four registers, pushed by its first instruction. */
#include "host/base/memory.h"
#include "host/cpu/arm/arm.h"
#include "host/unwind/walk.h"

#define KUSER_CMPXCHG64 UINT64_C(0xffff0f60)
#define KUSER_MEMORY_BARRIER UINT64_C(0xffff0fa0)

enum { FRAME_SIZE = 16, FIRST_PUSHED = 4 /* r4 */ };

static const struct kuser_helper helpers[] = {
    {KUSER_CMPXCHG64, "__kuser_cmpxchg64"},
    {KUSER_MEMORY_BARRIER, "__kuser_memory_barrier"},
    {0xffff0fc0, "__kuser_cmpxchg"},
    {0xffff0fe0, "__kuser_get_tls"},
};

const struct kuser_helpers arm_kuser = {
    .path = "[vectors]",
    .page = 0xffff0000,
    .start = KUSER_CMPXCHG64,
    .end = 0xffff0ffc,
    .helpers = helpers,
    .count = COUNT_OF(helpers),
};

enum kuser_frame {
    FRAME_NONE,
    FRAME_WITHOUT_LINK, /* r4 to r7, since ARMv6K. */
    FRAME_WITH_LINK,    /* r4 to r6 and the link register, which then holds data. */
};

/* True if it moved, which walk_step() reports as STACK_NOT_UNWOUND. */
static bool step_to_caller(struct stack_walk *walk, enum kuser_frame frame)
{
    const struct unwind_cpu *cpu = walk->thread.cpu;
    unsigned pushed = frame == FRAME_NONE ? 0 : frame == FRAME_WITH_LINK ? 3 : 4;
    struct unwind_rule rule;

    rule_init(&rule, METHOD_TRAMPOLINE);
    rule.cfa = location_value(cpu->sp, frame == FRAME_NONE ? 0 : FRAME_SIZE);
    rule.return_address = frame == FRAME_WITH_LINK ? location_memory(cpu->sp, FRAME_SIZE - 4)
                                                   : location_value(cpu->link, 0);
    for (unsigned i = 0; i < pushed; i++)
        rule_save(&rule, FIRST_PUSHED + i, location_memory(cpu->sp, 4 * (int64_t)i));
    return walk_step(walk, &rule) == STACK_NOT_UNWOUND;
}

/* Tries one kind of frame on a copy of the walk: true if the caller can then be unwound too. */
static bool unwinds_further(struct stack_walk trial, enum kuser_frame frame)
{
    return step_to_caller(&trial, frame) && trial.site->rule &&
           walk_step(&trial, trial.site->rule) == STACK_NOT_UNWOUND && trial.site->after_call;
}

bool arm_leave_kuser(struct stack_walk *walk)
{
    uint64_t pc = walk->thread.pc;

    if (pc == KUSER_CMPXCHG64 || pc >= KUSER_MEMORY_BARRIER)
        return step_to_caller(walk, FRAME_NONE);
    /* Inside cmpxchg64, try each kind. At its last instruction, whose address depends on the
     * kernel, the frame is gone again. */
    if (!unwinds_further(*walk, FRAME_WITHOUT_LINK)) {
        if (unwinds_further(*walk, FRAME_WITH_LINK))
            return step_to_caller(walk, FRAME_WITH_LINK);
        if (unwinds_further(*walk, FRAME_NONE))
            return step_to_caller(walk, FRAME_NONE);
    }
    return step_to_caller(walk, FRAME_WITHOUT_LINK) || step_to_caller(walk, FRAME_WITH_LINK);
}
