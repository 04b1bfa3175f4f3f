#include "target/notice.h"

#include <string.h>

enum { NOTICE_SIZE = 320 };

static char held[2048]; /* One string after another. */
static size_t held_size;
static void (*recipient)(const char *text);

void notice(const char *format, ...)
{
    char text[NOTICE_SIZE];
    va_list arguments;
    size_t size;

    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    size = strlen(text) + 1;
    if (recipient) {
        recipient(text);
        return;
    }
    for (size_t at = 0; at < held_size; at += strlen(held + at) + 1)
        if (strcmp(held + at, text) == 0)
            return;
    if (size > sizeof held - held_size) {
        say("%s", text);
        return;
    }
    memcpy(held + held_size, text, size);
    held_size += size;
}

void notice_deliver_to(void (*deliver)(const char *text))
{
    recipient = deliver;
    for (size_t at = 0; deliver && at < held_size; at += strlen(held + at) + 1)
        deliver(held + at);
    held_size = 0;
}
