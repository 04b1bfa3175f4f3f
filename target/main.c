#include <string.h>
#include <unistd.h>

#include "target/commands/command.h"
#include "target/commands/command_table.h"
#include "target/say.h"

int main(int count, char **arguments)
{
    const char *name = count > 1 ? arguments[1] : "";
    bool wants_help = !strcmp(name, "--help") || !strcmp(name, "-h") || !strcmp(name, "help");
    int out = wants_help ? STDOUT_FILENO : STDERR_FILENO;

    for (const struct command *command = command_table; command->name; command++)
        if (strcmp(name, command->name) == 0)
            return command->run(arguments + 1);
    if (strcmp(name, "--version") == 0 || strcmp(name, "version") == 0) {
        dprintf(STDOUT_FILENO, "ptarget " VERSION "\n");
        return 0;
    }
    if (count > 1 && !wants_help) {
        say("%s is not a command; see `ptarget --help`", name);
        return EXIT_USAGE;
    }
    dprintf(out, "usage: ptarget COMMAND [--help | ARGUMENTS]\n");
    for (const struct command *command = command_table; command->name; command++)
        dprintf(out, "  %-8s%s\n", command->name, command->help);
    return wants_help ? 0 : EXIT_USAGE;
}
