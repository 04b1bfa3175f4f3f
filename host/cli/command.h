/* What the commands share: exit statuses, and reading a command line. */
#pragma once

#include "host/base/error.h"
#include "shared/options.h"

enum { STATUS_OK, STATUS_FAILURE, STATUS_USAGE, STATUS_REGRESSION };

struct subcommand {
    const char *name;
    const char *usage; /* What follows the name, as in "[options] [SYMBOL]". */
    const char *summary;
    int min_operands, max_operands;
    bool command_follows; /* The first operand ends the options. */
    int (*run)(char **argv);
};

/* Returns false if the command should exit with `*status`: after --help, or a usage error. */
bool command_parse(const struct subcommand *command, const struct option_group *groups, char **argv,
                   struct option_result *parsed, int *status);

/* Both print the error and return the status to exit with. */
int command_fail(const struct error *error);
int command_misused(const struct subcommand *command, const struct error *error);
