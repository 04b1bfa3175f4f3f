/* --trigger late=TIME: asks the flight recorder for a dump when a thread's cycle takes too long.
 *
 * This is a small version of what `phost delays` does, in a table of fixed size and with no
 * unwinding. Where it is in doubt it fires, as that costs only a dump. A thread is armed once it
 * has been on time for some cycles, if it has the name that was given, or else if it is periodic.
 */
#pragma once

#include <stdint.h>

/* `site` tells apart the places where a thread waits. */
void trigger_note_wait(uint32_t id, uint64_t time, uint32_t site);
/* The thread is woken, or where wake-ups aren't recorded, runs. */
void trigger_note_release(uint32_t id, uint64_t time);
void trigger_note_exit(uint32_t id);
/* Fires for a cycle that is long overdue and still hasn't ended. */
void trigger_check(uint64_t now);
