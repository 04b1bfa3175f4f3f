/* JSON, written into a buffer. Commas come by themselves. A `key` is NULL inside an array. */
#pragma once

#include "host/base/buffer.h"

/* `bracket` is '{' or '[', and '}' or ']'. */
void json_open(struct buffer *out, const char *key, char bracket);
void json_close(struct buffer *out, char bracket);
void json_text(struct buffer *out, const char *key, const char *text);
void json_bool(struct buffer *out, const char *key, bool value);
/* A number, or any other short value that is JSON as it stands. */
void json_value(struct buffer *out, const char *key, const char *format, ...) PRINTF_LIKE(3, 4);
