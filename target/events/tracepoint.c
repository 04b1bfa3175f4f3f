#include "target/events/tracepoint.h"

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
