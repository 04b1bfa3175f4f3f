/* Keeps the desk's idea of each process's code up to date. Nothing tells us of an mmap(), so
 * /proc/PID/maps is read again before a sample whenever it may have changed. */
#pragma once

#include "target/sources/ptrace/traced.h"

/* Before a sample with these registers. Returns how many bytes of the stack may be read without
 * touching a device's memory. It may use up the queue's room. */
uint32_t mappings_update(struct traced_thread *thread, const struct registers *registers);
/* After its draft. False if a library that its stack may lead through has been replaced. */
bool mappings_hold_for_draft(struct traced_thread *thread, const struct registers *registers);
/* After an exec, or the process's end. */
void mappings_forget(struct traced_process *process);
