#include "target/events/tracepoint.h"

#include <string.h>
#include <unistd.h>

#include "target/files.h"
#include "target/kernel.h"

static bool is_readable(const char *folder)
{
    int fd = kernel.open_file(folder);

    return fd >= 0 && close(fd) == 0;
}

const char *tracepoint_folder(void)
{
    static const char *const mounted[] = {"/sys/kernel/tracing/events",
                                          "/sys/kernel/debug/tracing/events"};
    static char private[40];

    for (unsigned i = 0; i < sizeof mounted / sizeof *mounted; i++)
        if (is_readable(mounted[i]))
            return mounted[i];
    if (!private[0])
        say_into(private, sizeof private, "/proc/self/fd/%d/events", kernel.private_tracefs());
    return is_readable(private) ? private : NULL;
}

/* Its place depends on the kernel's age, its word size and its patches. */
struct raw_field tracepoint_find_field(const char *tracepoint, const char *declaration)
{
    char start[64];
    struct raw_field field = {0};
    struct reader format = {0};

    say_into(start, sizeof start, "\tfield:%s;\toffset:", declaration);
    reader_open(&format, "%s/%s/format", tracepoint_folder(), tracepoint);
    for (char *line; (line = reader_line(&format));) {
        if (strncmp(line, start, strlen(start)) != 0)
            continue;
        line += strlen(start);
        field.offset = (uint8_t)text_take_number(&line, 10);
        if (strncmp(line, "\tsize:", strlen("\tsize:")) == 0)
            field.size = line[strlen("\tsize:")] == '8' ? 8 : 4;
    }
    return field;
}
