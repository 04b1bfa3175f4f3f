/* Which processes have lately changed their mappings, and which threads their names. A desk that
 * has missed part of the stream forgets those, and keeps the rest.
 *
 * The stream is cut into numbered epochs by MESSAGE_CHANGES, which lists the recent changes. */
#pragma once

#include "shared/perf_abi.h"
#include "shared/stream/stream.h"

enum { CHANGES_MAX = 32, CHANGES_MESSAGE_MAX = 2 * VARINT_MAX + CHANGES_MAX * 6 };

/* A record that tells of a change, whether or not it entered the stream. */
void changes_note(const struct perf_event_header *record);
void changes_note_modules(void);
/* Anything may have changed. */
void changes_note_unknown(void);
/* Whether anything has changed since the last call. */
bool changes_take_news(void);
/* Ends an epoch and writes the message's body. With `incomplete`, the desk hasn't been sent all of
 * that epoch's changes. Returns the end of what it wrote. */
uint8_t *changes_end_epoch(uint8_t *at, bool incomplete);
