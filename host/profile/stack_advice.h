/* Why stacks stop early or are flat, and what would help. A fix is given only where it works for
 * this recording's CPU, kernel and options; the tests follow each. */
#pragma once

#include "host/profile/stacks.h"

/* `object` holds the outermost frame, and is NULL outside any mapping. */
void stack_advice_stopped(const struct recording *recording, const struct event *event,
                          enum stack_end end, struct object *object, struct buffer *text);
/* For chains that the kernel walked, and in which it found no caller. `mode_bit_cpu` is the CPU of
 * the sampled code if that has the mode bit, and else NULL. */
void stack_advice_flat(const struct recording *recording, const struct cpu *mode_bit_cpu,
                       struct buffer *text);
