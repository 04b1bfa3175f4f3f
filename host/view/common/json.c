#include "host/view/common/json.h"

#include <stdarg.h>
#include <stdio.h>

#include "host/base/text.h"

static void begin_value(struct buffer *out, const char *key)
{
    if (out->count && !strchr("{[", *vec_last(out)))
        vec_push(out, ',');
    if (key)
        buffer_printf(out, "\"%s\":", key);
}

void json_open(struct buffer *out, const char *key, char bracket)
{
    begin_value(out, key);
    vec_push(out, bracket);
}

void json_close(struct buffer *out, char bracket)
{
    vec_push(out, bracket);
}

void json_text(struct buffer *out, const char *key, const char *text)
{
    begin_value(out, key);
    text_add_json(out, text);
}

void json_bool(struct buffer *out, const char *key, bool value)
{
    json_value(out, key, "%s", value ? "true" : "false");
}

void json_value(struct buffer *out, const char *key, const char *format, ...)
{
    char text[400]; /* Room for any double. */
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    begin_value(out, key);
    buffer_add_text(out, text);
}
