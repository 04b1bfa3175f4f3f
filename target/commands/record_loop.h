/* The agent's main loop. It has one thread, and goes round in turns:
 *
 * 1. Drain the sources of samples, such as perf's rings (target/sources/source.h). Their records go
 *    through the codec into the queue of the sender, which is our end of the link to the desk.
 * 2. Send a slice of metadata: running tasks, files' identities, kernel symbols.
 * 3. Sleep in poll(), until a source fills up, the link needs us or a timer is due.
 * 4. Serve the link: write packets and read acknowledgements.
 *
 * A ring holds stack copies for only some 20 ms. So no step blocks, and slow work is cut into
 * slices with a drain between them.
 *
 * With --overwrite the sender is a flight recorder: it holds the latest samples in memory, and
 * sends them only in a "dump", which SIGUSR2, the desk, --control or --trigger asks for. */
#pragma once

#include "target/metadata/metadata.h"

/* Turns until the metadata that `need` names has been sent. Gives up at the next Ctrl-C. */
void record_loop_send_metadata(enum metadata_need need);
/* Turns until the recording is over, and serves the flight recorder's dumps. */
void record_loop_run(void);
/* Starts to find the names for a dump of the flight recorder. */
void record_loop_seek_names(void);
/* Whether a dump that was asked for, or the second one with its symbols, has yet to be sent. */
bool record_loop_owes_dump(void);
/* Sends all that the sources hold, and their counts of lost samples. */
void record_loop_flush(void);
/* Turns until the sources have sent their last records. Gives up at the next Ctrl-C, or when the
 * link is gone. */
void record_loop_finish_sources(void);
