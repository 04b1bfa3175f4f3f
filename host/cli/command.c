#include "host/cli/command.h"

#include <stdio.h>

#include "host/cli/left_out_options.h"

static void print_text(const char *text)
{
    fputs(text, stdout);
}

bool command_parse(const struct subcommand *command, const struct option_group *groups, char **argv,
                   struct option_result *parsed, int *status)
{
    struct error error;

    *status = STATUS_OK;
    if (!options_parse(groups, argv, command->command_follows, parsed)) {
        const char *advice = left_out_option_advice(command->name, parsed);

        if (advice)
            error_set(&error, "perf's %s is left out: %s", parsed->word, advice);
        else
            error_set(&error, "%s %s", parsed->word, parsed->problem);
    } else if (parsed->help) {
        printf("Usage: phost %s %s\n\n%s\n\nOptions:\n", command->name, command->usage,
               command->summary);
        options_help(groups, print_text);
        return false;
    } else if (parsed->operand_count < command->min_operands) {
        error_set(&error, "too few arguments: phost %s %s", command->name, command->usage);
    } else if (parsed->operand_count > command->max_operands) {
        error_set(&error, "unexpected argument '%s'", parsed->operands[command->max_operands]);
    } else {
        return true;
    }
    *status = command_misused(command, &error);
    return false;
}

int command_fail(const struct error *error)
{
    notice("%s", error->text);
    return STATUS_FAILURE;
}

int command_misused(const struct subcommand *command, const struct error *error)
{
    notice("%s; see 'phost %s --help'", error->text, command->name);
    return STATUS_USAGE;
}
