/* The unwinder's rules, as the shapes of frames that an agent can follow. */
#pragma once

#include "host/unwind/site.h"
#include "shared/stream/frame_rules.h"

/* How a sample's registers are numbered. */
struct sampled_registers {
    const struct unwind_cpu *cpu;
    uint64_t mask; /* A bit for each PERF_REG_* that the event samples. */
};

/* False if the site has no rule, or one that needs more than the agent does: an expression, a
 * signal's frame, or a register other than the frame pointers. */
bool frame_shape_of(struct unwind_site *site, struct sampled_registers registers,
                    struct frame_shape *shape);
struct frame_shape frame_shape_of_root(void);
