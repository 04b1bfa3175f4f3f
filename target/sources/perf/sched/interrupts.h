/* Turns the entries and exits of interrupts into samples of their lengths. Most are too short to
 * make anything late, and far too many for a console, so only long ones and bursts are sent.
 *
 * The timer's interrupt has no exit where a switch is due, as sched_events.c explains. It then
 * lasts until the last record that was made within it. */
#pragma once

#include "target/events/event.h"
#include "target/records.h"

void interrupts_take_sample(unsigned cpu, const struct sample_start *sample, unsigned event,
                            enum sched_role role);
/* A clock's samples are taken in the timer's interrupt. */
void interrupts_note_clock(unsigned cpu, uint64_t time);
/* `flags` are those of its tracepoint. */
void interrupts_note_wakeup(unsigned cpu, uint64_t time, unsigned flags);
/* At a switch, or after a loss: what has begun on that CPU has no known length. */
void interrupts_forget(unsigned cpu);
