/* Turns the entries and exits of interrupts into samples of their lengths. Most are too short to
 * make anything late, and far too many for a console, so only long ones and bursts are sent. */
#pragma once

#include "target/events/event.h"
#include "target/records.h"

void interrupts_take_sample(unsigned cpu, const struct sample_start *sample, unsigned event,
                            enum sched_role role);
/* At a switch, or after a loss: what has begun on that CPU has no known length. */
void interrupts_forget(unsigned cpu);
