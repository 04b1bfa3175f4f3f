/* Finds the threads to watch. Nothing tells us of a fork, but /proc/loadavg has the last id that
 * was given out, and ids are given out in order. */
#pragma once

/* Adds those that are there now. */
void discovery_begin(void);
/* Adds those that have come since. Returns how many threads on the whole board are runnable, apart
 * from us. */
int discovery_step(void);
/* Takes our mark off the processes that live on. */
void discovery_end(void);
/* Closes every descriptor but the one that it needs. */
void discovery_close_other_files(void);
