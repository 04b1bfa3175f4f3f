#include <string.h>
#include <unistd.h>

#include "target/commands/command.h"
#include "target/say.h"

static const struct command {
    const char *name;
    int (*run)(char **arguments);
    const char *help;
} commands[] = {
    {"record", record_main, "sample a command, tasks or the system, and send that to phost"},
    {"stat", stat_main, "count events"},
    {"list", list_main, "show the events that this board has"},
    {"doctor", doctor_main, "say what this board can do, and what to change"},
};

enum { COMMANDS = sizeof commands / sizeof *commands };

int main(int count, char **arguments)
{
    const char *name = count > 1 ? arguments[1] : "";
    bool wants_help = !strcmp(name, "--help") || !strcmp(name, "-h") || !strcmp(name, "help");
    int out = wants_help ? STDOUT_FILENO : STDERR_FILENO;

    for (unsigned i = 0; i < COMMANDS; i++)
        if (strcmp(name, commands[i].name) == 0)
            return commands[i].run(arguments + 1);
    if (strcmp(name, "--version") == 0 || strcmp(name, "version") == 0) {
        dprintf(STDOUT_FILENO, "ptarget " VERSION "\n");
        return 0;
    }
    if (count > 1 && !wants_help) {
        say("%s is not a command; see `ptarget --help`", name);
        return EXIT_USAGE;
    }
    dprintf(out, "usage: ptarget COMMAND [--help | ARGUMENTS]\n");
    for (unsigned i = 0; i < COMMANDS; i++)
        dprintf(out, "  %-8s%s\n", commands[i].name, commands[i].help);
    return wants_help ? 0 : EXIT_USAGE;
}
