/* Escaping and encoding, so that untrusted names are safe in a terminal, JSON, XML or a shell. */
#pragma once

#include <stdint.h>

#include "host/base/buffer.h"

/* Replaces, in place, control characters (C0, DEL, C1, bidirectional overrides) and bytes that
 * aren't UTF-8 with '?'. Names go through this once, where they enter the program. */
char *text_clean(char *text);
/* Appends bytes straight from a record, up to a NUL or `size`, cleaned in the same way. */
void text_add_clean(struct buffer *out, const void *bytes, size_t size);
/* A JSON string with its quotes, which is also safe inside an HTML script element. */
void text_add_json(struct buffer *out, const char *text);
/* XML or HTML character data, also safe inside a quoted attribute. */
void text_add_xml(struct buffer *out, const char *text);
/* One word for a POSIX shell. */
void text_add_shell_word(struct buffer *out, const char *text);
void text_add_hex(struct buffer *out, const uint8_t *bytes, size_t size);
void text_add_base64(struct buffer *out, const uint8_t *bytes, size_t size);
