/* What a console's text asks for. */
#pragma once

#include "host/base/buffer.h"

enum prompt {
    PROMPT_NONE,  /* The text ends with a whole line. */
    PROMPT_OTHER, /* It ends in mid-line. */
    PROMPT_SHELL,
    PROMPT_NAME,
    PROMPT_PASSWORD,
};

/* By its last line. Kernel messages after a prompt for a name or a password are passed over. */
enum prompt prompt_at_end(const struct buffer *text);
/* The last line that isn't blank, for a message. It shortens the text. */
const char *prompt_last_line(struct buffer *text);
