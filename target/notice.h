/* Notices say what is being done differently from what was asked. Most arise before there is a
 * link, so they are held until it is known where they go. */
#pragma once

#include "target/say.h"

/* A text that is already held isn't held again. */
void notice(const char *format, ...) SAY_FORMAT(1);
/* Hands over those held, and later ones as they come. NULL drops them and holds later ones. */
void notice_deliver_to(void (*deliver)(const char *text));
