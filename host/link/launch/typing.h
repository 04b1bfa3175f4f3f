/* Typing at a console as a person would: with an eye on the echo, and a wait for the reply. */
#pragma once

#include "host/link/launch/wire.h"

#define CTRL_C "\003"
#define CTRL_Q "\021"
#define CTRL_U "\025"

enum { TYPING_ANSWER_MS = 2000, TYPING_QUIET_MS = 150 };

/* Appends what arrives to `reply`, until TYPING_ANSWER_MS after `sent`. Returns true as soon as it
 * ends with `wanted`. If that is NULL, reads until the board pauses. */
bool typing_read_reply(struct wire *wire, struct buffer *reply, int64_t sent, const char *wanted);
/* Appends what is on its way, without waiting for more to begin. */
void typing_read_rest(struct wire *wire, struct buffer *reply);
/* Presses Enter only once the echo shows that all arrived, or that the console has no echo. */
bool typing_enter_line(struct wire *wire, struct buffer *reply, const char *text, int tries);
