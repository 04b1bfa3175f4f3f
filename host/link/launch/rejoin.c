#include "host/link/launch/rejoin.h"

#include <stdio.h>

__asm__(".pushsection .rodata\n"
        "rejoin_side: .incbin \"host/link/launch/rejoin_side.sh\"\n"
        ".byte 0\n"
        ".popsection");
extern const char rejoin_side[] __attribute__((visibility("hidden")));

static bool lend_terminal(struct loader *loader, unsigned long pid, struct error *error)
{
    char command[32];

    snprintf(command, sizeof command, "_rejoin %lu", pid);

    const char *answer = loader_ask(loader, command, error);

    if (!answer || strcmp(answer, "yes") == 0)
        return answer;
    return error_set(error, "%s: the connection was cut, and the agent ended with its shell",
                     loader->wire->name);
}

bool rejoin_agent(struct console *console, struct loader *loader, unsigned long pid,
                  struct error *error)
{
    struct wire *wire = loader->wire;

    if (!console_start_loader(console, wire, error))
        return false;
    loader_deinit(loader);
    if (loader_init(loader, wire, error) && loader_define(loader, rejoin_side, error) &&
        lend_terminal(loader, pid, error))
        return true;
    loader_quit(loader);
    return false;
}
