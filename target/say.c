#include "target/say.h"

#include <limits.h>
#include <string.h>
#include <unistd.h>

#define PREFIX "ptarget: "

/* Room for a path and a sentence about it. */
enum { LINE_SIZE = PATH_MAX + 512 };

bool say(const char *format, ...)
{
    char line[LINE_SIZE];
    char *text = stpcpy(line, PREFIX);
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(text, sizeof line - strlen(PREFIX), format, arguments);
    va_end(arguments);

    size_t length = strlen(line);

    line[length] = '\n';
    (void)!write(STDERR_FILENO, line, length + 1);
    return false;
}

char *say_into(char *out, size_t size, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(out, size, format, arguments);
    va_end(arguments);
    return out;
}
